"""gpt-oss's channels: `analysis` is reasoning, `final` the answer, and `to=NAME` a call.

A server that strips special tokens leaves `analysis…assistantfinal…`.
"""

import re

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.formats.endings import read_answer
from mainspring.prompted.scan import Malformed, Scan
from mainspring.prompted.text_format import NAME, TextFormat, closer, read_json_arguments

_MESSAGE = Pattern(r"<\|message\|>")
_MESSAGE_END = Pattern(r"<\|(?:end|start|channel)\|>")
_END_TOKEN = Pattern(r"<\|end\|>")
_STRIPPED = r"assistant(?:final|(?:analysis|commentary) to=| to=(?=functions)|analysis|commentary)"
_STRIPPED_END = Pattern(_STRIPPED)
_STRIPPED_RECIPIENT = Pattern(rf"({NAME})[a-z ]{{0,30}}(?=\s?\{{)")


def _read_message(scan: Scan, _: re.Match[str]) -> Reading[None]:
    if not (yield from scan.through(_MESSAGE)):
        raise Malformed("it stops inside a message's header")
    header = scan.between(scan.start, scan.position)
    recipient = re.search(rf"to=({NAME})", header)
    if recipient and recipient[1] != "assistant":
        yield from read_json_arguments(scan, recipient[1])
    else:
        yield from _read_channel(scan, header, _MESSAGE_END)
        if scan.stopped_at is None:
            yield from scan.take(_END_TOKEN)


def _read_stripped(scan: Scan, opening: re.Match[str]) -> Reading[None]:
    if opening[0].startswith("assistant") and not scan.thought_over:
        scan.end_thinking()  # whatever stood before the first of these was the analysis
    if not opening[0].endswith("to="):
        yield from _read_channel(scan, opening[0], _STRIPPED_END)
    elif recipient := (yield from scan.take(_STRIPPED_RECIPIENT)):
        name = recipient[1].removeprefix("functions.")
        if name not in scan.tools:  # the channel and the content type run into the name
            name = re.sub(r"(?:commentary)?(?:json)?$", "", name)
        yield from read_json_arguments(scan, name)
        scan.thought_over = True
    else:
        raise Malformed("its arguments are missing")


def _read_channel(scan: Scan, header: str, end: Pattern) -> Reading[None]:
    if scan.calls:
        scan.stop(before_opening=True)
    elif "final" in header:
        scan.begin_answer()
        yield from read_answer(scan)
    else:
        yield from scan.until(end, scan.visible.think)


FORMATS = [
    TextFormat(r"<\|(?:start|channel)\|>", _read_message),
    TextFormat(rf"^(?<!\n) ?to=(?={NAME} ?<\|channel\|>)", _read_message),
    TextFormat(_STRIPPED, _read_stripped),
    TextFormat(
        r"^(?<!\n)(?:commentary to=|(?:analysis|final)(?=[A-Z\u3400-\u9fff]))", _read_stripped
    ),
    closer(r"<\|call\|>"),
]
