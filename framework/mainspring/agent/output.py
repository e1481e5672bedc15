"""`output=`: an answer of a declared type, asked for as JSON so that any model can give it."""

import re
from functools import lru_cache
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from mainspring.core.errors import InputError
from mainspring.core.schema import Schema, alternatives, types_of
from mainspring.core.text import to_json
from mainspring.tools.arguments import explain
from mainspring.tools.schemas import CompactSchema, with_any_typed_dict

_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*\r?$", re.MULTILINE)


class InvalidOutput(Exception):
    """The text tells the model what to correct."""


class OutputType:
    def __init__(self, kind: Any) -> None:
        def build() -> tuple[TypeAdapter[Any], Schema]:
            adapter = TypeAdapter(kind)
            return adapter, adapter.json_schema(schema_generator=CompactSchema)

        try:
            self._adapter, self.schema = with_any_typed_dict(build)
        except PydanticUserError as error:
            raise InputError(
                f"output={kind!r} cannot be written as JSON: {error.message}"
            ) from None
        self._may_be_text = "string" in types_of(alternatives(self.schema, self.schema))
        self.instruction = (
            "Your final answer must be one JSON value, with no other text, that matches this "
            f"JSON Schema:\n{to_json(self.schema)}"
        )

    def parse(self, answer: str) -> Any:
        parts = _FENCE.split(answer)
        text = (parts[1] if len(parts) == 3 else answer).strip()
        try:
            return self._validate(text)
        except ValidationError as invalid:
            raise InvalidOutput(explain(invalid)) from None

    def _validate(self, text: str) -> Any:
        try:
            return self._adapter.validate_json(text)
        except ValidationError:
            if not self._may_be_text or text.startswith(('"', "{", "[")):
                raise
        return self._adapter.validate_json(to_json(text))  # a label or a date, without its quotes


_cached = lru_cache(maxsize=256)(OutputType)


def output_type(kind: Any) -> OutputType | None:
    if kind is None or kind is str:
        return None
    return _cached(kind) if isinstance(kind, type) else OutputType(kind)
