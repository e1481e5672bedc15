"""The `tools`, `listeners` and `advisors` of class attributes and settings, merged.

They merge by the object that they name, so no layer can drop one, or its approval, by accident.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import NonNegativeInt, PositiveFloat

from mainspring import Starter
from mainspring.context.beans import Definition, Dependency
from mainspring.context.binding import bind
from mainspring.context.config import Config
from mainspring.core.errors import ConfigurationError
from mainspring.core.imports import import_object
from mainspring.core.provider import Settings
from mainspring.tools.tool import ToolOptions

KINDS = ("tools", "listeners", "advisors")


class Entry(Settings):
    use: str
    enabled: bool | None = None


class ToolEntry(Entry):
    name: str | None = None
    description: str | None = None
    read_only: bool | None = None
    approval: bool | None = None
    roles: list[str] | None = None
    timeout: PositiveFloat | None = None
    retries: NonNegativeInt | None = None


@dataclass(frozen=True, slots=True)
class Component:
    kind: str
    target: Any  # a class, until the container has built it
    options: ToolOptions = ToolOptions()  # noqa: RUF009 (frozen)
    enabled: bool = True


def component_definitions(starter: Starter) -> Iterator[Definition]:
    for kind in KINDS:
        for component in _merged(starter, kind):
            target = component.target
            name = f"{kind}[{getattr(target, '__name__', type(target).__name__)}]"
            if component.enabled and isinstance(target, type):
                needs = [Dependency("target", target)]
                yield Definition(name, Component, partial(replace, component), needs)
            else:
                yield Definition.of_value(Component, component, name)


def members(kind: str, components: list[Component], beans: list[Any]) -> list[Component]:
    """The listed components and then the beans of that role, each once, less the disabled."""
    listed = [component for component in components if component.kind == kind]
    named = {id(component.target) for component in listed}
    unlisted = [b for b in beans if id(b) not in named and id(type(b)) not in named]
    return [c for c in listed if c.enabled] + [Component(kind, bean) for bean in unlisted]


def _merged(starter: Starter, kind: str) -> list[Component]:
    merged: dict[int, Component] = {}
    for _, targets in starter.declared(kind):
        merged.update({id(target): Component(kind, target) for target in targets})
    for where, entry in _entries(starter.config, kind):
        target = import_object(entry.use, where)
        earlier = merged.get(id(target), Component(kind, target))
        options = earlier.options.overridden_by(ToolOptions.of(entry))
        enabled = earlier.enabled if entry.enabled is None else entry.enabled
        merged[id(target)] = Component(kind, target, options, enabled)
    return list(merged.values())


def _entries(config: Config, kind: str) -> Iterator[tuple[str, Entry]]:
    for layer in config.layers:
        entries = layer.values.get(kind) or []
        if not isinstance(entries, list):
            raise ConfigurationError(f"{layer.origin}: {kind}: give a list of package.module:name.")
        for index, entry in enumerate(entries):
            values = {"use": entry} if isinstance(entry, str) else entry
            model = ToolEntry if kind == "tools" else Entry
            alone = Config([replace(layer, values={kind: []})], variables={})  # to name this layer
            yield f"{layer.origin}: {kind}", bind(alone, (kind, index), model, values)
