"""A function or a method as a tool."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from mainspring.messages.errors import ConfigurationError
from mainspring.support.validation import InvalidArguments, explain
from mainspring.tools.call_context import ToolContext
from mainspring.tools.managed import ManagedTool
from mainspring.tools.options import ToolOptions
from mainspring.tools.signature import Signature

_INSTANCE = "its instance"  # which no parameter can be named


class FunctionTool(ManagedTool):
    """A function or a method, with the schema that its signature gives."""

    def __init__(self, function: Callable[..., Any], options: ToolOptions) -> None:
        named = getattr(function, "func", function)
        name = options.name or getattr(named, "__name__", type(named).__name__)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise ConfigurationError(f"The tool {name} yields. Return its whole result.")
        self._signature = signature = Signature(function, name)
        described = ToolOptions(name, signature.description).overridden_by(options)
        super().__init__(function, described, signature.schema, function)
        self.injected, self.asked = signature.injected, signature.asked

    def use_a_new_instance_for_each_call(self) -> None:
        """For a method of a call-scoped class."""
        self.injected = {**self.injected, _INSTANCE: type(self.source.__self__)}

    def invoke(self, values: dict[str, Any], context: ToolContext, beans: dict[str, Any]) -> Any:
        keywords = {**values, **beans, **dict.fromkeys(self._signature.contexts, context)}
        positional = [keywords.pop(name) for name in self._signature.positional]
        if _INSTANCE in keywords:
            return self.source.__func__(keywords.pop(_INSTANCE), *positional, **keywords)
        return self.source(*positional, **keywords)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        with suppress(ValidationError):
            return self._signature.convert(arguments, exact=True)
        # pydantic's lax mode alone would guess too much, such as 1 for `true`.
        try:
            return self._signature.convert(self._check.checked(arguments))
        except ValidationError as invalid:
            raise InvalidArguments(explain(invalid)) from None
