"""gpt-oss's channels: `analysis` is reasoning, `final` the answer, and `to=NAME` a call.

A server that strips special tokens leaves `analysis…assistantfinal…`. Muse Glimmer has the same
headers, with `to=self` for reasoning and `to=user` for the answer.
"""

import re

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.formats.endings import read_rest_as_answer
from mainspring.prompted.scan import Malformed, NotACall, Scan
from mainspring.prompted.text_format import NAME, TextFormat, closer, read_json_arguments

_REST_OF_HEADER = Pattern(r"[^\n]{0,300}?<\|message\|>")
_MESSAGE_END = Pattern(r"<\|(?:end|eom|start|channel)\|>")
_END_TOKEN = Pattern(r"<\|(?:end|eom)\|>")
_STRIPPED = r"assistant(?:final|(?:analysis|commentary) to=| to=(?=functions)|analysis|commentary)"
_STRIPPED_END = Pattern(_STRIPPED)
_FUNCTION = Pattern(r"functions\.")
_STRIPPED_RECIPIENT = Pattern(rf"({NAME})[a-z ]{{0,30}}(?=\s?\{{)")


def _read_message(scan: Scan, _: re.Match[str]) -> Reading[None]:
    in_prose = scan.after_prose and not scan.lead_in.endswith(("<|end|>", "<|eom|>"))
    if not (yield from scan.take(_REST_OF_HEADER)):
        raise NotACall if in_prose else Malformed("a message's header is not closed")
    header = scan.between(scan.start, scan.position)
    recipient = found[1] if (found := re.search(rf"to=({NAME})", header)) else "assistant"
    if recipient not in ("assistant", "self", "user"):
        if re.search(r"[{(\[]", header):
            raise Malformed("its arguments belong after <|message|>")
        yield from read_json_arguments(scan, recipient)
    elif in_prose and not scan.calls:
        raise NotACall
    else:
        yield from _read_channel(scan, _MESSAGE_END, final="final" in header or recipient == "user")
        if scan.stopped_at is None:
            yield from scan.take(_END_TOKEN)


def _read_stripped(scan: Scan, opening: re.Match[str]) -> Reading[None]:
    """Bare channel names are ordinary words, as in `finalScore`, unless more points to Harmony."""
    is_later = opening[0].startswith("assistant")
    after_analysis = is_later and scan.between(0, len("analysis")) == "analysis"
    is_harmony = scan.expects.bare_channels or (after_analysis and not scan.lead_in.endswith(" "))
    if is_harmony and is_later and not scan.thought_over:
        scan.end_thinking()  # whatever stood before the first of these was the analysis
    if not opening[0].endswith("to="):
        if not is_harmony:
            raise NotACall
        yield from _read_channel(scan, _STRIPPED_END, final="final" in opening[0])
    elif recipient := (yield from scan.take(_STRIPPED_RECIPIENT)):
        name = recipient[1].removeprefix("functions.")
        if name not in scan.tools:  # the channel and the content type run into the name
            name = re.sub(r"(?:commentary)?(?:json)?$", "", name)
        yield from read_json_arguments(scan, name)
        scan.thought_over = True
    elif is_harmony or (yield from scan.peek(_FUNCTION)):
        raise Malformed("its arguments are missing")
    else:
        raise NotACall


def _read_channel(scan: Scan, end: Pattern, *, final: bool) -> Reading[None]:
    if scan.calls:
        if final:
            scan.doubt()
        scan.stop(before_opening=True)
    elif final:
        yield from read_rest_as_answer(scan)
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
