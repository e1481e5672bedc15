"""Code spans and fences. What they hold is quoted, unless the fence is only a call's wrapping."""

import re
from functools import cache

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.formats.json_calls import OPENING as JSON_OPENING
from mainspring.prompted.formats.think import LATE_END
from mainspring.prompted.scan import NotACall, Scan
from mainspring.prompted.text_format import INDENT, TextFormat

_JSON = Pattern(f"{JSON_OPENING}|TYPE: ?MCP")
_LATE_END = Pattern(LATE_END)
_SPAN = Pattern(r"[^`\n]{1,1000}``?")


def _read_fence(scan: Scan, fence: re.Match[str]) -> Reading[None]:
    if scan.in_fence:
        scan.in_fence = False
        raise NotACall
    mid_line = scan.mid_line
    yield from scan.next_character()
    wraps = yield from scan.peek(scan.openings)
    if wraps and not wraps[0].startswith(("`", "~")):
        scan.in_fence = True
        scan.hold()
        return
    scan.say_consumed()
    if end := (yield from scan.through(_end_of(fence[1], mid_line), scan.say)):
        scan.say(end[0])
    elif scan.may_be_reasoning and _LATE_END.whole.search(scan.between(scan.start, scan.position)):
        scan.end_thinking()  # nobody can say where the reasoning ended, so none of it counts


@cache
def _end_of(fence: str, mid_line: bool) -> Pattern:
    closing = f"{fence}{fence[0]}{{0,20}}"
    return Pattern(closing if mid_line else rf"{INDENT}{closing}(?=[ \t\r]{{0,8}}(?:\n|<|\Z))")


def _read_span(scan: Scan, _: re.Match[str]) -> Reading[None]:
    if (scan.marked or not scan.after_prose) and (yield from scan.peek(_JSON)):
        scan.hold()
        return
    if not scan.calls or not scan.lead_in.endswith("}"):
        yield from scan.take(_SPAN)
    raise NotACall


FORMATS = [
    TextFormat(r"(````{0,9})([\w+#.-]{0,20})", _read_fence),
    TextFormat(INDENT + r"(~~~~{0,9})([\w+#.-]{0,20})", _read_fence),
    TextFormat(r"``?", _read_span),
]
