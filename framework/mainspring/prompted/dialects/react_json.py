"""`{"action": NAME, "action_input": {…}}`, ending with the action `Final Answer`."""

import json
from collections.abc import Sequence

from mainspring.messages.parts import ToolCall
from mainspring.messages.turn import ChatRequest, Schema
from mainspring.prompted.dialects.dialect import Dialect
from mainspring.prompted.dialects.grammar import (
    ACTION_KEYS,
    FINAL_ANSWER,
    list_of,
    one_call,
    or_answer,
)
from mainspring.prompted.dialects.wording import CHINESE_RULES, ENGLISH_RULES, chinese, english

_ENGLISH = f"""\
You can use these tools:
{{tools}}

Reply with one JSON object: "action" is a tool's name and "action_input" its arguments. For \
several calls, reply with a list of such objects. To answer, use the action "Final Answer".
{ENGLISH_RULES}

Example, with a tool that you do not have:
User: How tall is Mount Fuji?
You: {{"action": "mountain_facts", "action_input": {{"name": "Mount Fuji"}}}}
Observation: 3776 m
You: {{"action": "Final Answer", "action_input": "Mount Fuji is 3776 m tall."}}"""

_CHINESE = f"""\
你可以使用以下工具：
{{tools}}

每次只回复一个 JSON 对象："action" 是工具名，"action_input" 是参数。\
需要多次调用时，回复这种对象的列表。回答用户时，使用 "Final Answer"。
{CHINESE_RULES}

示例（你并没有这个工具）：
用户：泰山有多高？
你：{{"action": "mountain_facts", "action_input": {{"name": "泰山"}}}}
Observation: 1545 米
你：{{"action": "Final Answer", "action_input": "泰山高 1545 米。"}}"""


def _write_calls(calls: Sequence[ToolCall]) -> str:
    actions = [{"action": call.name, "action_input": call.arguments} for call in calls]
    return json.dumps(actions[0] if len(actions) == 1 else actions, ensure_ascii=False)


def _write_answer(answer: str) -> str:
    return json.dumps({"action": FINAL_ANSWER, "action_input": answer}, ensure_ascii=False)


def _grammar(request: ChatRequest) -> Schema:
    call = one_call(request.tools, ACTION_KEYS)
    return or_answer(request, call, list_of(call))


REACT_JSON = Dialect(
    name="react_json",
    wordings={"en": english(prompt=_ENGLISH), "zh": chinese(prompt=_CHINESE)},
    write_calls=_write_calls,
    write_answer=_write_answer,
    grammar=_grammar,
)
