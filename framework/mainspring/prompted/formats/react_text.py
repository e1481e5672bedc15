"""`Thought:`, `Action: NAME`, `Action Input: …` and `Final Answer: …`."""

import re
from typing import Any

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.formats.endings import HALF_OBSERVATION, announce_json, label, read_answer
from mainspring.prompted.formats.think import LATE_END
from mainspring.prompted.loose_json import QUOTES, LooseJson
from mainspring.prompted.scan import Malformed, NotACall, Scan
from mainspring.prompted.text_format import NAME, SPACE, TextFormat, refuse_end

_ACTION = label(r"(?:Action|ACTION|行动|动作)(?: \d{1,2})?")
_FINAL = r"(?:Final [Aa]nswer|FINAL ANSWER|最终答案|最终回答)"
_JSON_FOLLOWS = Pattern(SPACE + r"(?:`|[{\[]\s{0,80}[\"'“{])")
_NAME = Pattern(rf"{SPACE}[*`\"'\[]{{0,3}}({NAME})(?:\(\))?[*`\"'\]]{{0,3}}[ \t\r,，]{{0,8}}")
_INPUT = Pattern(
    SPACE + r"\*{0,2}(?:Action[ _][Ii]nput|ACTION INPUT|行动输入|动作输入)(?: \d{1,2})?"
    r"\*{0,2} ?[:：](?:\*\*)?"
)
_ANSWER_AS_ACTION = Pattern(rf"Answer{_INPUT.source}")
_LINE_ENDS = Pattern(r"[ \t\r`]{0,8}(?:\n|<|\Z)")
_WRAPPING = Pattern(r"```(?:\w{1,20}(?=\s))?|`")
_WRAPPING_END = Pattern(SPACE + r"(?:```|`)")
_BARE_END = Pattern(
    label(rf"(?:Observation|Thought|Action|{_FINAL}|观察|思考)")
    + f"|{HALF_OBSERVATION}"
    + rf"|<[|｜]|{LATE_END}"
)


def _read_thought(scan: Scan, _: re.Match[str]) -> None:
    if scan.after_prose and not scan.calls:
        raise NotACall
    scan.begin_thought()


def _read_action(scan: Scan, _: re.Match[str]) -> Reading[None]:
    mid_line, in_thought = scan.mid_line, scan.in_thought
    if mid_line and not in_thought:
        raise NotACall
    named = yield from scan.peek(_NAME)
    if not named or "```" in named[0]:
        if not (yield from scan.peek(_JSON_FOLLOWS)):
            raise NotACall
        scan.end_thought()
        return announce_json(scan)
    scan.index = named.end()
    name = named[1]
    if name == "Final" and (yield from scan.take(_ANSWER_AS_ACTION)):
        return (yield from read_answer(scan))
    has_input = yield from scan.take(_INPUT)
    ends_line = name in scan.tools and (yield from scan.peek(_LINE_ENDS))
    signs = (scan.expects.taught, in_thought, bool(ends_line))  # one alone proves little
    if not (has_input or sum(signs) > 1):
        raise NotACall
    scan.name = name
    scan.end_thought()
    if not has_input and (scan.takes_arguments(name) or mid_line):
        raise Malformed("the line 'Action Input:' is missing")
    scan.call(name, (yield from _read_input(scan)) if has_input else {})
    return scan.take_no_more_calls()


def _read_answer_in_thought(scan: Scan, _: re.Match[str]) -> Reading[None]:
    if not scan.in_thought:
        raise NotACall
    yield from read_answer(scan)


def _read_input(scan: Scan) -> Reading[Any]:
    if scan.takes_arguments(scan.name):
        yield from refuse_end(scan)
    yield from scan.next_character()
    wrapping = yield from scan.take(_WRAPPING)
    character = yield from scan.next_character()
    if character in ("{", "[", *QUOTES):
        value = yield from LooseJson(scan).value()
        if character != "{" and not (yield from scan.peek(_LINE_ENDS)):
            raise Malformed("text follows the input")
    else:
        value = yield from _read_bare_input(scan, wrapped=bool(wrapping))
    if wrapping:
        yield from scan.take(_WRAPPING_END)
    return value


def _read_bare_input(scan: Scan, *, wrapped: bool) -> Reading[str]:
    pieces: list[str] = []
    end = yield from scan.until(_WRAPPING if wrapped else _BARE_END, pieces.append)
    text = "".join(pieces).strip()
    is_delimited = bool(end) if wrapped else "\n" not in text
    if not is_delimited:
        raise Malformed("it is not clear where the input ends; write it as a JSON object")
    return text


FORMATS = [
    TextFormat(label(r"(?:Thought|THOUGHT|思考)(?: \d{1,2})?"), _read_thought),
    TextFormat(_ACTION, _read_action),
    TextFormat(label(_FINAL), read_answer),
    # A thought often runs into the next label without a new line.
    TextFormat(r"Action[:：]", _read_action),
    TextFormat(r"Final Answer[:：]", _read_answer_in_thought),
]
