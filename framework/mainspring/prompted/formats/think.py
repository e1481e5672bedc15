"""`<think>…</think>`. The opening tag is absent when the server's template has written it."""

import re

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.scan import NotACall, Scan
from mainspring.prompted.text_format import TextFormat

# In quotes, or between words, the tag is being talked about.
LATE_END = r"""<(?<![`'"“ ]<)/think>|</think>(?=[ \t\r]{0,8}[\n<{\[])"""

_END, _LATE_END = Pattern(r"</think(?:ing)?>"), Pattern(LATE_END)


def await_late_end(scan: Scan) -> Reading[bool]:
    """After reading has stopped, only this tag can still matter: it voids all before it."""
    if scan.thought_over or not (found := (yield from scan.until(_LATE_END))):
        return False
    scan.open(found)
    _read_late_end(scan, found)
    return True


def _read_block(scan: Scan, _: re.Match[str]) -> Reading[None]:
    if scan.calls:
        scan.stop(before_opening=True)  # a new round of thought, about results it does not have
        yield from scan.through(_END)
    elif not scan.after_prose:
        yield from scan.through(_END, scan.visible.think)
        scan.end_thinking()
    else:
        mid_line, quoted, pieces = scan.mid_line, scan.quoted, list[str]()
        closed = yield from scan.through(_END, pieces.append)
        if quoted or (mid_line and not (closed and "\n" in "".join(pieces))):
            raise NotACall
        scan.visible.think("".join(pieces))
        scan.end_thinking()


def _read_late_end(scan: Scan, _: re.Match[str]) -> None:
    if scan.thought_over and scan.after_prose and not scan.calls:
        raise NotACall
    if not scan.visible.reasoning:
        scan.visible.think(scan.between(scan.reply_start, scan.start))
    scan.end_thinking()


FORMATS = [TextFormat(r"<think(?:ing)?>", _read_block), TextFormat(LATE_END, _read_late_end)]
