"""Which declared beans answer to a type."""

import inspect
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from types import GenericAlias
from typing import Any, TypeVar, get_args, get_origin

from typing_extensions import get_protocol_members, is_protocol

from mainspring._internal.hints import generic_bases
from mainspring.context.beans.definition import Definition, Dependency

T = TypeVar("T")

_COLLECTIONS = (list, tuple, set, frozenset, Sequence, Set, Collection, Iterable)
_BY_DECLARATION: set[Any] = set()
_INHERITED_ONLY: set[Any] = set()


def by_declaration(protocol: T) -> T:
    """A bean counts as this protocol only if it says so, whatever members it has."""
    _BY_DECLARATION.add(protocol)
    return protocol


def inherited_only(method: T) -> T:
    """A convenience that a protocol gives its subclasses, and asks of no other class."""
    _INHERITED_ONLY.add(method)
    return method


class Registry:
    """The declared beans, base classes' first."""

    def __init__(self, definitions: Iterable[Definition]) -> None:
        given = list(definitions)
        self.definitions = [definition for definition in given if not definition.standby]
        self._standbys = [definition for definition in given if definition.standby]
        self._by_base: dict[Any, list[Definition]] = defaultdict(list)
        for definition in self.definitions:
            for base in {
                b for kind in (definition.type, *definition.stands_for) for b in _bases(kind)
            }:
                self._by_base[base].append(definition)

    def has(self, wanted: type | str) -> bool:
        if isinstance(wanted, str):
            return any(definition.name == wanted for definition in self.definitions)
        return bool(self.matching(wanted))

    def matching(self, kind: Any) -> list[Definition]:
        declared = self._by_base.get(kind, [])
        if is_protocol(kind) and kind not in _BY_DECLARATION:
            chosen = set(declared)
            return [d for d in self.definitions if d in chosen or _implements(d.type, kind)]
        return declared

    def candidates(self, kind: Any) -> list[Definition]:
        """The beans that could be the one `kind`: not wrappers, and not overridden."""
        found = [d for d in self.matching(kind) if not wrapped(d)]
        owners = {d.owner for d in found if d.owner}
        superseded = {base for owner in owners for base in owner.__mro__[1:]}
        found = [d for d in found if d.owner not in superseded]
        return [d for d in found if d.options.primary] or found

    def standbys(self, kind: Any) -> list[Definition]:
        return [definition for definition in self._standbys if definition.type is kind]

    def wrappers(self, kind: Any) -> list[Definition]:
        return [d for d in self._by_base.get(kind, ()) if d.type == kind and wrapped(d)]

    def is_replaced(self, definition: Definition) -> bool:
        owner = definition.owner
        return not wrapped(definition) and any(
            other.owner and owner in other.owner.__mro__[1:] and not wrapped(other)
            for other in self.matching(definition.type)
        )


def wrapped(definition: Definition) -> Dependency | None:
    """A bean that asks for its own type wraps the bean that it would otherwise replace."""
    asks = (d for d in definition.dependencies if not d.many and not d.qualifier)
    return next((d for d in asks if definition.owner and d.type == definition.type), None)


def are_related(one: Any, other: Any) -> bool:
    """Whether a bean of either type can stand for the other."""
    return one in _bases(other) or other in _bases(one)


def _bases(kind: Any) -> list[Any]:
    """`Repository[Order]` answers to itself and to `Repository`, and so do its subclasses."""
    if not isinstance(origin := get_origin(kind) or kind, type):
        return [kind]
    if origin in _COLLECTIONS and get_args(kind):  # each answers to `list[Base]`
        return [kind, origin, *(GenericAlias(list, base) for base in _bases(get_args(kind)[0]))]
    return [kind, *origin.__mro__, *generic_bases(kind)]


def _implements(kind: Any, protocol: type) -> bool:
    """An attribute that only a constructor sets cannot be seen, so any methods decide."""
    if not isinstance(kind, type):
        return False
    members = {name: getattr(protocol, name, None) for name in get_protocol_members(protocol)}
    methods = {name for name, member in members.items() if inspect.isfunction(member)}
    if not methods:
        annotated = {name for base in kind.__mro__ for name in inspect.get_annotations(base)}
        return all(hasattr(kind, name) or name in annotated for name in members)
    required = (name for name in methods if members[name] not in _INHERITED_ONLY)
    return all(_parameters(kind, name) == _parameters(protocol, name) for name in required)


def _parameters(kind: type, name: str) -> list[str] | None:
    method = getattr(kind, name, None)
    return list(inspect.signature(method).parameters) if inspect.isfunction(method) else None
