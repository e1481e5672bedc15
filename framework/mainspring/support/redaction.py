"""Keeping secrets out of everything that is shown, logged or sent."""

import re
import traceback
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

from ahocorasick_rs import AhoCorasick, Implementation

from mainspring.messages.errors import MainspringError
from mainspring.messages.turn import Schema
from mainspring.support.credentials import embedded_secrets, may_name_a_secret
from mainspring.support.secret_fields import has_secret_fields, with_secrets_replaced
from mainspring.support.text import to_json, well_formed

Error = TypeVar("Error", bound=MainspringError)

MASK = "***"
MASK_FOR_MODEL = "[***]"  # unlike any ordinary text, so a write that copies it can be refused

MIN_SECRET_LENGTH = 3
DISTINCTIVE_LENGTH = 8
CONTEXT_CHARS = 80
MAX_AMOUNT_DIGITS = 11


_WORD_OR_NUMBER = re.compile(r"[^\W\d_]{1,15}|[\d.,:/-]{1,20}")
_LIKE_A_NAME = re.compile(
    r"(?=.{,14}\Z)[a-z]+(?:[_-][a-z]+){,2}\d{,4}"
)  # such as app_user or test1234
_WITHIN_A_WORD = re.compile(r"[A-Za-z]{2}|[0-9]{2}")  # Chinese has no spaces to end a word
_NAME_GOES_ON = re.compile(r"[-_.]?[A-Za-z0-9]")
_BEFORE_A_PASSWORD = re.compile(r"(?:://[^/\s:@]*:|\s-p)\Z")  # in a URL, or for mysql
_LABEL = re.compile(r"""(?<![\w-])([\w-]+?)(?: is)?[\\"']*\s*(?:=>|[=:>\s])\s*[\\"']*\Z""")


class _Where(IntEnum):
    """Where a secret's text is taken for the secret."""

    AS_CREDENTIAL = 1  # in a URL's password, or after a name such as `password`
    AS_NAME = 2  # or alone, but not as a part of a name such as postgres16-alpine
    AS_WORD = 3  # but not inside a longer word or number
    ANYWHERE = 4


