"""The parts of a call's arguments that its schema marks as secret."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from mainspring.messages.turn import Schema
from mainspring.support.schema import alternatives, children, types_of
from mainspring.support.text import from_json, to_json


def has_secret_fields(schema: Schema) -> bool:
    """Whether the schema marks any field as a secret."""
    encoded = to_json(schema)
    return '"writeOnly":true' in encoded or '"format":"password"' in encoded


def with_secrets_replaced(
    value: Any, root: Schema, replacement: Callable[[Any], Any], *, misplaced: bool = True
) -> Any:
    """With `misplaced`, a value that does not fit the schema is taken for a secret too."""

    def visit(value: Any, schemas: list[Schema]) -> Any:
        if value is None:
            return None
        if _is_marked(schemas) or (misplaced and _does_not_fit(value, schemas)):
            return replacement(value)
        if isinstance(value, dict):
            return {key: visit(item, children(schemas, key, root)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [visit(item, children(schemas, i, root)) for i, item in enumerate(value)]
        return value

    return visit(value, alternatives(root, root))


def secrets_in(value: Any, schema: Schema, *, misplaced: bool = True) -> list[str]:
    """The values that stand where the schema has secret fields."""
    found: list[Any] = []
    with_secrets_replaced(value, schema, found.append, misplaced=misplaced)
    return list(_texts_in(found))


def _is_marked(schemas: list[Schema]) -> bool:
    """pydantic's `SecretStr` sets both marks."""
    return any(s.get("writeOnly") is True or s.get("format") == "password" for s in schemas)


def _does_not_fit(value: Any, schemas: list[Schema]) -> bool:
    types = types_of(schemas)
    takes_only_containers = bool(types & {"object", "array"}) and "string" not in types
    return not schemas or (isinstance(value, str) and takes_only_containers)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif type(value) in (str, int):
        yield (text := str(value))
        if text.startswith(("{", "[")):  # an object that was encoded twice
            with suppress(ValueError):
                yield from _texts_in(from_json(text))
