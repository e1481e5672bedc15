"""`TYPE: MCP` and then a JSON call, or `TYPE: ANSWER` and then text."""

from mainspring.prompted.formats.endings import invented, read_answer
from mainspring.prompted.text_format import INDENT, TextFormat, opener


def _type(word: str) -> str:
    return rf"TYPE\*{{0,2}} ?[:：]\*{{0,2}} ?{word}(?:\*\*)?[:：]?"


FORMATS = [
    opener(rf"{INDENT}\*{{0,2}}{_type('MCP')}"),
    opener(_type("MCP")),
    TextFormat(rf"{INDENT}\*{{0,2}}{_type('ANSWER')}", read_answer),
    invented(_type("(?:RESULT|OBSERVATION|ANSWER)")),
]
