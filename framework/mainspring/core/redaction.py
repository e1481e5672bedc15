"""Keeping secrets out of everything that is shown, logged or sent."""

import copy
import traceback
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from mainspring.core.schema import Schema, alternatives, children
from mainspring.core.text import to_json

MASK = "***"

# Shorter values are stand-ins such as "none", and masking those would mangle ordinary text.
MIN_SECRET_LENGTH = 8


class Redactor:
    """Masks known secret values in text, and the fields that a schema marks as secret."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings = _spellings(s for s in secrets if len(s) >= MIN_SECRET_LENGTH)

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
        """A masked copy of JSON-like data."""
        root = schema or {}
        return self._masked(value, alternatives(schema, root), root)

    def traceback(self, error: BaseException) -> str:
        return self.text("".join(traceback.format_exception(error)))

    def including(self, value: Any, schema: Schema) -> "Redactor":
        """A redactor that also knows the values in the secret fields of `value`."""
        wider = copy.copy(self)
        found = _spellings(_secrets_in(value, alternatives(schema, schema), schema))
        wider._spellings = [*found, *self._spellings]
        return wider

    def _masked(self, value: Any, schemas: list[Schema], root: Schema) -> Any:
        if _is_secret(schemas):
            return MASK
        if isinstance(value, dict):
            return {
                self.text(str(key)): self._masked(item, children(schemas, key, root), root)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._masked(v, children(schemas, i, root), root) for i, v in enumerate(value)]
        return self.text(value) if isinstance(value, str) else value


def whereabouts(error: BaseException) -> str:
    """An exception's type and stack without its text, which may hold a secret unknown to us."""
    frames = traceback.extract_tb(error.__traceback__)[-5:]
    stack = " < ".join(f"{f.filename}:{f.lineno} in {f.name}" for f in reversed(frames))
    return f"{type(error).__name__} at {stack}"


def has_secret_fields(schema: Schema) -> bool:
    encoded = to_json(schema)
    return '"writeOnly":true' in encoded or '"format":"password"' in encoded


def _is_secret(schemas: list[Schema]) -> bool:
    """pydantic's `SecretStr` sets both marks."""
    return any(s.get("writeOnly") is True or s.get("format") == "password" for s in schemas)


def _secrets_in(
    value: Any, schemas: list[Schema], root: Schema, secret: bool = False
) -> Iterator[str]:
    secret = secret or _is_secret(schemas)
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _secrets_in(item, children(schemas, key, root), root, secret)
    elif secret and value not in (None, ""):
        yield str(value)


def _spellings(secrets: Iterable[str]) -> list[str]:
    """Each secret as it stands in plain text, JSON, a repr and a URL, the longest first."""
    forms = {
        form for s in secrets for form in (s, to_json(s)[1:-1], repr(s)[1:-1], quote(s, safe=""))
    }
    return sorted(forms, key=len, reverse=True)
