"""What a text format is, and the shapes that many of them share."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from mainspring.prompted.arguments import typed
from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.loose_json import LooseJson
from mainspring.prompted.scan import Malformed, NotACall, Scan

Reader = Callable[[Scan, re.Match[str]], Reading[None] | None]

NAME = r"[\w.-]{1,128}"
SPACE = r"\s{0,80}"
INDENT = r"^[ \t]{0,12}"

_OPENING_FENCE = Pattern(r"```\w{0,20}")
_CLOSING_FENCE = Pattern(SPACE + "```")
_NO_ARGUMENTS = Pattern(r"<[|｜](?:call|tool[▁_ ]call[▁_ ]end)[|｜]>")
_ANY_TAG = re.compile(r"<(/?)([^<>\s]{1,128})>?")
_NAME_IN_A_TAG = re.compile(rf"""[<>="]\s?({NAME})(?=\s?[<>="])""")
_NO_MORE_WORDS = re.compile(r"[\s,;]*(?:<|\Z)")
_WORDS_GO_ON = Pattern(r" {1,2}[^\s{\[<`]|[,.，。、)）\u4e00-\u9fff]")


class TextFormat:
    """Where `opening` matches, `read` takes over from the end of the match.

    `opening` is a regular expression with numbered groups only. `read` reports to the `Scan`, or
    raises `NotACall` or `Malformed`. If it needs more text, it is a generator.
    """

    def __init__(self, opening: str, read: Reader) -> None:
        self.opening = Pattern(opening)
        self.read = read


def named_json(opening: str) -> TextFormat:
    """A header whose first group is the tool's name, and then its arguments as JSON."""
    return TextFormat(opening, lambda scan, header: read_json_arguments(scan, header[1]))


def opener(token: str) -> TextFormat:
    """A tag or label that promises a call."""

    def read(scan: Scan, _: re.Match[str]) -> Reading[None]:
        yield from _refuse_mention(scan)
        scan.promise_call()

    return TextFormat(token, read)


def closer(token: str, *, common: bool = False) -> TextFormat:
    """A tag that follows a call. Without one before it, something was not understood.

    A `common` tag is one that ordinary text can hold too.
    """

    def read(scan: Scan, _: re.Match[str]) -> Reading[None]:
        if not scan.calls:
            yield from _refuse_mention(scan, common=common)
            raise Malformed("its opening is missing or damaged")

    return TextFormat(token, read)


def stray(token: str, *, common: bool = False) -> TextFormat:
    """A tag that belongs inside a call. Outside, a value may have ended too soon."""

    def read(scan: Scan, tag: re.Match[str]) -> Reading[None]:
        if not scan.calls:
            yield from _refuse_mention(scan, common=common)
        scan.retract(f"{tag[0]} is out of place")
        raise Malformed(f"{tag[0]} is out of place")

    return TextFormat(token, read)


def read_json_arguments(scan: Scan, name: str) -> Reading[None]:
    scan.name = name
    character = yield from scan.next_character()
    fenced = character == "`" and (yield from scan.take(_OPENING_FENCE))
    empty = character == "<" and (yield from scan.peek(_NO_ARGUMENTS))
    scan.call(name, {} if empty else (yield from LooseJson(scan).value()))
    if fenced:
        yield from scan.take(_CLOSING_FENCE)


class TaggedArguments:
    """Arguments whose values stand unquoted between tags."""

    def __init__(self, scan: Scan, name: str, key: Pattern, tag: re.Pattern[str]) -> None:
        """`key` opens an argument. `tag` matches the tags around one, however they are misspelt."""
        scan.name = name
        self._scan, self._name, self._key, self._tag = scan, name, key, tag
        self.values: dict[str, Any] = {}
        self.typed = partial(typed, schema=scan.schema(name))

    def read_text(self, end: Pattern) -> Reading[str]:
        pieces: list[str] = []
        if not (yield from self._scan.through(end, pieces.append)):
            raise Malformed("it stops inside a value")
        return "".join(pieces)

    def add(self, key: str, value: Any) -> None:
        if key in self.values:
            raise Malformed(f"'{key}' is given twice")
        self.values[key] = value

    def close(self, end: Pattern) -> Reading[None]:
        """The closing tag may be missing, but nothing else may stand in its place."""
        if not self.values and self._scan.takes_arguments(self._name):
            yield from refuse_end(self._scan)
        if not (yield from self._scan.take(end)):
            raise Malformed("there is text where an argument or the closing tag should be")
        for key, value in self.values.items():
            if isinstance(value, str) and self._may_have_overrun(key, value):
                raise Malformed(f"the tags after '{key}' are damaged")
        self._scan.call(self._name, self.values)

    def _may_have_overrun(self, key: str, value: str) -> bool:
        """A value can quote tags. But it may also have swallowed its end, and the next argument."""
        if not (first := _ANY_TAG.search(value)):
            return False
        own, is_unopened = list(self._tag.finditer(value)), bool(first[1])
        could_close_it = first[2] == key or self._tag.match(first[0])
        if is_unopened and could_close_it and _NO_MORE_WORDS.match(value, first.end()):
            return True
        if self._name not in self._scan.tools or not (own or is_unopened):
            return bool(own)
        unsent = self._scan.schema(self._name).get("properties", {}).keys() - self.values.keys()
        if unsent & {*_NAME_IN_A_TAG.findall(value, first.start())}:
            return True
        took_its_end = own and not own[-1][0].startswith("</")
        return bool(unsent and took_its_end and self._key.whole.search(value))


def refuse_end(scan: Scan) -> Reading[None]:
    """A reply that stops where the arguments should begin has not said that there are none."""
    if not (yield from scan.next_character()):
        raise Malformed("it stops before its arguments")


def _refuse_mention(scan: Scan, *, common: bool = False) -> Reading[None]:
    """A tag in the middle of a sentence is being talked about."""
    if scan.marked:
        return
    if common and (scan.in_illustration or not scan.expects.taught):
        raise NotACall
    in_a_sentence = (scan.after_prose and scan.mid_line) or not (scan.expects.taught or scan.calls)
    if in_a_sentence and (yield from scan.peek(_WORDS_GO_ON)):
        raise NotACall
