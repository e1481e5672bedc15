"""`⏺ Read(path)` and `⏺ Write(path)`, so that code need not be escaped as JSON."""

from mainspring.prompted.dialects.dialect import Dialect
from mainspring.prompted.dialects.hermes import write_calls
from mainspring.prompted.dialects.wording import CHINESE_RULES, ENGLISH_RULES, chinese, english
from mainspring.prompted.formats.coding import DIRECTIVES, IN_PROSE

_ENGLISH = f"""\
You can use these tools:
{{tools}}

To read a file, write a line like:
⏺ Read(src/app.py)
To create or replace a file, give its whole content:
⏺ Write(src/app.py)
```python
print("hello")
```
If the content holds a fence, use four backticks around it. Call any other tool like:
<tool_call>
{{"name": "tool_name", "arguments": {{"parameter": "value"}}}}
</tool_call>
{ENGLISH_RULES}
- A file's name above a fenced block writes that file. To only show code, leave the name out."""

_CHINESE = f"""\
你可以使用以下工具：
{{tools}}

读取文件时，单独写一行：
⏺ Read(src/app.py)
创建或覆盖文件时，给出完整内容：
⏺ Write(src/app.py)
```python
print("hello")
```
内容里有代码围栏时，外层用四个反引号。其他工具这样调用：
<tool_call>
{{"name": "工具名", "arguments": {{"参数": "值"}}}}
</tool_call>
{CHINESE_RULES}
- 代码块上方写文件名就会写入该文件。只想展示代码时，不要写文件名。"""

CODING = Dialect(
    name="coding",
    wordings={
        "en": english(prompt=_ENGLISH, role="You are a careful coding assistant."),
        "zh": chinese(prompt=_CHINESE, role="你是一个严谨的编程助手。"),
    },
    write_calls=write_calls,
    formats=DIRECTIVES,
    prose_formats=IN_PROSE,
)
