"""Keeping secrets out of everything that is shown, logged or sent."""

import copy
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from mainspring.core.errors import MainspringError
from mainspring.core.schema import Schema, alternatives, children, types_of
from mainspring.core.text import from_json, to_json

MASK = "***"

# Shorter values are stand-ins such as "none", and masking those would mangle ordinary text.
MIN_SECRET_LENGTH = 8
MIN_ARGUMENT_LENGTH = 3  # of a secret argument, which is masked only in its own call


class Redactor:
    """Masks known secret values in text, and the fields that a schema marks as secret."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: list[str] = []
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        added = _spellings(s for s in secrets if len(s) >= MIN_SECRET_LENGTH)
        self._spellings = sorted({*self._spellings, *added}, key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._spellings:
            text = text.replace(secret, MASK)
        return text

    def undecided(self, text: str) -> int:
        """How many characters at the end of streamed text could be the start of a secret."""
        starts = (
            s[:size] for s in self._spellings for size in range(1, min(len(s), len(text) + 1))
        )
        return max((len(start) for start in starts if text.endswith(start)), default=0)

    def data(self, value: Any, schema: Schema | None = None) -> Any:
        """A masked copy of JSON-like data.

        Where the schema has secret fields, so is whatever does not fit it: a misplaced password.
        """
        if schema is None or not has_secret_fields(schema):
            return _mapped(value, None, {}, self.text, str)
        return _mapped(value, alternatives(schema, schema), schema, self.text, lambda _: MASK)

    def traceback(self, error: BaseException) -> str:
        return self.text("".join(traceback.format_exception(error)))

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

    def including(self, value: Any, schema: Schema) -> "Redactor":
        """A redactor that also knows the values in the secret fields of `value`."""
        wider = copy.copy(self)
        found: list[Any] = []
        _mapped(value, alternatives(schema, schema), schema, str, found.append)
        wider._spellings = [*_spellings(_texts_in(found)), *self._spellings]
        return wider


def whereabouts(error: BaseException) -> str:
    """An exception's type and stack without its text, which may hold a secret unknown to us."""
    frames = traceback.extract_tb(error.__traceback__)[-5:]
    stack = " < ".join(f"{f.filename}:{f.lineno} in {f.name}" for f in reversed(frames))
    return f"{type(error).__name__} at {stack}"


def has_secret_fields(schema: Schema) -> bool:
    encoded = to_json(schema)
    return '"writeOnly":true' in encoded or '"format":"password"' in encoded


def _mapped(
    value: Any,
    schemas: list[Schema] | None,
    root: Schema,
    plain: Callable[[str], str],
    secret: Callable[[Any], Any],
) -> Any:
    if schemas is not None and _is_secret(value, schemas):
        return secret(value)

    def child(key: Any, item: Any) -> Any:
        return _mapped(item, schemas and children(schemas, key, root), root, plain, secret)

    if isinstance(value, dict):
        return {plain(str(key)): child(key, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [child(index, item) for index, item in enumerate(value)]
    return plain(value) if isinstance(value, str) else value


def _is_secret(value: Any, schemas: list[Schema]) -> bool:
    """pydantic's `SecretStr` sets both marks."""
    if any(s.get("writeOnly") is True or s.get("format") == "password" for s in schemas):
        return True
    nested = types_of(schemas) & {"object", "array"} and "string" not in types_of(schemas)
    return not schemas or (isinstance(value, str) and bool(nested))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif type(value) in (str, int) and len(text := str(value)) >= MIN_ARGUMENT_LENGTH:
        yield text
        if text.startswith(("{", "[")):  # an object that was encoded twice
            with suppress(ValueError):
                yield from _texts_in(from_json(text))


def _spellings(secrets: Iterable[str]) -> list[str]:
    """Each secret as it stands in plain text, JSON, a repr and a URL, the longest first."""
    forms = {
        form for s in secrets for form in (s, to_json(s)[1:-1], repr(s)[1:-1], quote(s, safe=""))
    }
    return sorted(forms, key=len, reverse=True)
