"""Reading the type hints of callables."""

import inspect
import sys
import types
import typing
from collections.abc import Callable, Iterator
from functools import partial
from typing import (
    Any,
    TypeVar,
    Union,
    get_args,
    get_origin,
)

from mainspring.messages.errors import ConfigurationError

_MARKERS = (typing.Generic, typing.Protocol)


def without_none(hint: Any) -> Any:
    """`T` from `T | None`; any other hint as it is."""
    if get_origin(hint) in (Union, types.UnionType):
        members = [member for member in get_args(hint) if member is not type(None)]
        if len(members) == 1:
            return members[0]
    return hint


def typed_parameters(function: Callable[..., Any], owner: str) -> list[inspect.Parameter]:
    """The parameters of any callable, with postponed annotations and type variables resolved."""
    bound = _type_arguments(function)
    function = get_origin(function) or function
    return [
        parameter.replace(
            annotation=_filled(evaluate(parameter.annotation, function, owner, name), bound)
        )
        for name, parameter in inspect.signature(function).parameters.items()
    ]


def generic_bases(kind: Any) -> Iterator[Any]:
    """`Store[Book]` for a class that inherits it, even through `Saving[Book]`."""
    origin = get_origin(kind) or kind
    bound = _own_arguments(kind)
    for base in vars(origin).get("__orig_bases__", origin.__bases__):
        if isinstance(get_origin(base) or base, type) and get_origin(base) not in _MARKERS:
            yield (filled := _filled(base, bound))
            yield from generic_bases(filled)


def _type_arguments(function: Any) -> dict[Any, Any]:
    """What the type variables stand for in the class that defines this method or constructor."""
    if inspect.ismethod(function):
        instance, name = function.__self__, function.__name__
        kind = getattr(instance, "__orig_class__", type(instance))
    elif isinstance(get_origin(function) or function, type):
        kind, name = function, "__init__"
    else:
        return {}
    classes = (get_origin(kind) or kind).__mro__
    definer = next((each for each in classes if name in vars(each)), None)
    if not getattr(definer, "__parameters__", ()):
        return {}
    seen_as = (each for each in (kind, *generic_bases(kind)) if get_origin(each) is definer)
    return _own_arguments(next(seen_as, None))


def _own_arguments(kind: Any) -> dict[Any, Any]:
    return dict(zip(getattr(get_origin(kind), "__parameters__", ()), get_args(kind), strict=False))


def _filled(hint: Any, bound: dict[Any, Any]) -> Any:
    if isinstance(hint, TypeVar):
        return bound.get(hint, hint)
    variables = getattr(hint, "__parameters__", ()) if bound else ()
    is_generic = get_origin(hint) or hasattr(hint, "__pydantic_generic_metadata__")
    return hint[tuple(bound.get(v, v) for v in variables)] if variables and is_generic else hint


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
