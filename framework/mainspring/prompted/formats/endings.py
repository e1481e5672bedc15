"""Where a reply's own part ends: an answer's label, an end token, or a result that it made up."""

import re
from functools import cache

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.formats.think import LATE_END
from mainspring.prompted.scan import NotACall, Scan
from mainspring.prompted.text_format import INDENT, SPACE, TextFormat

_END_TOKEN = (
    r"(?:<[|｜](?:im_end|eo[mt]_id|eot|eom|endoftext|return|end|end▁of▁sentence"
    r"|END_RESPONSE|END_TEXT|END_OF_TURN_TOKEN)[|｜]>|\[END FINAL RESPONSE\])"
)
_INVENTED_TOKEN = (
    r"<tool_response>|<tool_result>|<function_results>|<result>|</s>|\[TOOL_RESULTS\]|⎿"
    r"|<[|｜](?:im_start|im_system|start_header_id|observation|user|User|tool▁outputs?▁begin)[|｜]>"
)
_INVENTED_LABEL = r"(?:Observation|OBSERVATION|Tool [Rr]esult|观察(?:结果)?|工具结果)"
_AT_THE_END = Pattern(rf"(?:{SPACE}{_END_TOKEN})?{SPACE}\Z")

# A stop sequence can leave part of its word behind.
HALF_OBSERVATION = (
    rf"^O(?:b|bs|bse|bser|bserv|bserva|bservat|bservati|bservatio|bservation)?{SPACE}\Z"
)


def label(words: str) -> str:
    """A line's label: plain, bold or a heading, with either colon."""
    return rf"{INDENT}(?:#{{1,4}} )?\*{{0,2}}{words}\*{{0,2}}[ ]?[:：](?:\*\*(?=\s|\Z))?"


def announce_json(scan: Scan, _: re.Match[str] | None = None) -> None:
    """A label in front of a call. Unless it was taught, it counts only if one does follow."""
    if scan.expects.taught:
        scan.promise_call()
    else:
        scan.hold()


def read_answer(scan: Scan, _: re.Match[str] | None = None) -> Reading[None]:
    """In an ordinary reply, a line such as "Final answer: 42" is just a line."""
    if scan.calls:
        scan.doubt()
        raise NotACall
    if scan.in_illustration or not scan.expects.taught:
        raise NotACall
    yield from read_rest_as_answer(scan)


def read_rest_as_answer(scan: Scan) -> Reading[None]:
    """All that follows is the answer, whatever markup it holds."""
    scan.begin_answer()
    yield from scan.until(_answer_end(scan.in_fence, scan.may_be_reasoning), scan.visible.say)
    scan.stop()


@cache
def _answer_end(in_fence: bool, may_be_reasoning: bool) -> Pattern:
    endings = [rf"{_END_TOKEN}(?={SPACE}(?:<|\Z))"]
    endings += [rf"```{SPACE}\Z"] if in_fence else []
    return Pattern("|".join([*endings, LATE_END] if may_be_reasoning else endings))


def invented(opening: str) -> TextFormat:
    """After a call, this begins a result that the model cannot have."""

    def read(scan: Scan, _: re.Match[str]) -> None:
        if not scan.calls:
            raise NotACall
        scan.stop(before_opening=True)

    return TextFormat(opening, read)


def _read_invented_label(scan: Scan, _: re.Match[str]) -> None:
    """Words are protocol only for a model that was taught labels, or wrote its call with one."""
    if not (scan.calls and (scan.expects.taught or scan.last_call_end)):
        raise NotACall
    scan.stop(before_opening=True)


def _read_end_token(scan: Scan, _: re.Match[str]) -> Reading[None]:
    ends_a_sentence_about_it = re.search(r"\w \Z", scan.lead_in)
    if not scan.calls and (ends_a_sentence_about_it or not (yield from scan.peek(_AT_THE_END))):
        raise NotACall
    scan.stop(before_opening=True)


FORMATS = [
    TextFormat(_END_TOKEN, _read_end_token),
    invented(_INVENTED_TOKEN),
    TextFormat(label(_INVENTED_LABEL), _read_invented_label),
    invented(HALF_OBSERVATION),
]
