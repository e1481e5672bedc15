"""JSON Schemas from Python types, as short as a model can use."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import PydanticUserError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

T = TypeVar("T")


class CompactSchema(GenerateJsonSchema):
    """No titles, which cost tokens, and no stray keys, which would be dropped in silence."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        # The pattern is long, some servers reject it, and pydantic checks the value anyway.
        generated = super().decimal_schema(schema)
        for member in generated.get("anyOf", ()):
            member.pop("pattern", None)
        return generated

    def generate(self, schema: Any, mode: Any = "validation") -> JsonSchemaValue:
        generated = super().generate(schema, mode)
        for definition in (generated, *generated.get("$defs", {}).values()):
            definition.pop("title", None)
            if "properties" in definition:
                definition.setdefault("additionalProperties", False)
        return generated

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value


def with_any_typed_dict(build: Callable[[], T]) -> T:
    """On Python 3.11 pydantic refuses `typing.TypedDict`, which lacks only generic bases there."""
    try:
        return build()
    except PydanticUserError as error:
        if error.code != "typed-dict-version":
            raise
    from unittest.mock import patch

    with patch("pydantic._internal._generate_schema._SUPPORTS_TYPEDDICT", True):
        return build()
