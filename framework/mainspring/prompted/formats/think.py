"""Reasoning between markers. The opening one is absent if the server's template wrote it."""

import re
from functools import partial

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.scan import NotACall, Scan
from mainspring.prompted.text_format import TextFormat

_PAIRS = [
    (r"<think>", r"</think>"),  # DeepSeek-R1, Qwen3, GLM
    (r"<thinking>", r"</thinking>"),
    (r"\[THINK\]", r"\[/THINK\]"),  # Magistral
    (r"<seed:think>", r"</seed:think>"),  # Seed-OSS
    (r"<mm:think>", r"</mm:think>"),  # MiniMax M3
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma 4
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Cohere
    (r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),  # Kimi K3
]
_APRIEL_END = r"\[BEGIN FINAL RESPONSE\]"  # it has no opening marker
_COHERE_ANSWER = r"<\|START_(?:RESPONSE|TEXT)\|>"

# After a word and a space, a quote or a bracket, a closing marker is being talked about.
_ENDS = "|".join([*(end for _, end in _PAIRS), _APRIEL_END])
_AFTER_A_WORD = r"(?<= )</think>(?=[ \t\r]{0,8}[\n<{\[])"  # unless no sentence goes on
_IN_A_SENTENCE = r"[,，。、;；)）]|\.(?:\s|\Z)|\*\*[\s,.]"
LATE_END = rf"""(?:(?<![`'"“ /(])|(?<=[.!?。] ))(?:{_ENDS})(?!{_IN_A_SENTENCE})|{_AFTER_A_WORD}"""

_LATE_END = Pattern(LATE_END)
_SENTENCE_GOES_ON = Pattern(r"[,:，]| [^\sA-Z{\[<`]")


def await_late_end(scan: Scan) -> Reading[bool]:
    """After reading has stopped, only this marker can still matter: it voids all before it."""
    if scan.thought_over or scan.in_illustration:
        return False
    if not (found := (yield from scan.until(_LATE_END))):
        return False
    if not scan.may_be_reasoning:
        scan.doubt()
        return False
    scan.open(found)
    _read_late_end(scan, found)
    return True


def _read_block(end: Pattern, scan: Scan, _: re.Match[str]) -> Reading[None]:
    if scan.calls:  # it may be second thoughts
        scan.doubt()
        yield from scan.through(end)
    elif scan.after_prose or scan.in_fence:
        yield from _show_block(end, scan)
    else:
        yield from _read_opening_block(end, scan)


def _read_opening_block(end: Pattern, scan: Scan) -> Reading[None]:
    """An answer can open with a sentence about the marker, and may never close it.

    If the model is one that writes such markers, that counts only once it has been asked again.
    """
    expects = scan.expects
    opens_a_sentence = not expects.taught and (yield from scan.peek(_SENTENCE_GOES_ON))
    is_closed = yield from scan.through(end, scan.visible.think)
    if not opens_a_sentence:
        is_a_word = False
    elif expects.reasoning_markers:
        is_a_word = expects.was_corrected and not is_closed
    else:
        is_a_word = not is_closed or bool((yield from scan.peek(_SENTENCE_GOES_ON)))
    if is_a_word:
        scan.visible.reasoning.clear()
        scan.say_consumed()
    else:
        scan.end_thinking()


def _show_block(end: Pattern, scan: Scan) -> Reading[None]:
    """As part of the answer. No call between the markers counts."""
    scan.say_consumed()
    if closing := (yield from scan.through(end, scan.say)):
        scan.say(closing[0])


def _read_late_end(scan: Scan, marker: re.Match[str]) -> None:
    if scan.in_illustration or (scan.after_prose and not scan.may_be_reasoning):
        raise NotACall
    if not scan.visible.reasoning:
        scan.visible.think(scan.between(scan.reply_start, scan.start))
    # Nothing opened the reasoning, so the marker may be quoted. This one is escaped in results.
    is_expected = scan.expects.taught and marker[0] == "</think>"
    scan.reasoning_may_be_prose |= scan.after_prose and not is_expected
    scan.end_thinking()


def _read_answer_opening(scan: Scan, _: re.Match[str]) -> None:
    if scan.after_prose or scan.calls:
        raise NotACall


FORMATS = [
    *(TextFormat(opening, partial(_read_block, Pattern(end))) for opening, end in _PAIRS),
    TextFormat(LATE_END, _read_late_end),
    TextFormat(_COHERE_ANSWER, _read_answer_opening),
]
