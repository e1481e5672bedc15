"""`<tool_call>` tags, which Hermes and Qwen models are trained on."""

from collections.abc import Sequence

from mainspring.messages.parts import ToolCall
from mainspring.prompted.dialects.dialect import Dialect
from mainspring.prompted.dialects.wording import CHINESE_RULES, ENGLISH_RULES, chinese, english
from mainspring.support.text import to_json

_ENGLISH = f"""\
You can use these tools:
<tools>
{{tools}}
</tools>

Put each call between <tool_call> tags, as a JSON object with "name" and "arguments". Its result \
comes back between <tool_response> tags. Write your answer as plain text.
{ENGLISH_RULES}

Example, with a tool that you do not have:
<tool_call>
{{"name": "mountain_facts", "arguments": {{"name": "Mount Fuji"}}}}
</tool_call>"""

_CHINESE = f"""\
你可以使用以下工具：
<tools>
{{tools}}
</tools>

每次调用写在 <tool_call> 标签之间，内容是包含 "name" 和 "arguments" 的 JSON 对象。\
结果会放在 <tool_response> 标签之间返回。回答用户时直接写文字。
{CHINESE_RULES}

示例（你并没有这个工具）：
<tool_call>
{{"name": "mountain_facts", "arguments": {{"name": "泰山"}}}}
</tool_call>"""


def write_calls(calls: Sequence[ToolCall]) -> str:
    bodies = (to_json({"name": call.name, "arguments": call.arguments}) for call in calls)
    return "\n".join(f"<tool_call>\n{body}\n</tool_call>" for body in bodies)


HERMES = Dialect(
    name="hermes",
    wordings={"en": english(prompt=_ENGLISH), "zh": chinese(prompt=_CHINESE)},
    write_calls=write_calls,
    write_result="<tool_response>\n{}\n</tool_response>".format,
)
