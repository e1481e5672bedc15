"""JSON Schemas from Python types, as short as a model can use."""

import copy
import dataclasses
import operator
import sys
import types
import typing
from typing import Annotated, Any, NotRequired, Required, cast, get_args, get_origin

from pydantic import AfterValidator
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from typing_extensions import TypedDict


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


def for_pydantic(hint: Any, enclosing: tuple[Any, ...] = ()) -> Any:
    """On Python 3.11 pydantic takes only `typing_extensions.TypedDict`, so others are restated."""
    if sys.version_info >= (3, 12) or hint in enclosing:
        return hint
    if typing.is_typeddict(hint):
        fields = {
            name: _key(for_pydantic(kind, (*enclosing, hint)), name in hint.__required_keys__)
            for name, kind in typing.get_type_hints(hint, include_extras=True).items()
        }
        restated = cast(Any, TypedDict)(hint.__name__, fields)
        restated.__doc__ = hint.__doc__
        return restated
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return _dataclass_for_pydantic(hint, (*enclosing, hint))
    given, origin = get_args(hint), get_origin(hint)
    arguments = tuple(for_pydantic(argument, enclosing) for argument in given)
    if all(map(operator.is_, arguments, given)):
        return hint
    generic: Any = typing.Union if origin is types.UnionType else origin
    return generic[arguments if len(arguments) > 1 else arguments[0]]


def _dataclass_for_pydantic(kind: type, enclosing: tuple[Any, ...]) -> Any:
    try:
        hints = typing.get_type_hints(kind, include_extras=True)
    except NameError:  # pydantic has its own ways of finding the name
        return kind
    fields = [copy.copy(field) for field in dataclasses.fields(kind) if field.init]
    restated = [(f.name, for_pydantic(hints[f.name], enclosing), f) for f in fields]
    if all(new is hints[name] for name, new, _ in restated):
        return kind
    twin = dataclasses.make_dataclass(kind.__name__, restated, kw_only=True)
    return Annotated[twin, AfterValidator(lambda values: kind(**vars(values)))]


def _key(kind: Any, required: bool) -> Any:
    return kind if required or get_origin(kind) in (Required, NotRequired) else NotRequired[kind]
