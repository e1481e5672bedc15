"""`output=`: an answer of a declared type, asked for as JSON so that any model can give it."""

import re
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from mainspring._internal.type_schemas import CompactSchema, for_pydantic
from mainspring.messages.errors import InputError
from mainspring.messages.turn import Schema
from mainspring.support.schema import alternatives, types_of
from mainspring.support.text import from_json, to_json
from mainspring.support.validation import InvalidArguments, SchemaCheck, explain

_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*\r?$", re.MULTILINE)


class InvalidOutput(Exception):
    """The text tells the model what to correct."""


class OutputType:
    """Without an adapter, as when another process resumes a run, the output is plain data."""

    def __init__(self, schema: Schema, adapter: TypeAdapter[Any] | None = None) -> None:
        self.schema, self._adapter = schema, adapter
        self._may_be_text = "string" in types_of(alternatives(schema, schema))
        self.instruction = (
            "Your final answer must be one JSON value, with no other text, that matches this "
            f"JSON Schema:\n{to_json(schema)}"
        )

    def parse(self, answer: str) -> Any:
        parts = _FENCE.split(answer)
        try:
            return self._typed(self._data((parts[1] if len(parts) == 3 else answer).strip()))
        except ValidationError as invalid:
            raise InvalidOutput(explain(invalid)) from None
        except (InvalidArguments, ValueError) as invalid:
            raise InvalidOutput(str(invalid)) from None
        except Exception as error:  # a validator that trips over what the model wrote
            raise InvalidOutput(f"checking it raised {type(error).__name__}") from None

    def _data(self, text: str) -> Any:
        if self._may_be_text and not text.startswith(('"', "{", "[")) and text != "null":
            with suppress(InvalidArguments):
                return self._check.checked(text)  # a label or a date, without its quotes
        try:
            return from_json(text)
        except ValueError as error:
            raise ValueError(f"it is not JSON ({error})") from None

    def _typed(self, data: Any) -> Any:
        if self._adapter is None:
            return self._check.checked(data)
        with suppress(ValidationError):
            return self._adapter.validate_json(to_json(data), strict=True)
        return self._adapter.validate_json(to_json(self._check.checked(data)))

    @cached_property
    def _check(self) -> SchemaCheck:
        return SchemaCheck(self.schema)


def _of_type(kind: Any) -> OutputType:
    try:
        adapter = TypeAdapter(for_pydantic(kind))
        return OutputType(adapter.json_schema(schema_generator=CompactSchema), adapter)
    except PydanticUserError as error:
        raise InputError(f"output={kind!r} cannot be written as JSON: {error.message}") from None


_of_class = lru_cache(maxsize=256)(_of_type)


def output_type(kind: Any, stored: Schema | None) -> OutputType | None:
    """How to ask for and read this type, or else a stored schema. None for plain text."""
    if kind is None or kind is str:
        return None if stored is None else OutputType(stored)
    return _of_class(kind) if isinstance(kind, type) else _of_type(kind)
