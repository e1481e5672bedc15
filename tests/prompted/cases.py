"""Replies in every family, model-written after the families' descriptions.

Each is its text and what must come of it: a list of calls, an answer, or RETRY. The calls of
BESIDE_PROSE run only once the model has confirmed them.
"""

from tests.support.apps import Spy

RETRY, SAME = object(), object()


def tools(ran):
    nullable = {"type": ["string", "null"]}
    return [
        Spy("stock", ran, ["sku"], sku="string", count="integer", urgent="boolean",
            sites="array", note=nullable, box="object"),
        Spy("clock", ran),
        Spy("purge", ran, older_than="integer", id="integer"),
        Spy("read_file", ran, ["path"], path="string"),
        Spy("write_file", ran, ["path", "content"], path="string", content="string"),
    ]  # fmt: skip


def stock(sku="A1", **more):
    return ("stock", {"sku": sku, **more})


def write(content, path="a.txt"):
    return ("write_file", {"path": path, "content": content})


def read(path):
    return ("read_file", {"path": path})


A, B, CLOCK = stock(), stock("B2"), ("clock", {})
ARGS = '{"sku": "A1"}'
ACTION = '{"action": "stock", "action_input": {"sku": "A1"}}'
NAMED, NAMED_B = ('{"name": "stock", "arguments": {"sku": "%s"}}' % sku for sku in ("A1", "B2"))  # noqa: UP031
TAGGED = f"<tool_call>\n{NAMED}\n</tool_call>"
MCP = 'TYPE: MCP\n{"tool_name": "stock", "parameters": {"sku": "A1"}}'
CALLS, BEGIN, SEP, END = (
    f"<｜tool▁{w}｜>" for w in ("calls▁begin", "call▁begin", "sep", "call▁end")
)
KIMI = "<|tool_call_begin|>{}<|tool_call_argument_begin|>{}<|tool_call_end|>".format
QWEN_FILE = "<function=write_file>\n<parameter=path>\na.txt\n</parameter>\n<parameter=content>\n{}\n</parameter>\n</function>".format
QUOTED_QWEN = "<function=stock>\n<parameter=sku>\nA1\n</parameter>\n</function>\n</tool_call>"


def final(text):
    return f'{{"action": "Final Answer", "action_input": {text}}}'


def dsml(prefix, body='<@parameter name="sku" string="true">A1</@parameter>'):
    return f'<@tool_calls>\n<@invoke name="stock">\n{body}\n</@invoke>\n</@tool_calls>'.replace(
        "@", prefix
    )


