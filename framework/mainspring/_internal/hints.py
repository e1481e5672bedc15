"""Reading the type hints of callables."""

import inspect
import sys
import types
import typing
from collections.abc import Callable
from functools import partial
from typing import (
    Any,
    Literal,
    TypeVar,
    Union,
    get_args,
    get_origin,
)

from mainspring.messages.errors import ConfigurationError

T = TypeVar("T")


Matching = Literal["declaration", "method names"]

# By default a class matches a protocol of methods if their parameters' names match too.
MATCHING: dict[Any, Matching] = {}


def matched_by(matching: Matching) -> Callable[[T], T]:
    """Says what it takes for a bean to count as this protocol."""

    def mark(protocol: T) -> T:
        MATCHING[protocol] = matching
        return protocol

    return mark


def without_none(hint: Any) -> Any:
    """`T` from `T | None`; any other hint as it is."""
    if get_origin(hint) in (Union, types.UnionType):
        members = [member for member in get_args(hint) if member is not type(None)]
        if len(members) == 1:
            return members[0]
    return hint


def typed_parameters(function: Callable[..., Any], owner: str) -> list[inspect.Parameter]:
    """The parameters of any callable, with postponed annotations evaluated."""
    return [
        parameter.replace(annotation=evaluate(parameter.annotation, function, owner, name))
        for name, parameter in inspect.signature(function).parameters.items()
    ]


def evaluate(annotation: Any, function: Callable[..., Any], owner: str, name: str) -> Any:
    if isinstance(annotation, type):
        return annotation
    holder = types.SimpleNamespace(__annotations__={name: annotation})
    try:
        return typing.get_type_hints(holder, _namespace(function), include_extras=True)[name]
    except (NameError, AttributeError, TypeError, SyntaxError) as error:
        raise ConfigurationError(
            f"{owner}: the type of '{name}' cannot be resolved ({error}). "
            "Import or define that type at module level, outside `if TYPE_CHECKING`."
        ) from None


def _namespace(function: Any) -> dict[str, Any]:
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return _namespace(function.func)
    if isinstance(function, type):
        module = vars(sys.modules[function.__module__])
        return {**module, **getattr(function.__init__, "__globals__", {})}  # type: ignore[misc]
    if not inspect.isroutine(function):
        return _namespace(type(function).__call__)
    names = {**getattr(function, "__globals__", {}), **getattr(function, SCOPE_ATTRIBUTE, {})}
    if owner := getattr(function, "__self__", None):
        return {**vars(type(owner)), **names}
    return names


SCOPE_ATTRIBUTE = "__mainspring_scope__"


def remember_local_types(function: Callable[..., Any], frame: types.FrameType | None) -> None:
    """Keep the classes around a nested function, which its postponed annotations may name."""
    if "<locals>" not in getattr(function, "__qualname__", ""):
        return
    found: dict[str, Any] = {}
    for _ in range(2):  # the decorator's caller, and the function around it if that is a class body
        if frame is not None:
            found = {k: v for k, v in frame.f_locals.items() if isinstance(v, type)} | found
            frame = frame.f_back
    if inspect.isfunction(target := inspect.unwrap(function)):
        setattr(target, SCOPE_ATTRIBUTE, found)
