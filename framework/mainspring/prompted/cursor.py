"""Reading text that is still arriving, with straight-line code.

A reader is a generator that yields when it needs more text. A match is given only once no further
text could change it, so a reader sees the same thing however the text was split. Text that has
been passed is not looked at again.
"""

import io
import re
from collections.abc import Callable, Generator
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")

Reading = Generator[None, None, T]
Sink = Callable[[str], object]

LOOKAHEAD = 1024


class Pattern:
    """A regular expression that looks at most `LOOKAHEAD` characters ahead, and one behind."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def whole(self) -> re.Pattern[str]:
        return re.compile(self.source, re.MULTILINE)

    @cached_property
    def unfinished(self) -> Any:
        """Can match only partially: where some way through the pattern runs out of text."""
        import regex  # only streams need it

        return regex.compile(f"(?:{_as_re_means_it(self.source)})(*FAIL)", regex.MULTILINE)


_CLASSES = {r"\s": r"\s\x1c-\x1f", r"\w": r"\p{L}\p{N}_"}


def _as_re_means_it(source: str) -> str:
    """The two engines disagree on a few characters' being spaces or letters."""

    def respell(token: re.Match[str]) -> str:
        if token[0] in _CLASSES:
            return f"[{_CLASSES[token[0]]}]"
        return re.sub(r"\\.", lambda escape: _CLASSES.get(escape[0], escape[0]), token[0])

    return re.sub(r"\\.|\[(?:\\.|[^\]])*\]", respell, source)


_NOT_SPACE = Pattern(r"\S")


def ignore(text: str) -> None:
    """A sink for text that is of no use."""


class Cursor:
    def __init__(self) -> None:
        self.text = ""  # what is unread, after one character of context
        self.index = 0
        self.ended = False
        self.size = 0
        self._everything = io.StringIO(newline="")

    def append(self, chunk: str) -> None:
        passed = max(self.index - 1, 0)
        self.text = self.text[passed:] + chunk
        self.index -= passed
        self._everything.seek(self.size)
        self.size += self._everything.write(chunk)

    @property
    def position(self) -> int:
        return self.size - len(self.text) + self.index

    @property
    def exhausted(self) -> bool:
        return self.ended and self.index == len(self.text)

    def begin_line(self) -> None:
        """Let patterns take this place for the start of a line."""
        self.text, self.index = "\n" + self.text[self.index :], 1

    def between(self, start: int, end: int) -> str:
        self._everything.seek(start)
        return self._everything.read(max(end - start, 0))

    def peek(self, pattern: Pattern) -> Reading[re.Match[str] | None]:
        """The match that begins here, if any."""
        while (
            not self.ended
            and len(self.text) - self.index <= LOOKAHEAD
            and pattern.unfinished.match(self.text, self.index, partial=True)
        ):
            yield
        return pattern.whole.match(self.text, self.index)

    def take(self, pattern: Pattern) -> Reading[re.Match[str] | None]:
        if match := (yield from self.peek(pattern)):
            self.index = match.end()
        return match

    def until(self, pattern: Pattern, sink: Sink = ignore) -> Reading[re.Match[str] | None]:
        """Pass text to `sink` as it arrives, and stop in front of the next match or at the end."""
        while True:
            match = pattern.whole.search(self.text, self.index)
            stop = match.start() if match else len(self.text)
            window = max(self.index, len(self.text) - LOOKAHEAD)
            if not self.ended and stop >= window:
                open_match = pattern.unfinished.search(self.text, window, partial=True)
                if open_match and open_match.start() <= stop:
                    match, stop = None, open_match.start()
            passed, self.index = self.text[self.index : stop], stop
            if passed:
                sink(passed)
            if match or self.ended:
                return match
            yield

    def through(self, pattern: Pattern, sink: Sink = ignore) -> Reading[re.Match[str] | None]:
        """`until`, and then past the match."""
        if match := (yield from self.until(pattern, sink)):
            self.index = match.end()
        return match

    def next_character(self) -> Reading[str]:
        """Skip white space. The character is not consumed, and is "" at the end."""
        if (character := self.text[self.index : self.index + 1]).strip():
            return character
        match = yield from self.until(_NOT_SPACE)
        return match[0] if match else ""
