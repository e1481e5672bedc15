"""`@tool`, which marks a function and leaves it callable."""

import sys
from collections.abc import Callable, Collection
from functools import partial, reduce, update_wrapper
from types import FunctionType, MethodType
from typing import Any, TypeVar, overload

from mainspring._internal.hints import remember_local_types
from mainspring.messages.errors import ConfigurationError
from mainspring.tools.options import ApprovalRule, ToolOptions

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = "__mainspring_tool__"


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    read_only: bool | None = None,
    repeatable: bool | None = None,
    approval: bool | ApprovalRule | None = None,
    roles: Collection[str] | None = None,
    timeout: float | None = None,
    retries: int | None = None,
) -> Callable[[Function], Function]: ...
def tool(function: Any = None, /, **options: Any) -> Any:
    """Offer a function or method to the model, described by its signature and docstring.

    Args:
        read_only: It changes nothing, so it may run early and beside other such tools.
        repeatable: An identical call may run again in the same run.
        approval: True, or a rule on the validated arguments.
        roles: The principal needs one of these.
        timeout: Seconds for each call.
        retries: Further attempts after an exception. Only for a tool that is safe to repeat.
    """
    if isinstance(function, str):
        raise ConfigurationError(f"Give a tool's name by keyword: @tool(name={function!r}).")
    declared = ToolOptions(**options)
    caller = sys._getframe(1)

    def mark(target: Any) -> Any:
        earlier = options_of(target) or ToolOptions()
        plain = getattr(target, "__func__", target)
        if plain is not target and not isinstance(target, staticmethod | classmethod):
            # A bound method shares its function with every instance, so it gets a wrapper.
            target = plain = update_wrapper(partial(target), target)
        elif hasattr(plain, _OPTIONS) and callable(plain) and not isinstance(plain, type):
            target = plain = _copy_of(plain)
        remember_local_types(plain, caller)
        setattr(plain, _OPTIONS, earlier.overridden_by(declared))
        return target

    return mark(function) if function else mark


def options_of(function: Any) -> ToolOptions | None:
    if isinstance(function, MethodType):
        owner = function.__self__
        kind = owner if isinstance(owner, type) else type(owner)
        if inherited := inherited_options(kind, function.__name__):
            return inherited
    function = getattr(function, "__func__", function)
    options = getattr(function, _OPTIONS, None)
    if isinstance(options, ToolOptions):
        return options
    return options_of(function.func) if isinstance(function, partial) else None


def inherited_options(kind: type, name: str) -> ToolOptions | None:
    """An overriding method is still a tool, with what its base classes declared."""
    declared = [o for base in reversed(kind.__mro__) if (o := options_of(vars(base).get(name)))]
    return reduce(ToolOptions.overridden_by, declared) if declared else None


def _copy_of(function: Any) -> Any:
    """Marking a tool again, as under another name, must leave the first as it was."""
    if not isinstance(function, FunctionType):
        return update_wrapper(partial(function), function)
    parts = (function.__code__, function.__globals__, None, function.__defaults__)
    copy = FunctionType(*parts, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return update_wrapper(copy, function)
