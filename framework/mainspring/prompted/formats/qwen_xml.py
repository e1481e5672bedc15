"""`<function=NAME><parameter=KEY>VALUE</parameter></function>`. Nothing in a value is escaped."""

import re

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.scan import Malformed, NotACall, Scan
from mainspring.prompted.text_format import NAME, SPACE, TaggedArguments, TextFormat, stray

_AFTER = r"</tool_call>|<tool_call>|<function=|<\|im_end\|>|\Z"
_KEY = Pattern(rf"{SPACE}<parameter=({NAME})>")
_END = Pattern(rf"{SPACE}(?:</function>|(?={_AFTER}))")
_TAG = Pattern(
    rf"(</parameter>)(?={SPACE}(?:<parameter=|</function>|{_AFTER}))"
    rf"|<parameter=({NAME})>"
    rf"|(</function>)(?={SPACE}(?:{_AFTER}))"
    rf"|<function={NAME}>(?={SPACE}<parameter=)"
)
_OPENS_A_CALL = Pattern(rf"{SPACE}(?:<parameter=|</function>)")
_QUOTED_CALL_END = Pattern(r"</function>")
_ANY_TAG = re.compile(r"</?param(?:eter)?\b", re.IGNORECASE)
_EDGE_NEWLINES = re.compile(r"\A\r?\n|\r?\n\Z")


def _read(scan: Scan, header: re.Match[str]) -> Reading[None]:
    if scan.after_prose and scan.mid_line and not (yield from scan.peek(_OPENS_A_CALL)):
        raise NotACall
    arguments = TaggedArguments(scan, header[1], _KEY, _ANY_TAG)
    known = set(scan.schema(header[1]).get("properties", ()))
    while key := (yield from scan.take(_KEY)):
        text = yield from _read_value(scan, known - {key[1], *arguments.values})
        arguments.add(key[1], arguments.typed(_EDGE_NEWLINES.sub("", text), key[1]))
    yield from arguments.close(_END)


def _read_value(scan: Scan, keys_to_come: set[str]) -> Reading[str]:
    """Without `</parameter>`, the value ends at a parameter still to come, or with the call."""
    start = scan.position
    while tag := (yield from scan.until(_TAG)):
        closed, key, call_closed = tag.groups()
        end = scan.position
        if call_closed or key in keys_to_come:
            return scan.between(start, end)
        scan.index = tag.end()
        if closed:
            return scan.between(start, end)
        if not key:  # the value quotes a whole call
            yield from scan.through(_QUOTED_CALL_END)
    raise Malformed("it stops inside a value")


FORMATS = [
    TextFormat(rf"<function=({NAME})>", _read),
    stray(r"</parameter>", common=True),
    stray(rf"<parameter={NAME}>"),
]
