"""What the same model does without Mainspring: one unconstrained reply, read generously."""

import ast
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download

from benchmarks.bfcl.cases import Calls, Case
from mainspring import ChatClient, ChatRequest, Message

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

REACT = """Answer the user's question as well as you can. You have these tools:

{tools}

Use this format:

Thought: think about what to do
Action: the tool to use, one of [{names}]
Action Input: the tool's arguments, as a JSON object
Observation: the tool's result
... (Thought, Action, Action Input and Observation can repeat)
Thought: I know the answer
Final Answer: the answer to the question

If no tool fits the question, give the Final Answer without any Action."""


async def ask_react(client: ChatClient, case: Case) -> str:
    system = REACT.format(
        tools="\n".join(map(json.dumps, case.tools)),
        names=", ".join(tool["name"] for tool in case.tools),
    )
    # ReAct makes one call a step, so where several are wanted it may write on past the first.
    stop = "Final Answer:" if case.kind == "parallel" else "Observation:"
    return await _ask(client, system, f"Question: {case.question}", stop=[stop])


def read_react(reply: str, case: Case) -> Calls:
    calls: Calls = []
    for step in re.split(r"Action:", reply)[1:]:
        names = [tool["name"] for tool in case.tools if tool["name"] in step.split("Input:")[0]]
        arguments = _first_value(step, "{", "}")
        if names and isinstance(arguments, dict):
            calls.append({max(names, key=len): arguments})
    return [call for i, call in enumerate(calls) if call not in calls[:i]]


async def ask_trained(client: ChatClient, case: Case) -> str:
    tools = json.dumps([{"type": "function", "function": tool} for tool in case.tools])
    return await _ask(client, _trained_prompt().replace("{{ tools }}", tools), case.question)


def read_trained(reply: str, case: Case) -> Calls:
    calls = _first_value(reply.partition("<tool_call>")[2], "[", "]") or []
    return [
        {call["name"]: call.get("arguments", {})}
        for call in calls
        if isinstance(call, dict) and "name" in call
    ]


@cache
def _trained_prompt() -> str:
    """The function-calling prompt on the model's card, word for word."""
    card = Path(hf_hub_download(MODEL, "README.md")).read_text(encoding="utf-8")
    return card.split('system_prompt = Template("""')[1].split('""")')[0]


async def _ask(client: ChatClient, system: str, question: str, **params: Any) -> str:
    request = ChatRequest([Message("system", system), Message("user", question)], params=params)
    return (await client.call(request)).message.content


def _first_value(text: str, opener: str, closer: str) -> Any:
    """The JSON or Python literal that begins at the first `opener`."""
    text = text[text.find(opener) :]
    for end in re.finditer(re.escape(closer), text):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(text[: end.end()])
            except (ValueError, SyntaxError, TypeError):
                continue
    return None
