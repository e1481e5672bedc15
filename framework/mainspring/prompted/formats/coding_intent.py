"""Whether words about a file are an instruction, rather than a question, denial or explanation."""

import re

# An instruction's clause holds nothing before its verb but words such as these.
_PLAIN_CLAUSE = re.compile(
    r"(?:[\s\d.*#)-]|好的?|那么?|现在|首先|接下来|接着|然后|最后|下面|于是|所以|因此|先|再|让?我们?"
    r"|[帮为给替][你您]|按[你您]的要求|来|将|需要|必须|要|得|会|想|请|正在|去|这?就|马上|立即|还|也"
    r"|继续|开始|直接|重新|打算|准备|尝试)*"
)
_SUPPOSED = re.compile(r"如果|假如|假设|若|要是|是否|例如|比如|一旦|[你您]可以")
_ABOUT_CODE = re.compile(r"代码|脚本|程序|函数|方法|命令|它")
_DESCRIBED = re.compile(r"(?:流程|逻辑|原理|过程)(?:是|如下|为)?[:：]")
_NOT_MEANT = re.compile(
    r"[?？]|吗|呢|如何|怎么|可以|方法|的话|失败|不需要|不必|没有?必要|即可|就行"
    r"|\A\s*(?:时|之?后|之?前|是|需要|会|通常|只|的(?!内容|全部|完整))"
)
_HELD_BACK = re.compile(
    r"(?:不要|不会|不用|无需|别)[再去]?(?:创建|写|保存|修改|读|执行|运行)|仅供|只.{0,6}展示"
    r"|\b(?:do not|don't|won't|will not|never|not going to) (?:create|write|save|change|read|run)",
    re.IGNORECASE,
)
_SHOWN = re.compile(
    r"[?？]|当前|现有|原来|目前|片段|\b(?:current(?:ly)?|existing|excerpt|snippet)\b", re.IGNORECASE
)


def is_instruction(before: str, after: str) -> bool:
    sentence = re.split(r"[\n。！？；!?]", before)[-1]
    clause = re.split(r"[，,：:、]", sentence)[-1]
    return bool(
        _PLAIN_CLAUSE.fullmatch(clause)
        and not _SUPPOSED.search(sentence)
        and ("我" in clause or not _ABOUT_CODE.search(sentence))
        and ("我" in before or not _DESCRIBED.search(before))
        and not _NOT_MEANT.search(after)
    )


def holds_back(before: str) -> bool:
    return bool(_HELD_BACK.search(_last_line(before)))


def only_shows(before: str) -> bool:
    return holds_back(before) or bool(_SHOWN.search(_last_line(before)))


def is_terminal_text(content: str, path: str) -> bool:
    """A command that uses the file, or what running it printed."""
    name = re.escape(path.rpartition("/")[2])
    command = rf"(?:[a-z][\w.-]* (?:\S+ ){{0,6}}|\./)(?:\S*/)?{name}(?!\S)"
    return bool(re.match(rf"\$ \w|Traceback \(most|{command}", content))


def _last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2]
