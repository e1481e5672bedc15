"""The one scanner, for every format: text goes in, and answer, reasoning and calls come out."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from mainspring.core.errors import ModelError
from mainspring.core.events import Delta
from mainspring.core.messages import ToolCall
from mainspring.core.schema import Schema
from mainspring.core.text import MAX_REPLY_CHARS
from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.formats import STANDARD_FORMATS, STANDARD_START
from mainspring.prompted.formats.think import await_late_end
from mainspring.prompted.loose_json import BadJson
from mainspring.prompted.scan import Malformed, NotACall, Scan
from mainspring.prompted.text_format import TextFormat


class Formats:
    """These and then the standard ones. Where two open at the same place, the earlier reads."""

    def __init__(self, added: Sequence[TextFormat] = ()) -> None:
        self._formats = [*added, *STANDARD_FORMATS]
        standard = "|".join(each.opening.source for each in STANDARD_FORMATS)
        sources = [*(each.opening.source for each in added), f"{STANDARD_START}(?:{standard})"]
        self.openings = Pattern("|".join(sources))

    def at(self, scan: Scan) -> tuple[TextFormat, re.Match[str]]:
        matches = (
            (each, each.opening.whole.match(scan.text, scan.index)) for each in self._formats
        )
        return next((each, match) for each, match in matches if match)


@dataclass(frozen=True, slots=True)
class Scanned:
    text: str
    reasoning: str
    calls: tuple[ToolCall, ...]
    transcript: str  # the reply as written, less its thinking and any results that it made up


class Scanner:
    def __init__(
        self,
        formats: Formats,
        tools: Mapping[str, Schema],
        *,
        taught: bool = True,
        expects_data: bool = False,
    ) -> None:
        self._formats = formats
        self._scan = Scan(tools, formats.openings, taught=taught, expects_data=expects_data)
        self._reading = self._read()

    @property
    def text(self) -> str:
        """All that has been fed."""
        return self._scan.between(0, self._scan.size)

    def feed(self, chunk: str, *, last: bool = False) -> list[Delta]:
        if self._scan.size + len(chunk) > MAX_REPLY_CHARS:
            raise ModelError(f"The reply passed {MAX_REPLY_CHARS:,} characters.")
        self._scan.append(chunk)
        self._scan.ended = last
        with suppress(StopIteration):
            next(self._reading)
        return self._scan.visible.drain()

    def result(self) -> Scanned:
        scan = self._scan
        end = scan.size if scan.stopped_at is None else scan.stopped_at
        return Scanned(
            "".join(scan.visible.answer),
            "".join(scan.visible.reasoning).strip(),
            tuple(scan.calls),
            scan.between(scan.reply_start, end).strip(),
        )

    def _read(self) -> Reading[None]:
        scan = self._scan
        while True:
            while scan.stopped_at is None and (yield from scan.until(scan.openings, scan.say)):
                yield from self._read_markup()
            if not (yield from await_late_end(scan)):
                break
        if scan.marked:
            scan.fail("no complete call follows its opening")
        scan.flush()
        scan.reconsider()

    def _read_markup(self) -> Reading[None]:
        scan = self._scan
        text_format, opening = self._formats.at(scan)
        scan.open(opening)
        try:
            yield from text_format.read(scan, opening) or ()
        except NotACall:
            scan.say_consumed()
        except (Malformed, BadJson) as problem:
            if scan.quoted and not (scan.calls or scan.marked):
                scan.say_consumed()
            else:
                scan.fail(str(problem))
