"""The one scanner, for every format: text goes in, and answer, reasoning and calls come out."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from mainspring.messages.errors import ModelError
from mainspring.messages.events import Delta
from mainspring.messages.parts import ToolCall
from mainspring.messages.turn import Schema
from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.formats import STANDARD_FORMATS, STANDARD_START
from mainspring.prompted.formats.think import await_late_end
from mainspring.prompted.loose_json import BadJson
from mainspring.prompted.scan import Expectations, Malformed, NotACall, Scan
from mainspring.prompted.text_format import TextFormat
from mainspring.support.text import MAX_REPLY_CHARS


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
    written: str  # all of it, less its thinking
    prose_before: bool  # the first call
    prose_after: bool
    reasoning_may_be_prose: bool
    directives: frozenset[str]  # ids of the calls that are in a dialect's own shape

    def without_calls(self) -> "Scanned":
        """The reply taken as an answer that only shows its calls."""
        return replace(self, text=self.written, transcript=self.written, calls=())


class Scanner:
    def __init__(self, formats: Formats, tools: Mapping[str, Schema], expects: Expectations):
        self._formats = formats
        self._scan = Scan(tools, formats.openings, expects)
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
        ends = (scan.last_call_end, scan.stopped_at, scan.size)
        written = scan.between(scan.reply_start, scan.size)
        return Scanned(
            text="".join(scan.visible.answer),
            reasoning="".join(scan.visible.reasoning).strip(),
            calls=tuple(scan.calls),
            transcript=scan.between(
                scan.reply_start, min(e for e in ends if e is not None)
            ).strip(),
            written=written.strip() if scan.thought_over else written,
            prose_before=scan.prose_before,
            prose_after=scan.prose_after,
            reasoning_may_be_prose=scan.reasoning_may_be_prose,
            directives=frozenset(scan.directives),
        )

    def _read(self) -> Reading[None]:
        scan = self._scan
        while True:
            while scan.stopped_at is None and (yield from scan.until(scan.openings, scan.say)):
                yield from self._read_markup()
            if not (yield from await_late_end(scan)):
                break
        scan.finish()

    def _read_markup(self) -> Reading[None]:
        scan = self._scan
        text_format, opening = self._formats.at(scan)
        scan.open(opening)
        try:
            yield from text_format.read(scan, opening) or ()
        except NotACall:
            scan.say_consumed()
        except (Malformed, BadJson) as problem:
            scan.fail(str(problem))
