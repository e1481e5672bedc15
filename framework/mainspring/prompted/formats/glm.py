"""`<tool_call>NAME<arg_key>KEY</arg_key><arg_value>VALUE</arg_value></tool_call>`."""

import re

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.scan import NotACall, Scan
from mainspring.prompted.text_format import (
    NAME,
    SPACE,
    TaggedArguments,
    TextFormat,
    named_json,
    stray,
)

_AFTER = r"</tool_call>|<tool_call>|<\|observation\|>|\Z"
_KEY = Pattern(rf"{SPACE}<arg_key>{SPACE}({NAME}){SPACE}</arg_key>{SPACE}<arg_value>")
_VALUE_END = Pattern(rf"</arg_value>(?={SPACE}(?:<arg_key>|{_AFTER}))")
_ANY_TAG = re.compile(r"</?arg_?(?:key|value)\b", re.IGNORECASE)
_END = Pattern(rf"{SPACE}(?={_AFTER})")


def _read(scan: Scan, header: re.Match[str]) -> Reading[None]:
    in_sentence = scan.after_prose and scan.mid_line
    if in_sentence and header[1] not in scan.tools and not (yield from scan.peek(_KEY)):
        raise NotACall
    arguments = TaggedArguments(scan, header[1], _KEY, _ANY_TAG)
    while key := (yield from scan.take(_KEY)):
        text = yield from arguments.read_text(_VALUE_END)
        arguments.add(key[1], arguments.typed(text, key[1]))
    yield from arguments.close(_END)


FORMATS = [
    TextFormat(rf"<tool_call>{SPACE}({NAME})(?={SPACE}(?:<arg_key>|{_AFTER}))", _read),
    named_json(rf"<tool_call>{SPACE}({NAME})(?={SPACE}\{{)"),
    stray(r"</?arg_(?:key|value)>"),
]
