"""Which declared beans answer to a type."""

import inspect
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, get_origin

from typing_extensions import get_protocol_members, is_protocol

from mainspring._internal.hints import MATCHING
from mainspring.context.beans.definition import Definition, Dependency


class Registry:
    """The declared beans, base classes' first."""

    def __init__(self, definitions: Iterable[Definition]) -> None:
        self.definitions = list(definitions)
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
        if is_protocol(kind) and MATCHING.get(kind) != "declaration":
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


def _bases(kind: Any) -> list[Any]:
    """`Repository[Order]` answers to itself and to `Repository`, and so do its subclasses."""
    classes = getattr(get_origin(kind) or kind, "__mro__", ())
    return [kind, *classes, *(b for c in classes for b in vars(c).get("__orig_bases__", ()))]


def _implements(kind: Any, protocol: type) -> bool:
    if not isinstance(kind, type):
        return False
    declared = {name for base in kind.__mro__ for name in inspect.get_annotations(base)}
    assigned = getattr(getattr(kind.__init__, "__code__", None), "co_names", ())  # type: ignore[misc]
    members = get_protocol_members(protocol)
    methods = {name for name in members if inspect.isfunction(getattr(protocol, name, None))}
    if (data := members - methods) or MATCHING.get(protocol) == "method names":
        has_data = all(hasattr(kind, name) or name in declared or name in assigned for name in data)
        return has_data and all(hasattr(kind, name) for name in methods)
    # Method names alone prove little: a tool and the tool executor both have an `execute`.
    return all(_parameters(kind, name) == _parameters(protocol, name) for name in methods)


def _parameters(kind: type, name: str) -> list[str] | None:
    method = getattr(kind, name, None)
    return list(inspect.signature(method).parameters) if inspect.isfunction(method) else None
