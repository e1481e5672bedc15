"""`TYPE: MCP` and then a JSON call, or `TYPE: ANSWER` and then text."""

import re

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.formats import endings
from mainspring.prompted.scan import Scan
from mainspring.prompted.text_format import INDENT, TextFormat

_SENTENCE_GOES_ON = Pattern(r" [a-z]|[,.]")


def _type(word: str) -> str:
    return rf"TYPE\*{{0,2}} ?[:：]\*{{0,2}} ?{word}(?:\*\*)?[:：]?"


def _read_answer(scan: Scan, label: re.Match[str]) -> Reading[None]:
    """No ordinary reply opens with this label, unless a sentence goes on from it."""
    is_a_word = label[0].endswith("R") and (yield from scan.peek(_SENTENCE_GOES_ON))
    opens_reply = not (scan.after_prose or scan.calls or is_a_word)
    yield from endings.read_rest_as_answer(scan) if opens_reply else endings.read_answer(scan)


FORMATS = [
    TextFormat(rf"{INDENT}\*{{0,2}}{_type('MCP')}", endings.announce_json),
    TextFormat(_type("MCP"), endings.announce_json),
    TextFormat(rf"{INDENT}\*{{0,2}}{_type('ANSWER')}", _read_answer),
    endings.invented(_type("(?:RESULT|OBSERVATION)")),
]
