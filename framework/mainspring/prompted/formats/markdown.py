"""Code spans and fences. What they hold is quoted, unless the fence is only a call's wrapping."""

import re
from functools import cache

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.formats.json_calls import OPENING as JSON_OPENING
from mainspring.prompted.scan import Malformed, NotACall, Scan
from mainspring.prompted.text_format import INDENT, TextFormat

_JSON = Pattern(f"{JSON_OPENING}|TYPE: ?MCP")
_JSON_LANGUAGES = ("", "json", "json5", "jsonc", "tool_call", "tool_code", "tool", "action")
_SPAN = Pattern(r"[^`\n]{1,1000}``?")


def _read_fence(scan: Scan, fence: re.Match[str]) -> Reading[None]:
    if scan.in_fence:
        scan.in_fence = False
        raise NotACall
    mid_line = scan.mid_line
    yield from scan.next_character()
    # Prose often introduces a call in JSON. Tags in a fence after prose are an illustration.
    if scan.marked or scan.calls or not scan.after_prose:
        wraps = yield from scan.peek(scan.openings)
    else:
        wraps = (yield from scan.peek(_JSON)) if fence[2].lower() in _JSON_LANGUAGES else None
    if wraps and not wraps[0].startswith(("`", "~")):
        scan.in_fence = True
        scan.hold()
        return
    scan.say_consumed()
    if end := (yield from scan.through(_end_of(fence[1], mid_line), scan.say)):
        scan.say(end[0])
    elif "</think>" in scan.between(scan.start, scan.position) and not scan.thought_over:
        scan.visible.reset()
        scan.retract("a code fence is left open across </think>")
        raise Malformed("a code fence is left open across </think>")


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