CASES = [
    # react_text
    (f"Thought: Look.\r\nAction: stock\r\nAction Input: {ARGS}\r\nObserv", [A]),
    ("Action: stock\nAction Input: A1\nObserv", [A]),
    ('Action: `stock`\nAction Input: "A1"\nObservation:', [A]),
    ("Action: stock\nAction Input: 007", [stock("007")]),
    (f"**Action**: **stock**\n**Action Input**:\n```json\n{ARGS}\n```", [A]),
    ("Action: stock\nAction Input: ```\nA1\n```", [A]),
    ("Action: clock\nAction Input: None", [CLOCK]),
    ("Thought: Time.\nAction: clock", [CLOCK]),
    ("Action: clock\nAction Input:\nObservation: noon", [CLOCK]),
    (f"Action: stock\nAction Input: {ARGS}\nThought: More.\nAction: clock\nAction Input: {{}}", [A]),
    ('Action: stock\nAction Input: {"sku": "x\nObservation: y\nFinal Answer: z"}', [stock("x\nObservation: y\nFinal Answer: z")]),
    (f"Thought: Look. Action: stock\nAction Input: {ARGS}", [A]),
    (f"Thought: I could use `clock` or {{this}}.\nAction: stock Action Input: {ARGS}", [A]),
    ("Action: stock\nAction Input: sku=A1", RETRY),
    ("Action: stock\nAction Input: A1\nI will wait.", RETRY),
    ("Action: write_file\nAction Input: a.txt", RETRY),
    ("Action: stock\nAction Input: None", RETRY),
    ("Action: teleport\nAction Input: {}", RETRY),
    ("Thought: I should think about it.", RETRY),
    ("**Thought:** Easy.\n**Final Answer:** **Two**, I think.\n", "**Two**, I think."),
    ("Thought: Easy. Final Answer: Two.", "Two."),
    ("Final Answer：Write\nAction: stock\nAction Input: {}", "Write\nAction: stock\nAction Input: {}"),
    ("```\nThought: Easy.\nFinal Answer: Two.\n```", "Two."),
    ("Action: Final Answer\nAction Input: Two.", "Two."),
    # react_json
    (f"```json\n{ACTION}", [A]),
    (f"`{ACTION}`", [A]),
    ("{“action”: “stock”, “action_input”: {“sku”: “A1”}}", [A]),
    ("{action: 'stock', /* why */ action_input: {sku: 'it\\'s “A”', # note\n}}", [stock("it's “A”")]),
    ('{"thought": "Look.", "action_input": {"sku": "\\ud83d\\ude00\\u4e2d\\d"}, "action": "stock"}', [stock("😀中\\d")]),
    ('{"action": "clock", "action_input": ""}', [CLOCK]),
    (f"```json\n{ACTION}\n```\n```json\n{ACTION.replace('A1', 'B2')}\n```", [A, B]),
    (f"{ACTION}\nObservation: 3\n{ACTION.replace('A1', 'B2')}", [A]),
    (ACTION[:-1], RETRY),
    (ACTION[:16], RETRY),
    ('{"action": "stock", "action_input": {"sku": "A"1"}}', RETRY),
    ('{"action": "stock", "action_input": {"sku": "A1", "sku": "B2"}}', RETRY),
    ('{"action": "stock", "action_input": {"sku": "A1"}, "count": 2}', RETRY),
    ('{"action": "stock", "action_input": {"sku": "A1", "count": }}', RETRY),
    ('{"action": "stock", "action_input": {"sku": "A1", "count": 007}}', RETRY),
    ('{"action": "stock", "action_input": {"sku": "\\ud83d"}}', RETRY),
    ('{"action": "stock", "action_input": {"sku": "A1", "sites": ' + "[" * 99 + "]" * 99 + "}}", RETRY),
    ('{"action": "Final Answer", "action_input": "Half an ans', RETRY),
    ("Let me see.\n" + final('"Say \\"hi\\" \\ud83d\\ude00\\n<tool_call></think>"'), 'Say "hi" 😀\n<tool_call></think>'),
    ('{"action_input": "Two.", "action": "Final Answer"}', "Two."),
    (final("42"), "42"),
    # type_mcp
    (f"**{MCP.replace(chr(10), '**' + chr(10))}", [A]),
    (MCP.replace("A1", "TYPE: ANSWER"), [stock("TYPE: ANSWER")]),
    (f"```\n{MCP}\n```", [A]),
    ("TYPE: MCP", RETRY),
    (f"TYPE：ANSWER\n格式：\n{MCP}", f"格式：\n{MCP}"),
    # hermes
    (f"{NAMED}\n</tool_call>", [A]),
    (f"<tool_call>{NAMED}<tool_call>{NAMED_B}", [A, B]),
    (f"<tool_call>\n```json\n{NAMED}\n```\n</tool_call>\n<tool_call>{NAMED_B}</tool_call>", [A, B]),
    (f"```xml\n{TAGGED}\n```", [A]),
    (f"{TAGGED}\n<tool_response>3</tool_response>\n<tool_call>{NAMED_B}</tool_call>", [A]),
    ('<tool_call>{"name": "clock"}</tool_call><|im_end|>', [CLOCK]),
    ("<tool_call>\n</tool_call>", RETRY),
    (f"<tool_call>{ARGS}</tool_call>", RETRY),
    ("Let me look.\n<tool_call>", RETRY),
    # qwen_xml
    ("<function=stock><parameter=sku>12</parameter><parameter=urgent>True</parameter><parameter=sites>['x']</parameter><parameter=note>null</parameter>", [stock("12", urgent=True, sites=["x"], note=None)]),
    ("<tool_call>\n<function=stock>\n<parameter=sku>\nA1\n</function>\n</tool_call>", [A]),
    (QWEN_FILE("\n  a </parameter> b <parameter=x> </function> c\n"), [write("\n  a </parameter> b <parameter=x> </function> c\n")]),
    (QWEN_FILE(QUOTED_QWEN), [write(QUOTED_QWEN)]),
    (QWEN_FILE('{"a": 1}'), [write('{"a": 1}')]),
    (QWEN_FILE("a</parameter></function> b"), RETRY),
    ('<function=stock><parameter=sku>A1</parameter>\n<parameter name="count">2</parameter></function>', RETRY),
    ("<function=stock><parameter=sku>A1</parameter>\n<cuont>2</cuont></function>", RETRY),
    ("<function=stock><parameter=sku>A1\n<parameter=cuont>2</parameter></function>", RETRY),
    ("<function=stock><parameter=sku>A1</sku>\n<parameter=count>2</parameter></function>", RETRY),
    ("<function=stock><parameter=sku>A1</sku><count>2</count></function>", RETRY),
    ("<function=stock><parameter=sku>A1</param><param=count>2</param></function>", RETRY),
    ("<function=stock><parameter=sku>A1</Parameter></function>", RETRY),
    ("<tool_call>stock<arg_key>sku</arg_key><arg_value>A1</value><key>count</key><value>2</arg_value>", RETRY),
    ('<function=stock><parameter=sku><parameter name="os"/> or <parameter></parameter></function>', [stock('<parameter name="os"/> or <parameter>')]),
    ("<function=stock><parameter=sku>A1</parameter></parameter></function>", RETRY),
    ("<tool_call>stock<arg_key>sku</arg_key><arg_value>A1<arg_key>count</arg_key><arg_value>2</arg_value>", RETRY),
    ("<tool_call>stock<arg_key>sku</arg_key><arg_value>A1</arg_value>,<arg_key>count</arg_key><arg_value>2</arg_value>", RETRY),
    (dsml("｜DSML｜", '<@parameter name="sku" string="true">A1<@parameter name="count" string="false">2</@parameter>'), RETRY),
    ("<function=stock>\n<parameter=sku>\nA1\n</parameter>\n<parameter=cou", RETRY),
    ("<function=stock>\n<parameter=sku>\nA1", RETRY),
    # deepseek
    (f"{CALLS}{BEGIN}function{SEP}stock\n```json\n{ARGS}", [A]),
    (f"{BEGIN}function{SEP}clock\n```json\n{{}}\n```{END}{BEGIN}function{SEP}stock\n```json\n{ARGS}\n```", [CLOCK, A]),
    (f"{CALLS}{BEGIN}clock{SEP}{END}<｜tool▁calls▁end｜><｜tool▁outputs▁begin｜>{BEGIN}stock{SEP}{ARGS}", [CLOCK]),
    (f"{CALLS}{BEGIN}stock", RETRY),
    *[(dsml(prefix), [A]) for prefix in ("｜DSML｜", "｜｜DSML｜｜", "|DSML|", "｜DSML｜ ", "")],
    (dsml("｜DSML｜ ").replace("tool_calls", "calls"), [A]),
    (dsml("｜DSML｜", ARGS), [A]),
    (dsml("", ARGS), [A]),
    ('<｜DSML｜invoke name="clock">\n</｜DSML｜invoke>', [CLOCK]),
    ('<｜DSML｜invoke name="clock"/>', [CLOCK]),
    (dsml("｜DSML｜", '<@parameter name="count" string="false">many</@parameter>'), RETRY),
    ("<｜DSML｜inv", RETRY),
    # llama
    (f"<|python_tag|>{NAMED}; {NAMED_B}<|eom_id|>", [A, B]),
    (f"<function=stock>{ARGS}</function><function=clock>{{}}</function><|eot_id|>", [A, CLOCK]),
    ('{"name": "stock", "parameters": {"sku": "7", "count": "7", "urgent": "true"}}', [stock("7", count=7, urgent=True)]),
    ('{"type": "function", "function": {"name": "clock", "arguments": "{}"}}', [CLOCK]),
    ('{"name": "teleport", "parameters": {}}', RETRY),
    ("Two.<|eot_id|>", "Two."),
    # pythonic
    ("<|python_start|>[stock(sku='a\\'b)]', count=-3, urgent=true, box={'k': -1.5}),\n clock(),]<|python_end|>", [stock("a'b)]", count=-3, urgent=True, box={"k": -1.5}), CLOCK]),
    ("[stock(sku='')]", [stock("")]),
    ("[stock('A1')]", RETRY),
    ("[stock(sku=name)]", RETRY),
    ("[stock(sku='A' + '1')]", RETRY),
    ("[teleport(to='x')]", RETRY),
    ("[len(x) for x in rows]", SAME),
    ("See [clock()](docs/clock.md) or try [stock(sku=s) for s in skus].", SAME),
    ("[\x1e\x1eclock()]", [CLOCK]),
    ("[x²(a=1)]", RETRY),
    # mistral, glm, kimi, harmony
    (f"[TOOL_CALLS]stock[CALL_ID]a1b2c3d4e[ARGS]{ARGS}[TOOL_CALLS]clock[ARGS]{{}}</s>", [A, CLOCK]),
    ('[TOOL_CALLS] [{"name": "clock", "arguments": {}, "id": "x"}]</s>', [CLOCK]),
    ("[TOOL_CALLS]stock[ARGS]", RETRY),
    ("<tool_call>stock<arg_key>sku</arg_key><arg_value> a </arg_value> b</arg_value>", [stock(" a </arg_value> b")]),
    ("<tool_call>clock", [CLOCK]),
    ("<tool_call>stock<arg_key>sku</arg_key><arg_value>A1</arg_value><arg_key>count</arg_key></tool_call>", RETRY),
    ("<|tool_calls_section_begin|>" + KIMI("stock:7", ARGS) + "\n" + KIMI("functions.clock:8", "{}"), [A, CLOCK]),
    ("<|tool_calls_section_begin|><|tool_call_begin|>functions.stock:0", RETRY),
    (f"<|channel|>commentary<|message|>Looking.<|end|><|start|>assistant<|channel|>commentary to=functions.stock<|message|>{ARGS}<|call|><|start|>functions.stock to=assistant<|channel|>commentary<|message|>{{}}", [A]),
    (f" to=functions.stock<|channel|>commentary json<|message|>{ARGS}", [A]),
    (f"analysisLook.assistant to=functions.stockcommentary json{ARGS}", [A]),
    (f"analysisMaybe {ACTION}.assistantfinalTwo.", "Two."),
    (f"analysis user wants {ACTION}\nassistantfinalTwo.", "Two."),
    (f"<|channel|>analysis<|message|>{TAGGED}<|end|><|start|>assistant<|channel|>final<|message|>Two.", "Two."),
    (f"<|channel|>analysis<|message|>{TAGGED}", RETRY),
    # text that cannot be read is not the absence of arguments
    ("<|channel|>commentary to=functions.purge<|message|><older_than>90</older_than><|call|>", RETRY),
    ("[TOOL_CALLS]purge[ARGS]<older_than>90</older_than>", RETRY),
    (f"{BEGIN}purge{SEP}<older_than>90</older_than>{END}", RETRY),
    (KIMI("purge:0", "<older_than>90</older_than>"), RETRY),
    ("<tool_call>purge", RETRY),
    ("<function=purge>", RETRY),
    ("Action: purge\nAction Input:", RETRY),
    ("Action: stock\nAction Input: <sku>A1</sku>", RETRY),
    ('{"name": "purge", "id": 7}', RETRY),
    ('{"function": {"name": "purge"}, "arguments": {"older_than": 90}}', [("purge", {"older_than": 90})]),
    ("<|channel|>commentary to=functions.purge<|message|><|call|>", [("purge", {})]),
    (f"{TAGGED}<tool_call>{{oops}}</tool_call> Shall I?", RETRY),
    # think
    (f"Maybe\n{TAGGED}\nNo.\n</think>\n<tool_call>{NAMED_B}</tool_call>", [B]),
    (f"Maybe\nAction: stock\nAction Input: {ARGS}\nNo.</think>Two.", "Two."),
    (f"Final Answer: One?\nNo.\n</think>\n\n{ACTION}", [A]),
    (f"Draft: {final(chr(34) + 'One.' + chr(34))} no </think>\nTwo.", "Two."),
    (f"I could send <tool_call>{{\"name\": ...}} hmm\n</think>\n{ACTION}", [A]),
    (f"Maybe ` this\n{TAGGED} or ` that</think>Two.", "Two."),
    (f"{TAGGED}\n```\nopen\n</think>\nTwo.", RETRY),
    (NAMED.replace("A1", "<think>a</think>"), [stock("<think>a</think>")]),
    ("Action: stock\nAction Input: A1\n</think>\nTwo.", "Two."),
    ("<think></think>\n\nClose it with </think>.", "Close it with </think>."),
    (f"<think>{TAGGED}</think>", RETRY),
    (f"<think>{TAGGED}", RETRY),
    # plain
    ("  Indented, and ends in space. \n", SAME),
    (f"A call looks like this:\n{TAGGED}\n{TAGGED}\nThe server parses it.", SAME),
    (f"Qwen writes:\n\n```\n{TAGGED}\n```\n\nand waits.", SAME),
    (f"For example:\n```json\n{ACTION}\n```", SAME),
    (f"Here is an example of the format.\n\n```json\n{ACTION}\n```\nIt is not run.", SAME),
    (f"例如：\n```json\n{NAMED}\n```", SAME),
    (f"Send `{ACTION}` or ``{NAMED}`` to it.", SAME),
    (f"You can post {NAMED} to the API.", SAME),
    (f"The manual says:\n> {NAMED}", SAME),
    (f"In ReAct:\n```text\nAction: stock\nAction Input: {ARGS}\nFinal Answer: x\n```", SAME),
    (f"```python\nreply = '{NAMED}'\n```", SAME),
    (f'{{"log": [{NAMED}]}}', SAME),
    ('{"name": "stock", "description": "Count.", "parameters": {"type": "object"}}', SAME),
    ('{"action": "login", "user": "u1"}', SAME),
    ('[{"name": "Lamp"}, {"name": "Desk", ...}]', SAME),
    ('Config:\n```json\n{"name": "resnet", "parameters": {"depth": 50}}\n```', SAME),
    ("Notes\nAction: send the report\nObservation: it is late\nThought: none\nResult: fine", SAME),
    ("Action: stock levels should be reviewed.", SAME),
    ("Use the <tool_call> tag, then </tool_call>, and <think> or </think> too.", SAME),
    ("analysis shows a < b, [x] {y} `z <s>old</s>", SAME),
    ("⏺ Read(a.txt)", SAME),
    (f"日志里，模型输出的是：\n```json\n{NAMED}\n```\n这说明解析器没有生效。", SAME),
    (f"```json\n{NAMED}\n```\n\nThat is what a call looks like.", SAME),
    (f"If you confirm, I will send this:\n```json\n{ACTION}\n```", SAME),
    (f"Ready:\n```json\n{ACTION}\n```\nShall I go ahead?", SAME),
    ("模型会把调用放在<tool_call>和</tool_call>之间。", SAME),
    ("Wrap it in <tool_call>...</tool_call> tags.", SAME),
    ("[stock(sku=s) for s in skus] builds the list.", SAME),
]  # fmt: skip

