"""A list of calls in one `<tool_call>` tag, or else plain text: what SmolLM2 is trained on.

A model this small tells a question that its tools fit from one that they do not only in the shape
it knows, at its first token. Single words move its scores, so after any change here run
`benchmarks/bfcl` and the sample shop's questions.
"""

import json
from collections.abc import Sequence
from itertools import takewhile

from mainspring.messages.parts import ToolCall
from mainspring.messages.turn import ChatRequest, Schema, ToolSpec
from mainspring.prompted.dialects.dialect import Dialect, describe
from mainspring.prompted.dialects.grammar import list_of, one_call
from mainspring.prompted.dialects.wording import chinese, english
from mainspring.support.schema import TAGGED_CALLS

_OPEN, _CLOSE = "<tool_call>", "</tool_call>"
_KEYS = ("name", "arguments")
_SHAPE = f'{_OPEN}[{{"name": "func_name1", "arguments": {{"argument1": "value1"}}}}, ...]{_CLOSE}'

_ENGLISH = f"""\
You are an expert in composing functions. Make one or more function calls to answer the question.
If none of the functions can be used, point it out and refuse to answer.
If the question lacks the parameters required by the function, also point it out.

You have access to the following tools:
<tools>{{tools}}</tools>

Write calls in exactly this format, with no other text:
{_SHAPE}
If no function fits, reply: The query cannot be answered with the provided tools.

Some messages need no call. Examples:
User: Hi
Assistant: Hello! How can I help you?
User: Thanks, bye
Assistant: You are welcome!"""

_CHINESE = f"""\
请调用一个或多个函数来回答问题。没有合适的函数，或问题缺少必填参数时，直接说明。

你可以使用以下工具：
<tools>{{tools}}</tools>

调用时严格使用这个格式，不要写其他文字：
{_SHAPE}

有些消息不需要调用。例如：
用户：你好
助手：你好！有什么可以帮你？
用户：谢谢，再见
助手：不客气！"""


def _write_tools(tools: Sequence[ToolSpec]) -> str:
    functions = [{"type": "function", "function": describe(tool)} for tool in tools]
    return json.dumps(functions, ensure_ascii=False)


def _write_calls(calls: Sequence[ToolCall]) -> str:
    bodies = [{"name": call.name, "arguments": call.arguments} for call in calls]
    return f"{_OPEN}{json.dumps(bodies, ensure_ascii=False)}{_CLOSE}"


def _grammar(request: ChatRequest) -> Schema:
    if request.tool_choice == "required":
        return list_of(one_call(request.tools, _KEYS))
    tools = _still_callable(request)
    calls = list_of(one_call(tools, _KEYS)) if tools else None
    tagged = {"open": _OPEN, "calls": calls, "close": _CLOSE, "answer": request.output_schema}
    return {TAGGED_CALLS: tagged}


def _still_callable(request: ChatRequest) -> Sequence[ToolSpec]:
    """A question gets one round of calls, and then only another try at a tool that failed.

    Left free after a result, the model repeats its call, or acts on what it read unasked.
    """
    since = list(takewhile(lambda m: m.role != "user" or m.outcome, reversed(request.messages)))
    names = {call.id: call.name for message in since for call in message.tool_calls}
    ended = [(names.get(m.tool_call_id or ""), m.outcome) for m in since if m.role == "tool"]
    if all(outcome in ("invalid", "unknown_tool") for _, outcome in ended):
        return request.tools
    spent = {name for name, outcome in ended if outcome not in ("invalid", "raised")}
    failed = set(names.values()) - spent
    return [tool for tool in request.tools if tool.name in failed]


SMOLLM = Dialect(
    name="smollm",
    wordings={
        "en": english(
            prompt=_ENGLISH,
            role="",
            cue="Now answer me in a plain sentence that repeats the facts of this result.",
        ),
        "zh": chinese(prompt=_CHINESE, role="", cue="现在请根据这个结果，用一句话回答我的问题。"),
    },
    write_calls=_write_calls,
    write_tools=_write_tools,
    grammar=_grammar,
)
