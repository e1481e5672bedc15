"""Declaring beans, and what a declaration says."""

import collections.abc
import contextlib
import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import GenericAlias
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, overload

from mainspring._internal.hints import (
    evaluate,
    remember_local_types,
    typed_parameters,
    without_none,
)
from mainspring.context.config.binding import declared_default
from mainspring.context.config.tree import Config, key_path
from mainspring.messages.errors import ConfigurationError

Method = TypeVar("Method", bound=Callable[..., Any])
ScopeName = Literal["singleton", "call"]

OPTIONS_ATTRIBUTE = "__mainspring_bean__"

_OPENED_TYPES = (
    collections.abc.Iterator,
    collections.abc.Generator,
    collections.abc.AsyncIterator,
    collections.abc.AsyncGenerator,
    contextlib.AbstractContextManager,
    contextlib.AbstractAsyncContextManager,
)


@dataclass(frozen=True, slots=True)
class Qualifier:
    """`Annotated[Database, Qualifier("replica")]` picks the bean of that name."""

    name: str


@dataclass(frozen=True, slots=True)
class BeanOptions:
    """The arguments of `@bean`."""

    scope: ScopeName = "singleton"
    primary: bool = False
    profile: str | None = None
    when: str | None = None
    if_bean: type | str | None = None

    def is_active(self, config: Config, owner: type) -> bool:
        if self.profile and self.profile.startswith("!") == (
            self.profile.removeprefix("!") in config.profiles
        ):
            return False
        if self.when is None:
            return True
        key, compared, wanted = (part.strip() for part in self.when.partition("="))
        config.require_resolved(key_path(key), config.get(key))
        value = str(config.get(key, declared_default(key, owner))).lower()
        if compared:
            return value == wanted.lower()
        return value not in ("", "none", "false", "no", "off", "0")


@overload
def bean(method: Method, /) -> Method: ...
@overload
def bean(
    *,
    scope: ScopeName = "singleton",
    primary: bool = False,
    profile: str | None = None,
    when: str | None = None,
    if_bean: type | str | None = None,
) -> Callable[[Method], Method]: ...
def bean(method: Any = None, /, **options: Any) -> Any:
    """Declare a starter's method as the maker of a bean of its return type.

    Args:
        scope: "call" makes one for each tool call that takes it as `Inject[T]`.
        primary: Prefer this bean when several have the type that is asked for.
        profile: Only under this profile, or with "!prod" only without it.
        when: Only if this setting is true ("cache.enabled") or equal ("cache.kind=redis").
        if_bean: Only if another `@bean` method has this type or name. A name imports nothing.
    """
    declared = BeanOptions(**options)
    if declared.scope not in get_args(ScopeName):
        raise ConfigurationError(
            f"A bean's scope is 'singleton' or 'call', not {declared.scope!r}."
        )
    caller = sys._getframe(1)

    def mark(function: Method) -> Method:
        remember_local_types(function, caller)
        setattr(function, OPTIONS_ATTRIBUTE, declared)
        return function

    return mark(method) if method else mark


@dataclass(frozen=True, slots=True)
class Dependency:
    """One parameter that the container fills."""

    name: str
    type: Any
    many: bool = False
    qualifier: str | None = None
    optional: bool = False
    has_default: bool = False
    unless_call_scoped: bool = False  # then the parameter gets None, and the asker stays single

    @property
    def is_plain_option(self) -> bool:
        """Such as `project: str | None = None`, which is not meant for whatever text is a bean."""
        return (
            self.has_default and not self.qualifier and self.type in (str, bytes, int, float, bool)
        )

    @classmethod
    def of(cls, name: str, hint: Any, *, has_default: bool = False) -> "Dependency":
        qualifier, optional, many = None, has_default, False
        while True:
            if get_origin(hint) is Annotated:
                hint, *marks = get_args(hint)
                qualifier = next((m.name for m in marks if isinstance(m, Qualifier)), qualifier)
            elif (required := without_none(hint)) is not hint:
                hint, optional = required, True
            elif not many and get_origin(hint) in (list, collections.abc.Sequence):
                hint, many = get_args(hint)[0], True
            else:
                return cls(name, hint, many, qualifier, optional, has_default)


@dataclass(eq=False, slots=True)
class Definition:
    """How to make one bean."""

    name: str
    type: Any
    factory: Callable[..., Any]
    dependencies: Sequence[Dependency] = ()
    owner: type | None = None  # the starter that declares it
    options: BeanOptions = field(default_factory=BeanOptions)
    yields: bool = False  # the factory gives a context manager, whose value is the bean
    managed: bool = True  # False for an object that was handed in, and is not ours to close
    stands_for: Sequence[Any] = ()  # the types of the methods that this one overrides
    implicit: bool = False  # a class that nobody declared: its dependencies decide its scope
    standby: bool = False  # given only by name, or to a required parameter that nothing else fills

    @property
    def label(self) -> str:
        return f"{self.owner.__name__}.{self.name}" if self.owner else self.name

    @classmethod
    def of_class(cls, kind: Any) -> "Definition":
        """A bean that is built from its constructor."""
        name = (get_origin(kind) or kind).__name__
        needs = [each for each in _dependencies(kind, name) if not each.is_plain_option]
        return cls(name, kind, kind, needs, implicit=True)

    @classmethod
    def of_value(cls, kind: Any, value: object, name: str | None = None) -> "Definition":
        return cls(name or type_name(kind), kind, lambda: value, managed=False)

    @classmethod
    def of_method(
        cls,
        name: str,
        method: Any,
        owner: type,
        options: BeanOptions,
        overridden: "Definition | None",
    ) -> "Definition":
        label = f"{owner.__name__}.{name}"
        returned = inspect.signature(method).return_annotation
        if returned is inspect.Signature.empty and overridden:
            yielding = inspect.isgeneratorfunction(method) or inspect.isasyncgenfunction(method)
            returned = (
                GenericAlias(collections.abc.Iterator, overridden.type)
                if yielding
                else overridden.type
            )
        if returned is inspect.Signature.empty:
            raise ConfigurationError(f"{label} needs a return type: beans are found by type.")
        kind = evaluate(returned, method, label, "return")
        yields = get_origin(kind) in _OPENED_TYPES
        factory = method
        if inspect.isgeneratorfunction(method):
            factory = contextlib.contextmanager(method)
        elif inspect.isasyncgenfunction(method):
            factory = contextlib.asynccontextmanager(method)
        if factory is not method and not yields:
            raise ConfigurationError(f"{label} yields, so it returns Iterator[{type_name(kind)}].")
        provided = get_args(kind)[0] if yields else kind
        needs = _dependencies(method, label)
        return cls(name, without_none(provided), factory, needs, owner, options, yields)


def type_name(kind: Any) -> str:
    return kind.__name__ if isinstance(kind, type) else str(kind)


def _dependencies(factory: Callable[..., Any], label: str) -> list[Dependency]:
    found = []
    for parameter in typed_parameters(factory, label):
        has_default = parameter.default is not parameter.empty
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.annotation is parameter.empty or parameter.kind is parameter.POSITIONAL_ONLY:
            if has_default:
                continue
            raise ConfigurationError(
                f"{label}: '{parameter.name}' cannot be injected. "
                "Give it a type, and let it be passed by keyword."
            )
        found.append(Dependency.of(parameter.name, parameter.annotation, has_default=has_default))
    return found