CODING_CASES = [
    ('⏺ Read("my notes.txt")\n⏺ Read(`b.py`)\n  ⎿ 3 lines\n⏺ Read(c.py)', [read("my notes.txt"), read("b.py")]),
    ("```bash\nfile_manager read \"a b.txt\"\n```", [read("a b.txt")]),
    ("⏺ Write(a.txt)\n\n```\n<tool_call>\n\n```\nDone.\n**b.py**\n```python\nx\n```", [write("<tool_call>\n\n"), write("x\n", "b.py")]),
    ("⏺ Write(a.md)\n```markdown\n```sh\nls\n```\nEnd\n```", [write("```sh\nls\n```\nEnd\n", "a.md")]),
    ("⏺ Write(a.md)\n```\nRun\n```\nls\n```\nEnd\n```", RETRY),
    ("⏺ Write(a.txt)\n```\n```", [write("")]),
    ('⏺ Write(a.md)\n```md\n```python title="app.py"\nx\n```\n\nEnd\n```', [write('```python title="app.py"\nx\n```\n\nEnd\n', "a.md")]),
    ("⏺ Write(a.Rmd)\n```\n```{r}\nx\n```\nEnd\n```", [write("```{r}\nx\n```\nEnd\n", "a.Rmd")]),
    ("⏺ Write(a.py)\n```python\ndef f():\n    '''\n    ```\n    f()\n    ```\n    '''\n```", [write("def f():\n    '''\n    ```\n    f()\n    ```\n    '''\n", "a.py")]),
    ("⏺ Write(a.py)\r\n```python\r\nx\r\n```\r\nRun it:\r\n```sh\r\npython a.py\r\n```", [write("x\r\n", "a.py")]),
    ("⏺ Write(a.py)\n```python\n'''\n```\nf()\n```\n'''\n```", RETRY),
    ("⏺ Write(a.mdx)\n```\nRun\n```\n\nls\n```\nResult: fine\n```", RETRY),
    ("⏺ Write(a.txt)\n```\nFiles:\n```\nmain.py\n```\nEnd\n```", RETRY),
    ("⏺ Write(a.txt)\n```\n1. ```js\nx\n```\nEnd\n```", RETRY),
    ("⏺ Write(a.py)\n```bash\npython a.py\n```", RETRY),
    ("⏺ Write(a.txt)", RETRY),
    ("a.py\n```python\nx = ", RETRY),
    ("### `run.sh`\n```bash\nls\n```", [write("ls\n", "run.sh")]),
    ("File: src/a.py\n```python\nx\n```", [write("x\n", "src/a.py")]),
    ("`a.py`:\n```python\nx\n```", [write("x\n", "a.py")]),
    ("读取文件：“说明 1.md”", [read("说明 1.md")]),
    ("a.py\n```bash\npython a.py\n```", SAME),
    ("requirements.txt\n```\npip install -r requirements.txt\n```", SAME),
    ("app.js\n```\n$ npm start\n```", SAME),
    ("run.sh\n```bash\nchmod +x run.sh\n./run.sh\n```", SAME),
    ("a.py\n```text\nTraceback (most recent call last):\n```", SAME),
    ("程序的流程是：\n1. 读取文件 a.json\n2. 解析", SAME),
    ('⏺ Write(a.py)\n```python\nP = """\n```\nyes\n```"""\nprint(P)\n```', RETRY),
    ("⏺ Write(a.txt)\n```\nsee\n```\n⏺ Write(b.txt)\n```\nmore\n```", RETRY),
    ("Node.js\n```js\nx\n```", SAME),
    ("Write `⏺ Read(a.txt)` to read.", SAME),
    ("需要我读取文件 a.txt 吗？", SAME),
    ("我无法读取文件 a.txt。", SAME),
    ("我已经读取文件 a.txt，没有问题。", SAME),
    ("如果需要，我会读取文件 a.txt。", SAME),
    ("这段代码启动后，会读取文件 a.txt。", SAME),
    ("读取文件 a.txt 可以用 open()。", SAME),
    ("要创建文件 a.py 吗？\n```python\nx\n```", SAME),
    ("创建文件 a.py 的命令：\n```bash\ntouch a.py\n```", SAME),
]  # fmt: skip

