"""How the words around markup show that it is being shown, not meant."""

import re

_EXAMPLE = re.compile(
    r"(?:(?:like (?:this|so)|looks? like|something like|such as|e\.g\.|for (?:example|instance)"
    r"|(?:format|syntax|shape|markup) is|would (?:be|write|send|emit|produce|output|reply)"
    r"|^\W*examples?(?: \w+){0,2}"
    r"|例如|比如|形如|举例|(?:示例|例子|格式)(?:如下|是|为)?|像这样|长这样)[ *:：,，]*"
    r"|(?:\b(?:model|it|log)s? (?:wrote|said|replied|printed|shows?|contains?|outputs?)"
    r"|(?:输出|返回|生成|写)的是|日志)[^\n.!?。！？]{0,20}[:：]"
    r"|(?:for (?:example|instance)|例如|比如)[^\n.!?。！？]*[:：]"
    r"|(?:here|this|below|following)(?: is|'s) (?:an? (?:example|sample)|what|how)\b[^\n.!?]*[.:]"
    r")\s*\Z|^[ \t]*>.*\Z|[ (]['\"“‘]\Z|[“「]\Z",
    re.IGNORECASE | re.MULTILINE,
)
# Unless the model says in the same breath that it is about to act.
_INTENT = re.compile(r"(?:\b(?:I'll|I will|I need|[Ll]et me)|我来|我先|我将)[^\n.!?。！？]*.?\s*\Z")
_CONDITION = re.compile(
    r"(?:\b(?:if|once|when) you (?:confirm|approve|agree)|如果[你您](?:确认|同意)|[你您]确认后)"
    r"[^\n.!?。！？]*\s*\Z",
    re.IGNORECASE,
)
_AFTERTHOUGHT = re.compile(
    r"\b(?:shall|should|may) I (?:go ahead|proceed|(?:send|run|write|save|do) (?:it|this|that))\?"
    r"|\bI (?:have not|haven't|did not|didn't) (?:actually )?(?:sent|send|run|called|executed)\b"
    r"|\b(?:that|this) is (?:what (?:a|the) [\w ]{1,20} looks like|(?:just|only) an example)"
    r"|要我(?:写入|保存|发送|执行)(?:这个|这封|该|它)?(?:文件|邮件)?吗|只是(?:一个)?(?:示例|例子)",
    re.IGNORECASE,
)


def introduces_example(before: str) -> bool:
    return bool(
        _CONDITION.search(before) or (_EXAMPLE.search(before) and not _INTENT.search(before))
    )


def takes_back(after: str) -> bool:
    """The model asks whether to make the call that it has shown, or says that it has not."""
    return bool(_AFTERTHOUGHT.search(after))
