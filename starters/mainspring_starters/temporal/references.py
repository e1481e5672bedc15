"""A run's own tools and output type, as references that a worker can import."""

import operator
import pkgutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import reduce
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from mainspring import InputError
from mainspring.support import import_object
from mainspring.tools import ManagedTool, tools_in

_NAMELESS = {"None": NoneType, "...": ...}


def refer_to(code: Any, option: str) -> Any:
    """A reference is used only if it leads back to `code` itself."""
    with suppress(AttributeError, ImportError, TypeError, ValueError):
        reference = _describe(code)
        if _follow(reference, pkgutil.resolve_name) == code:
            return reference
    name = getattr(code, "__qualname__", type(code).__qualname__)
    remedy = ", or list it in the application's `tools`" if option == "tools" else ""
    raise InputError(
        f"{option}=: a worker could not import {name}. "
        f"Define it at the top level of a module other than __main__{remedy}."
    )


def resolve(reference: Any, option: str) -> Any:
    return _follow(reference, lambda name: import_object(name, f"{option}= on the worker"))


def guards(sources: Iterable[Any]) -> list[str]:
    """What protects each tool. `tool(...)(function)` at run time marks it in one process only."""
    return [_guard(tool) for source in sources for tool in tools_in(source)]


def _guard(tool: ManagedTool) -> str:
    approval = "a rule" if callable(tool.options.approval) else bool(tool.options.approval)
    return f"{tool.name} (approval: {approval}, roles: {sorted(tool.roles)})"


def _describe(code: Any) -> Any:
    origin, arguments = get_origin(code), get_args(code)
    if origin is Literal and all(type(value) in (str, int, bool) for value in arguments):
        return ["Literal", *arguments]
    if origin in (Union, UnionType):
        return ["Union", *map(_describe, arguments)]
    # A generic pydantic model, once filled in, is a class that no module names.
    if generic := getattr(code, "__pydantic_generic_metadata__", None):
        origin, arguments = generic["origin"], generic["args"]
    if origin:
        return [_describe(origin), *map(_describe, arguments)]
    if code is ... or code is NoneType:
        return "..." if code is ... else "None"
    if code.__module__ == "__main__":
        raise ImportError("a worker has its own __main__")
    return f"{code.__module__}:{code.__qualname__}"


def _follow(reference: Any, load: Callable[[str], Any]) -> Any:
    if isinstance(reference, str):
        return _NAMELESS.get(reference) or load(reference)
    origin, *arguments = reference
    if origin == "Literal":
        return Literal[tuple(arguments)]
    kinds = tuple(_follow(argument, load) for argument in arguments)
    return reduce(operator.or_, kinds) if origin == "Union" else _follow(origin, load)[kinds]
