"""Column types that behave alike on SQLite and PostgreSQL."""

import json

from sqlalchemy import BigInteger, Dialect, Integer, Text, TypeDecorator
from sqlalchemy.types import TypeEngine

from mainspring_starters.sql.codec import storable


class AnyText(TypeDecorator[str]):
    """Text with JSON's escapes, since PostgreSQL refuses NUL. Ordinary names are stored as is."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else storable(str(value))[1:-1]

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return json.loads(f'"{value}"') if value and "\\" in value else value


class Serial(TypeDecorator[int]):
    """A 64-bit primary key that the database numbers."""

    impl = BigInteger
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[int]:
        # SQLite numbers only INTEGER keys.
        return dialect.type_descriptor(Integer() if dialect.name == "sqlite" else BigInteger())
