"""`TYPE: MCP` with a JSON call, and `TYPE: ANSWER`."""

from collections.abc import Sequence

from mainspring.messages.parts import ToolCall
from mainspring.prompted.dialects.dialect import Dialect
from mainspring.prompted.dialects.wording import CHINESE_RULES, ENGLISH_RULES, chinese, english
from mainspring.support.text import to_json

_ENGLISH = f"""\
You can use these tools:
{{tools}}

To call one, write the line TYPE: MCP and then a JSON object with "tool_name" and "parameters". \
To answer, write the line TYPE: ANSWER and then the answer.
{ENGLISH_RULES}

Example, with a tool that you do not have:
TYPE: MCP
{{"tool_name": "mountain_facts", "parameters": {{"name": "Mount Fuji"}}}}
You are then given "Observation: 3776 m", and reply:
TYPE: ANSWER
Mount Fuji is 3776 m tall."""

_CHINESE = f"""\
你可以使用以下工具：
{{tools}}

调用工具时，先写一行 TYPE: MCP，再写一个包含 "tool_name" 和 "parameters" 的 JSON 对象。\
回答用户时，先写一行 TYPE: ANSWER，再写答案。
{CHINESE_RULES}

示例（你并没有这个工具）：
TYPE: MCP
{{"tool_name": "mountain_facts", "parameters": {{"name": "泰山"}}}}
收到 "Observation: 1545 米" 后回复：
TYPE: ANSWER
泰山高 1545 米。"""


def _write_calls(calls: Sequence[ToolCall]) -> str:
    bodies = (to_json({"tool_name": call.name, "parameters": call.arguments}) for call in calls)
    return "\n\n".join(f"TYPE: MCP\n{body}" for body in bodies)


TYPE_MCP = Dialect(
    name="type_mcp",
    wordings={"en": english(prompt=_ENGLISH), "zh": chinese(prompt=_CHINESE)},
    write_calls=_write_calls,
    write_answer="TYPE: ANSWER\n{}".format,
)
