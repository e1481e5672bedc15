"""Values as JSON text that any database takes, and that reads back exactly.

The framework's own encoder will not do here: it refuses half of a surrogate pair and turns NaN
into a string, and a store must give back whatever it was given.
"""

import json
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter
from pydantic_core import PydanticSerializationError, SchemaSerializer, to_jsonable_python

T = TypeVar("T")

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=to_jsonable_python)


def storable(value: Any) -> str:
    """JSON in which NUL and lone surrogates are escapes, and Chinese is readable."""
    text = _ENCODER.encode(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


class Codec(Generic[T]):
    """Turns values of one type, such as `Message`, into text for a column and back."""

    def __init__(self, kind: type[T]) -> None:
        self._adapter = TypeAdapter(kind)
        self._serializer = SchemaSerializer(
            self._adapter.core_schema, {"ser_json_inf_nan": "constants"}
        )

    def encode(self, value: T) -> str:
        try:
            return self._serializer.to_json(value, warnings=False).decode()
        except PydanticSerializationError:  # half of a surrogate pair
            return storable(self._adapter.dump_python(value, warnings=False))

    def decode(self, text: str) -> T:
        return self._adapter.validate_python(json.loads(text))
