"""`TYPE: MCP` and then a JSON call, or `TYPE: ANSWER` and then text."""

import re

from mainspring.prompted.cursor import Reading
from mainspring.prompted.formats import endings
from mainspring.prompted.scan import Scan
from mainspring.prompted.text_format import INDENT, TextFormat


def _type(word: str) -> str:
    return rf"TYPE\*{{0,2}} ?[:：]\*{{0,2}} ?{word}(?:\*\*)?[:：]?"


def _read_answer(scan: Scan, _: re.Match[str]) -> Reading[None]:
    """No ordinary reply opens with this label."""
    opens_reply = not (scan.after_prose or scan.calls)
    return endings.read_rest_as_answer(scan) if opens_reply else endings.read_answer(scan)


FORMATS = [
    TextFormat(rf"{INDENT}\*{{0,2}}{_type('MCP')}", endings.announce_json),
    TextFormat(_type("MCP"), endings.announce_json),
    TextFormat(rf"{INDENT}\*{{0,2}}{_type('ANSWER')}", _read_answer),
    endings.invented(_type("(?:RESULT|OBSERVATION)")),
]
