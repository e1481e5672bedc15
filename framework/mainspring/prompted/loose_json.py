"""JSON as models write it. What is loose is accepted; what is missing is never made up.

Accepted: single, curly and triple quotes, bare keys, trailing commas, comments, Python's literals,
raw newlines in strings, and full-width colons and commas between values.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from mainspring.prompted.cursor import Cursor, Pattern, Reading, Sink
from mainspring.support.text import MAX_NESTING, exact_float, from_json

QUOTES = {'"': '"', "'": "'", "“": "”", "”": "”", "‘": "’"}

_LITERALS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "\n": ""}
_ESCAPES |= {character: character for character in "\\/\"'“”‘’"}

_WORD = Pattern(r"[\w.+-]{1,400}")
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d*)(\.\d*)?|(\.\d+))([eE][-+]?\d+)?", re.ASCII)
_COMMENT = Pattern(r"//|#|/\*")
_LINE_END, _COMMENT_END = Pattern(r"\n"), Pattern(r"\*/")
_TRIPLE = Pattern("\"\"\"|'''")
_HEX = "[0-9a-fA-F]"
_ESCAPE = (
    rf"\\u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
    rf"|\\u{_HEX}{{4}}|\\U{_HEX}{{8}}|\\x{_HEX}{{2}}|\\[\s\S]"
)

# Given the object so far and the next key, says where that string's text should go as it arrives.
Tap = Callable[[dict[str, Any], str], Sink | None]


class BadJson(ValueError):
    """The text says what is wrong, for the model."""


class LooseJson:
    def __init__(self, cursor: Cursor, tap: Tap | None = None) -> None:
        self._cursor, self._tap = cursor, tap
        self.outer: dict[str, Any] = {}  # the latest outermost object, even if it was not finished
        self._objects = 0

    def value(self, depth: int = 0, sink: Sink | None = None) -> Reading[Any]:
        if depth >= MAX_NESTING:
            raise BadJson(f"it is nested more than {MAX_NESTING} deep")
        character = yield from self.next_token()
        if character in QUOTES:
            return (yield from self._string(character, sink))
        if character == "{":
            self._cursor.index += 1
            return (yield from self.members("}", ":：", depth + 1))
        if character in "[(":
            self._cursor.index += 1
            return (yield from self._items("]" if character == "[" else ")", depth + 1))
        return _scalar((yield from self._word()))

    def members(self, closer: str, separators: str, depth: int = 1) -> Reading[dict[str, Any]]:
        """Pairs up to `closer`: an object's members, or a call's keyword arguments."""
        members: dict[str, Any] = {}
        if not self._objects:
            self.outer = members
        self._objects += 1
        while (character := (yield from self.next_token())) != closer:
            key = yield from (self._string(character) if character in QUOTES else self._word())
            if key in members:
                raise BadJson(f"the key '{key[:80]}' is given twice")
            if (yield from self.next_token()) not in separators:
                raise BadJson(f"'{separators[0]}' is missing after '{key[:80]}'")
            self._cursor.index += 1
            sink = self._tap(members, key) if self._tap and depth == 1 else None
            members[key] = None
            members[key] = yield from self.value(depth, sink)
            yield from self.comma_or(closer)
        self._cursor.index += 1
        self._objects -= 1
        return members

    def next_token(self) -> Reading[str]:
        """The next character that is not space or comment, not consumed."""
        cursor = self._cursor
        while (character := (yield from cursor.next_character())) in ("/", "#"):
            if not (comment := (yield from cursor.take(_COMMENT))):
                break
            yield from cursor.through(_COMMENT_END if comment[0] == "/*" else _LINE_END)
        if not character:
            raise BadJson("it stops before it is complete")
        return character

    def comma_or(self, closer: str) -> Reading[None]:
        character = yield from self.next_token()
        if character in ",，":
            self._cursor.index += 1
        elif character != closer:
            raise BadJson(f"',' or '{closer}' is missing, or a quote in a string is not escaped")

    def _items(self, closer: str, depth: int) -> Reading[list[Any]]:
        items = []
        while (yield from self.next_token()) != closer:
            items.append((yield from self.value(depth)))
            yield from self.comma_or(closer)
        self._cursor.index += 1
        return items

    def _word(self) -> Reading[str]:
        if not (word := (yield from self._cursor.take(_WORD))):
            raise BadJson("a key or value is missing")
        return word[0]

    def _string(self, quote: str, sink: Sink | None = None) -> Reading[str]:
        cursor, pieces = self._cursor, list[str]()

        def add(piece: str) -> None:
            pieces.append(piece)
            if sink:
                sink(piece)

        if triple := (yield from cursor.take(_TRIPLE)):
            closer = triple[0]
        else:
            closer = QUOTES[quote]
            cursor.index += 1
        while stop := (yield from cursor.through(_string_stop(closer), add)):
            if stop[0] == closer:
                return "".join(pieces)
            add(_unescaped(stop[0]))
        raise BadJson("it stops inside a string")


def parse_loose(text: str) -> Any:
    """The value that is the whole of `text`."""
    try:
        return from_json(text)
    except ValueError:
        pass
    cursor = Cursor()
    cursor.append(text)
    cursor.ended = True
    try:
        next(LooseJson(cursor).value())
    except StopIteration as done:
        if not text[cursor.position :].strip():
            return done.value
    raise BadJson("text follows the value")


@cache
def _string_stop(closer: str) -> Pattern:
    return Pattern(f"{closer}|{_ESCAPE}")


def _unescaped(escape: str) -> str:
    if len(escape) == 2:
        return _ESCAPES.get(escape[1], escape)  # as in a regular expression or a Windows path
    try:
        return (
            escape.encode()
            .decode("unicode_escape")
            .encode("utf-16", "surrogatepass")
            .decode("utf-16")
        )
    except UnicodeError:
        raise BadJson(f"{escape} is not a character") from None


def _scalar(word: str) -> Any:
    if word in _LITERALS:
        return _LITERALS[word]
    number = _NUMBER.fullmatch(word)
    if number and not any(number.groups()):
        return int(word)
    if number:
        try:
            return exact_float(word)
        except ValueError as error:
            raise BadJson(str(error)) from None
    raise BadJson(f"{word[:80]} is not a value; strings need quotes")
