"""Functions and hand-made tools in the one form that the executor runs."""

import asyncio
import copy
import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from mainspring.core.chat import ToolSpec
from mainspring.core.errors import ConfigurationError
from mainspring.core.log import Log
from mainspring.core.messages import ToolCall
from mainspring.core.redaction import Redactor, whereabouts
from mainspring.core.runs import Principal
from mainspring.core.schema import Schema, with_defaults
from mainspring.core.secret_fields import has_secret_fields, secrets_in
from mainspring.core.text import to_json
from mainspring.tools.arguments import InvalidArguments, SchemaCheck, explain
from mainspring.tools.signature import Signature
from mainspring.tools.tool import Clearance, Tool, ToolContext, ToolOptions
from mainspring.tools.values import Validated

log = Log(__name__)

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # the strictest of the providers' rules


class ManagedTool(ABC):
    injected: Mapping[str, Any] = {}
    asked: Mapping[str, Any] = {}  # the types of the parameters that the model fills

    def __init__(self, source: Any, options: ToolOptions, parameters: Schema, run: Any) -> None:
        self.source = source
        self.options = options
        self.name = options.name or ""
        if not _NAME.fullmatch(self.name):
            raise ConfigurationError(
                f"'{self.name}' cannot be a tool's name: use up to 64 ASCII letters, digits, "
                "_ or -. Set one with @tool(name=...)."
            )
        self.read_only = bool(options.read_only)
        self.spec = ToolSpec(self.name, options.description or "", parameters, self.read_only)
        self.repeatable = bool(options.repeatable)
        self.repeat_was_refused = False
        self.delegates = getattr(source, "delegates", False) is True  # to a sub-agent
        self.writes = not (self.read_only or self.delegates)  # a sub-agent's writes count singly
        self.roles = {options.roles} if isinstance(options.roles, str) else {*(options.roles or ())}
        self.is_async = any(map(inspect.iscoroutinefunction, (run, type(run).__call__)))

    @property
    def runs_freely(self) -> bool:
        """Whether it may start early, and beside others."""
        return self.read_only and not self.options.approval

    @property
    def relays_secrets(self) -> bool:
        """Whether it hands its arguments to a sub-agent, which may use part of them as a secret."""
        return self.delegates and bool(self.source.takes_secrets())

    def allows(self, principal: Principal | None) -> bool:
        return not self.roles or bool(principal and self.roles.intersection(principal.roles))

    @abstractmethod
    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The tool's own copy of the values: history keeps what the model sent."""

    def check(self, arguments: dict[str, Any]) -> Validated:
        return Validated(self.validate(arguments), arguments)

    def needs_approval(self, terms: Clearance) -> bool:
        rule = self.options.approval
        if terms.warning or not callable(rule):
            return bool(terms.warning or rule)
        try:
            verdict = rule(copy.deepcopy(terms.validated.values))
        except Exception as error:
            log.error("approval_rule_failed", tool=self.name, error=whereabouts(error))
            return True
        if inspect.iscoroutine(verdict):
            verdict.close()
        return verdict is not False

    async def previewed(self, terms: Clearance, redactor: Redactor) -> Clearance:
        """The terms with the tool's preview. One that a person may have seen is never replaced."""
        describe = getattr(self.source, "preview", None)
        if terms.preview is not None or not callable(describe):
            return terms
        text = await asyncio.to_thread(describe, copy.deepcopy(terms.validated.values))
        text = await text if inspect.isawaitable(text) else text
        return replace(terms, preview=redactor.text(text) if text else None)

    async def ready(self) -> None:
        if inspect.iscoroutinefunction(ready := getattr(self.source, "ready", None)):
            await ready()

    def redactor_for(self, call: ToolCall, base: Redactor) -> Redactor:
        if not self.has_secrets:
            return base
        return base.including(secrets_in(call.arguments, self.spec.parameters))

    @abstractmethod
    def invoke(self, values: dict[str, Any], context: ToolContext, beans: dict[str, Any]) -> Any:
        """Call the tool. If it is async, the result is still to be awaited."""

    @cached_property
    def _check(self) -> SchemaCheck:
        return SchemaCheck(self.spec.parameters)

    @cached_property
    def has_secrets(self) -> bool:
        return has_secret_fields(self.spec.parameters)


class FunctionTool(ManagedTool):
    def __init__(self, function: Callable[..., Any], options: ToolOptions) -> None:
        named = getattr(function, "func", function)
        name = options.name or getattr(named, "__name__", type(named).__name__)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise ConfigurationError(f"The tool {name} yields. Return its whole result.")
        self._signature = signature = Signature(function, name)
        described = ToolOptions(name, signature.description).overridden_by(options)
        super().__init__(function, described, signature.schema, function)
        self.injected, self.asked = signature.injected, signature.asked

    def invoke(self, values: dict[str, Any], context: ToolContext, beans: dict[str, Any]) -> Any:
        keywords = {**values, **beans, **dict.fromkeys(self._signature.contexts, context)}
        positional = [keywords.pop(name) for name in self._signature.positional]
        return self.source(*positional, **keywords)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        with suppress(ValidationError):
            return self._signature.convert(arguments, exact=True)
        # pydantic's lax mode alone would guess too much, such as 1 for `true`.
        try:
            return self._signature.convert(self._check.checked(arguments))
        except ValidationError as invalid:
            raise InvalidArguments(explain(invalid)) from None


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
        given = complete = self.validate(arguments)
        if self._has_defaults:
            with suppress(InvalidArguments):  # nothing obliges a default to fit its own schema
                complete = self.validate(with_defaults(given, self.spec.parameters))
        validated = Validated(complete, arguments)
        if not self.options.approval:
            validated.values = given
        return validated
