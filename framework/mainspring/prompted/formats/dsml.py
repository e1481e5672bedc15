"""DeepSeek's DSML: `<｜DSML｜invoke name="NAME">` holding `<｜DSML｜parameter name="KEY" …>`."""

import re

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.loose_json import parse_loose
from mainspring.prompted.scan import NotACall, Scan
from mainspring.prompted.text_format import (
    NAME,
    SPACE,
    TaggedArguments,
    TextFormat,
    closer,
    opener,
    read_json_arguments,
    stray,
)

_DSML = r"[|｜]{1,2} ?DSML ?[|｜]{1,2} ?"
_PREFIX = f"(?:{_DSML})?"  # servers sometimes strip it
_WRAPPER = rf"(?:{_PREFIX}(?:function|tool)_calls|{_DSML}calls)>"
_AFTER = rf"</{_WRAPPER}|<{_PREFIX}invoke |<｜end▁of▁sentence｜>|\Z"

_KEY = Pattern(rf'{SPACE}<{_PREFIX}parameter name="({NAME})"(?: string="(true|false)")? ?>')
_VALUE_END = Pattern(
    rf"</{_PREFIX}parameter>(?={SPACE}(?:<{_PREFIX}parameter |</{_PREFIX}invoke>|{_AFTER}))"
)
_ANY_TAG = re.compile(rf"</?{_PREFIX}param(?:eter)?\b", re.IGNORECASE)
_END = Pattern(rf"{SPACE}(?:</{_PREFIX}invoke>|(?={_AFTER}))")


def _read(scan: Scan, header: re.Match[str]) -> Reading[None]:
    name = header[1]
    if not (scan.marked or scan.calls or "DSML" in header[0] or name in scan.tools):
        raise NotACall
    if header[0].endswith("/>"):
        return scan.call(name, {})
    if (yield from scan.next_character()) == "{":
        yield from read_json_arguments(scan, name)
        yield from scan.take(_END)
        return None
    arguments = TaggedArguments(scan, name, _KEY, _ANY_TAG)
    while parameter := (yield from scan.take(_KEY)):
        key, is_string = parameter.groups()
        text = yield from arguments.read_text(_VALUE_END)
        if is_string is None:
            arguments.add(key, arguments.typed(text, key))
        else:
            arguments.add(key, text if is_string == "true" else parse_loose(text))
    return (yield from arguments.close(_END))


FORMATS = [
    TextFormat(rf'<{_PREFIX}invoke name="({NAME})" ?/?>', _read),
    opener(f"<{_WRAPPER}"),
    closer(rf"</(?:{_WRAPPER}|{_DSML}invoke>)"),
    stray(f"</?{_DSML}"),
]
