"""Column types that behave alike on SQLite and PostgreSQL."""

import json

from sqlalchemy import BigInteger, Dialect, Integer, Text, TypeDecorator
from sqlalchemy.types import TypeEngine

from mainspring_starters.sql.codec import storable


def escaped(text: str | None) -> str | None:
    """As an `AnyText` column holds it."""
    if text is None or (text.isprintable() and '"' not in text and "\\" not in text):
        return text
    return storable(text)[1:-1]


def unescaped(stored: str | None) -> str | None:
    return json.loads(f'"{stored}"') if stored and "\\" in stored else stored


class AnyText(TypeDecorator[str]):
    """Text with JSON's escapes, since PostgreSQL refuses NUL. Ordinary names are stored as is."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return escaped(None if value is None else str(value))

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return unescaped(value)


class Serial(TypeDecorator[int]):
    """A 64-bit primary key that the database numbers."""

    impl = BigInteger
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[int]:
        # SQLite numbers only INTEGER keys.
        return dialect.type_descriptor(Integer() if dialect.name == "sqlite" else BigInteger())
