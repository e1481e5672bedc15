"""Functions and hand-made tools in the one form that the executor runs."""

import asyncio
import copy
import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from mainspring.messages.errors import ConfigurationError
from mainspring.messages.parts import ToolCall
from mainspring.messages.runs import Principal
from mainspring.messages.turn import Schema, ToolSpec
from mainspring.support.log import Log
from mainspring.support.redaction import Redactor, whereabouts
from mainspring.support.secret_fields import has_secret_fields, secrets_in
from mainspring.support.tasks import awaited
from mainspring.support.validation import SchemaCheck
from mainspring.tools.options import ToolOptions
from mainspring.tools.values import Clearance, Validated

log = Log(__name__)

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # the strictest of the providers' rules


class ManagedTool(ABC):
    """Any tool, with its options, as the executor runs it."""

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
        return Validated(arguments, self.validate, fixed_defaults=self._has_fixed_defaults)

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
        text = await awaited(text)
        return replace(terms, preview=redactor.text(text) if text else None)

    async def ready(self) -> None:
        if inspect.iscoroutinefunction(ready := getattr(self.source, "ready", None)):
            await ready()

    def redactor_for(self, call: ToolCall, base: Redactor) -> Redactor:
        if not self.has_secrets:
            return base
        return base.including(secrets_in(call.arguments, self.spec.parameters))

    @abstractmethod
    def invoke(self, values: dict[str, Any], context: Any, beans: dict[str, Any]) -> Any:
        """Call the tool with a `ToolContext`. If it is async, the result is still to be awaited."""

    @cached_property
    def _check(self) -> SchemaCheck:
        return SchemaCheck(self.spec.parameters)

    @cached_property
    def _has_fixed_defaults(self) -> bool:
        """A default that is made afresh is not in the schema, and a nested type can hide one."""
        schema = self.spec.parameters
        return "$defs" not in schema and all(
            name in schema.get("required", ()) or (isinstance(each, dict) and "default" in each)
            for name, each in schema.get("properties", {}).items()
        )

    @cached_property
    def has_secrets(self) -> bool:
        return has_secret_fields(self.spec.parameters)