class Redactor:
    """Masks known secret values in text, and the fields that a schema marks as secret.

    A configured secret that could be an ordinary word or number, such as `postgres`, is masked
    only where it stands as the credential.
    """

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._known: dict[str, _Where] = {}
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        """Add configured secrets."""
        for secret in secrets:
            if len(secret) < DISTINCTIVE_LENGTH or _WORD_OR_NUMBER.fullmatch(secret):
                self._add(secret, _Where.AS_CREDENTIAL)
            else:
                self._add(
                    secret, _Where.AS_NAME if _LIKE_A_NAME.fullmatch(secret) else _Where.ANYWHERE
                )

    def learn_in_use(self, secrets: Iterable[str]) -> list[str]:
        """Add secrets that the text at hand is likely to repeat. Returns those that are new."""
        return [
            secret
            for secret in secrets
            if self._add(
                secret, _Where.AS_WORD if len(secret) < DISTINCTIVE_LENGTH else _Where.ANYWHERE
            )
        ]

    def including(self, secrets: Iterable[str]) -> "Redactor":
        """A copy that has also learnt these secrets in use."""
        wider = Redactor()
        wider._known = self._known.copy()
        if not wider.learn_in_use(secrets) and self._known:
            wider._index = self._index
        return wider

    def text(self, text: str, *, after: str = "", mask: str = MASK) -> str:
        """`after` is what stands in front of the text, which can show it to be a credential."""
        if not self._known:
            return text
        pieces, shown_to = [], 0
        for start, end in sorted(self._find(after[-CONTEXT_CHARS:], text)):
            if start >= shown_to:
                pieces += [text[shown_to:start], mask]
            shown_to = max(shown_to, end)
        return "".join([*pieces, text[shown_to:]]) if pieces else text

    def may_be_in(self, encoded: str) -> bool:
        """False if JSON text surely holds none of the secrets."""
        return any(to_json(spelling)[1:-1] in encoded for spelling in self._known)

    def undecided(self, text: str) -> int:
        """How many characters at the end of streamed text could be the start of a secret."""
        if not self._known:
            return 0
        spellings = self._index.spellings
        for size in range(min(len(text), self._index.longest), 0, -1):
            following = bisect_left(spellings, f"{text[-size:]}\0")
            if following < len(spellings) and spellings[following].startswith(text[-size:]):
                return size
        return 0

    def data(self, value: Any, schema: Schema | None = None) -> Any:
        """A masked copy of JSON-like data.

        Where the schema has secret fields, so is whatever does not fit it: a misplaced password.
        """
        if schema is not None and has_secret_fields(schema):
            value = with_secrets_replaced(value, schema, lambda _: MASK)
        return self._data(value, "")

    def traceback(self, error: BaseException) -> str:
        """The error as Python prints it, less known secrets and any credentials in URLs."""
        printed = "".join(traceback.format_exception(error))
        unknown = (printed[start:end] for start, end in embedded_secrets(printed))
        return self.including(unknown).text(printed)

    def error(self, error: Error) -> Error:
        """The error, with its message masked in place: an application can raise ours too."""
        if (masked := self.text(str(error))) != str(error):
            error.args, error.__cause__, error.__suppress_context__ = (masked,), None, True
        return error

    def exception(self, error: Exception) -> Exception:
        """`error` or, if printing it would show a secret, a stand-in with its masked traceback."""
        printed = "".join(traceback.format_exception(error))
        if (masked := self.text(printed)) == printed:
            return error
        stand_in = MainspringError(
            self.text("".join(traceback.format_exception_only(error)).strip())
        )
        stand_in.add_note(masked)
        return stand_in

    def _data(self, value: Any, name: str) -> Any:
        if isinstance(value, str):
            return self.text(value, after=f"{name}=")
        if isinstance(value, dict):
            return {self.text(str(key)): self._data(item, key) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._data(item, name) for item in value]
        return MASK if type(value) is int and self._is_secret_number(str(value), name) else value

    def _is_secret_number(self, digits: str, name: str) -> bool:
        """A short one may equal a secret by chance, and be the amount that someone must approve."""
        if digits not in self._known:
            return False
        is_distinctive = len(digits) > MAX_AMOUNT_DIGITS and self._known[digits] is _Where.ANYWHERE
        return is_distinctive or _is_credential(f"{name}=", "")

    def _add(self, secret: str, where: _Where) -> bool:
        if len(secret := well_formed(secret)) < MIN_SECRET_LENGTH:
            return False
        if self._known.get(secret, 0) >= where:
            return False
        escaped = (to_json(secret)[1:-1], repr(secret)[1:-1])
        for spelling in (secret, *escaped, quote(secret, safe=""), quote_plus(secret)):
            self._known[spelling] = max(where, self._known.get(spelling, where))
        vars(self).pop("_index", None)
        return True

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self._known)

    def _find(self, context: str, text: str) -> Iterator[tuple[int, int]]:
        index = self._index
        for number, start, end in index.matches(well_formed(text)):
            where, found = self._known[index.spellings[number]], text[start:end]
            before = (context + text[max(start - CONTEXT_CHARS, 0) : start])[-CONTEXT_CHARS:]
            if where is _Where.ANYWHERE or _stands_out(before, found, text[end : end + 2], where):
                yield start, end


class _Index:
    """Finds any number of secrets in one pass."""

    def __init__(self, spellings: Iterable[str]) -> None:
        self.spellings = sorted(spellings)
        self.longest = max(map(len, self.spellings))
        self._automaton = AhoCorasick(self.spellings, implementation=Implementation.ContiguousNFA)

    def matches(self, text: str) -> list[tuple[int, int, int]]:
        return self._automaton.find_matches_as_indexes(text, overlapping=True)


def _stands_out(before: str, found: str, following: str, where: _Where) -> bool:
    preceding = re.sub(r"(?:\\[nrt]|%[0-9A-F]{2})\Z", " ", before)[::-1]
    if where is _Where.AS_WORD:
        pairs = (preceding[:1] + found[0], found[-1] + following[:1])
        return not any(map(_WITHIN_A_WORD.fullmatch, pairs))
    is_alone = not (_NAME_GOES_ON.match(preceding) or _NAME_GOES_ON.match(following))
    return (where is _Where.AS_NAME and is_alone) or _is_credential(before, following)


def _is_credential(before: str, following: str) -> bool:
    if re.match(r"[\w-]", following):
        return False
    if label := _LABEL.search(before):
        name, in_query = label[1].lower(), before[: label.start()].endswith(("?", "&"))
        if (name == "key" and in_query) or may_name_a_secret(label[1]):
            return True
    return bool(_BEFORE_A_PASSWORD.search(before))


def whereabouts(error: BaseException) -> str:
    """An exception's type and stack without its text, which may hold a secret unknown to us."""
    frames = traceback.extract_tb(error.__traceback__)[-5:]
    stack = " < ".join(f"{f.filename}:{f.lineno} in {f.name}" for f in reversed(frames))
    return f"{type(error).__name__} at {stack}"