BESIDE_PROSE = [
    (f"Use {{braces}} and {{\"a\": 1}}, then:\n{ACTION}\nI'll wait {{here}}.", [A]),
    (f"Sure! {ACTION} One moment.", [A]),
    (f"{ACTION}\n{final('3')}", [A]),
    (f"好的。{MCP}\nTYPE: ANSWER\n有货。", [A]),
    (f"Checking.\n```\n{MCP}\n```\nShall I check anything else?", [A]),
    (f"Checking.\n```json\n{NAMED}\n```", [A]),
    (f"It looks like you need an example file, such as this one.\n{TAGGED}", [A]),
    (f"I'll look it up like this:\n{TAGGED}", [A]),
    ('Checking.\n[write_file(path="a.txt", content="""x\n"y" """)]', [write('x\n"y" ')]),
    (f"Please confirm before I send it:\n```json\n{NAMED}\n```", [A]),
    (f"I won't run this without a manager:\n```xml\n{TAGGED}\n```", [A]),
    (f"They wrote:\n> Hello,\n{TAGGED}", [A]),
    (f"Zum Beispiel:\n{ACTION}", [A]),
    (f"❌ {TAGGED}", [A]),
    (f"{TAGGED}\nДелать?", [A]),
    (f"{NAMED}?", [A]),
    (f"<tool_call>not this one: {NAMED}</tool_call>", [A]),
    (f"{TAGGED}\nor else\n<tool_call>{NAMED_B}</tool_call>", [A, B]),
    (f"{TAGGED}<think>No, the other.</think>", [A]),
    (f"Action: stock\nAction Input: {ARGS}\nShall I?", [A]),
    (f"Action: stock\nAction Input: {ARGS}\nFinal Answer: Shall I?", [A]),
    (f"Action: stock\nAction Input: {ARGS}\nThought: Hm.\n\nShall I?", [A]),
    (f"Thought: I could send {ACTION}", [A]),
    (f"Thought: Risky.\n\nPlease confirm:\n{ACTION}", [A]),
    (f"It reads assistantcommentary to=functions.stock json{ARGS}", [A]),
]  # fmt: skip

CODING_BESIDE_PROSE = [
    ("1. 创建文件 `a.py`，内容如下：\n   ```python\n   if x:\n       y\n   ```", [write("if x:\n    y\n", "a.py")]),
    ("为了修改代码，让我先读取文件src/a.py来了解结构。", [read("src/a.py")]),
]  # fmt: skip
