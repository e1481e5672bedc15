"""`[NAME(KEY=VALUE), NAME()]`. Nothing is evaluated."""

import re
from typing import Any

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.loose_json import BadJson, LooseJson
from mainspring.prompted.scan import NotACall, Scan
from mainspring.prompted.text_format import NAME, SPACE, TextFormat, closer, opener

_CALL = Pattern(rf"({NAME})\(")
_COMPREHENSION = Pattern(r"(?:[^\n\]]{0,200}\) )?for \w{1,40}(?:, ?\w{1,40})? in ")
_SENTENCE_GOES_ON = Pattern(r"\(|[ \t]{0,8}[^\s<`]")


def _read(scan: Scan, opening: re.Match[str]) -> Reading[None]:
    scan.name = opening[1]
    offered = scan.name in scan.tools
    alone = scan.expects.taught and not scan.after_prose
    mid_line = scan.after_prose and scan.mid_line
    if not (scan.marked or offered or alone):
        raise NotACall
    try:
        calls = yield from _read_calls(scan, scan.name)
    except BadJson:
        meant = offered and not mid_line and (scan.expects.taught or scan.exhausted)
        if scan.marked or (meant and not (yield from scan.peek(_COMPREHENSION))):
            raise
        raise NotACall from None
    if not (scan.marked or offered) and (yield from scan.peek(_SENTENCE_GOES_ON)):
        raise NotACall
    for name, arguments in calls:
        scan.call(name, arguments)


def _read_calls(scan: Scan, name: str) -> Reading[list[tuple[str, dict[str, Any]]]]:
    reader, calls = LooseJson(scan), []
    while True:
        calls.append((name, (yield from reader.members(")", "="))))
        yield from reader.comma_or("]")
        if (yield from reader.next_token()) == "]":
            scan.index += 1
            return calls
        if not (following := (yield from scan.take(_CALL))):
            raise BadJson("the list holds something that is not a call")
        name = following[1]


FORMATS = [
    TextFormat(rf"\[{SPACE}({NAME})\(", _read),
    opener(r"<\|(?:python|tool_call)_start\|>"),
    closer(r"<\|python_end\|>"),
]
