"""A function's parameters as a JSON Schema, and arguments as the types that it declares."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any, get_args, get_origin

import docstring_parser
from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, create_model
from pydantic.fields import FieldInfo

from mainspring._internal.hints import typed_parameters, without_none
from mainspring._internal.type_schemas import CompactSchema, for_pydantic
from mainspring.context.beans.injection import INJECTED
from mainspring.messages.errors import ConfigurationError
from mainspring.messages.runs import Principal
from mainspring.messages.turn import Schema
from mainspring.support.text import to_json
from mainspring.tools.call_context import ToolContext


class Signature:
    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self._label = f"The tool {name}"
        documented = function.func if isinstance(function, partial) else function
        docstring = docstring_parser.parse(inspect.getdoc(documented) or "")
        self.description = (docstring.description or "").strip()
        self._notes = {param.arg_name: param.description for param in docstring.params}

        fixed = function.keywords if isinstance(function, partial) else {}
        declared = typed_parameters(function, self._label)
        parameters = [p for p in declared if p.name not in fixed and not _is_provided(p)]
        self.positional = [p.name for p in parameters if p.kind is p.POSITIONAL_ONLY]
        self.injected = {p.name: p.annotation for p in parameters if _is_injected(p.annotation)}
        self.contexts = [p.name for p in parameters if _is_context(p.annotation)]
        hidden = {*self.injected, *self.contexts}
        self._shown = [p for p in parameters if p.name not in hidden]
        self.asked = {p.name: without_none(p.annotation) for p in self._shown}
        self._adapter, self.schema = self._compile(self._shown)

    def convert(self, arguments: dict[str, Any], *, exact: bool = False) -> dict[str, Any]:
        """Validated as JSON, so that strict models take dates and decimals as text."""
        options: dict[str, Any] = {"strict": True, "extra": "forbid"} if exact else {}
        values = vars(self._adapter.validate_json(to_json(arguments), **options)).values()
        # pydantic gives an `Iterable` lazily, and an approval rule would use it up.
        whole = (list(value) if isinstance(value, Iterator) else value for value in values)
        return {p.name: value for p, value in zip(self._shown, whole, strict=True)}

    def _compile(self, parameters: list[inspect.Parameter]) -> tuple[TypeAdapter[Any], Schema]:
        # Fields are numbered and aliased, since a parameter may be named `schema` or `_x`.
        fields: dict[str, Any] = {f"p{i}": self._field(p) for i, p in enumerate(parameters)}
        config = ConfigDict(allow_inf_nan=False, extra="forbid")
        try:
            adapter = TypeAdapter(create_model("Arguments", __config__=config, **fields))
            return adapter, adapter.json_schema(schema_generator=CompactSchema)
        except (PydanticUserError, TypeError) as error:
            if len(parameters) > 1:
                for parameter in parameters:
                    self._compile([parameter])
            raise self._error(
                parameters[0],
                f"has a type that a model cannot write as JSON ({str(error).split('.')[0]}). "
                "If it is a bean, declare it as Inject[...]",
            ) from None

    def _field(self, parameter: inspect.Parameter) -> Any:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise self._error(parameter, "takes any number of values. Use a list or a dict")
        if parameter.annotation is parameter.empty:
            raise self._error(parameter, "has no type. Annotate it")
        if without_none(parameter.annotation) is Principal:
            raise self._error(parameter, "would let the model say who asks. Take a ToolContext")
        hint, default = parameter.annotation, parameter.default
        notes = [mark for mark in getattr(hint, "__metadata__", ()) if isinstance(mark, str)]
        note = notes[0] if notes else self._notes.get(parameter.name)
        marks = [Field(description=note)] if note else []
        if default is not parameter.empty:
            marks.append(default if isinstance(default, FieldInfo) else Field(default))
        return Annotated[for_pydantic(hint), *marks, Field(alias=parameter.name)]

    def _error(self, parameter: inspect.Parameter, problem: str) -> ConfigurationError:
        return ConfigurationError(f"{self._label}: the parameter '{parameter.name}' {problem}.")


def _is_injected(hint: Any) -> bool:
    hint = without_none(hint)
    return get_origin(hint) is Annotated and any(m is INJECTED for m in get_args(hint)[1:])


def _is_provided(parameter: inspect.Parameter) -> bool:
    """dependency-injector's `Provide[...]`, which its `@inject` fills."""
    marks = (parameter.default, *getattr(parameter.annotation, "__metadata__", ()))
    return any(type(mark).__module__ == "dependency_injector.wiring" for mark in marks)


def _is_context(hint: Any) -> bool:
    hint = without_none(hint)
    return (get_args(hint)[0] if get_origin(hint) is Annotated else hint) is ToolContext
