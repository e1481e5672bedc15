"""A tool that is made by hand, from a JSON Schema."""

import copy
from contextlib import suppress
from typing import Any, Protocol, runtime_checkable

from mainspring.context.beans.registry import by_declaration
from mainspring.messages.errors import ConfigurationError
from mainspring.messages.turn import Schema
from mainspring.support.schema import with_defaults
from mainspring.support.text import to_json
from mainspring.support.validation import InvalidArguments, SchemaCheck
from mainspring.tools.call_context import ToolContext
from mainspring.tools.managed import ManagedTool
from mainspring.tools.options import ToolOptions
from mainspring.tools.values import Validated


@by_declaration
@runtime_checkable
class Tool(Protocol):
    """A hand-made tool. It may also have the attributes of `ToolOptions`, and two methods.

    `preview(arguments)` gives text for whoever approves a call. `async ready()` is awaited before
    a call starts. Either can raise `ToolError`, and then the tool does not run.
    """

    name: str
    description: str
    parameters: Schema

    def execute(self, arguments: dict[str, Any], context: ToolContext) -> Any:
        """Sync or async."""


class HandMadeTool(ManagedTool):
    def __init__(self, tool: Tool, options: ToolOptions) -> None:
        parameters = {"type": "object", "properties": {}, **tool.parameters}
        super().__init__(
            tool, ToolOptions.of(tool).overridden_by(options), parameters, tool.execute
        )
        try:
            self._check = SchemaCheck(parameters)
            self._has_defaults = '"default":' in to_json(parameters)
        except ValueError as error:
            problem = str(error).partition("\n")[0]
            raise ConfigurationError(
                f"The tool {self.name}: `parameters` is not a usable JSON Schema: {problem}"
            ) from None

    def invoke(self, values: dict[str, Any], context: ToolContext, beans: dict[str, Any]) -> Any:
        return self.source.execute(values, context)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return copy.deepcopy(self._check.checked(arguments))

    def check(self, arguments: dict[str, Any]) -> Validated:
        """It applies its schema's defaults itself, unless an approval has to bind it to them."""
        if not self._has_defaults:
            return super().check(arguments)
        validated = Validated(arguments, self._completed)
        if not self.options.approval:
            validated.values = self.validate(arguments)
        return validated

    def _completed(self, arguments: dict[str, Any]) -> dict[str, Any]:
        given = self.validate(arguments)
        with suppress(InvalidArguments):  # nothing obliges a default to fit its own schema
            return self.validate(with_defaults(given, self.spec.parameters))
        return given
