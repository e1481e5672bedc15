"""The `tools`, `listeners` and `advisors` of class attributes and settings, merged.

They merge by the object that they name, so no layer can drop one, or its approval, by accident.
"""

import inspect
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_origin

from pydantic import NonNegativeInt, PositiveFloat

from mainspring import AgentSettings, Config, ConfigurationError, Starter
from mainspring.context import Definition, Dependency, Settings, bind, mapping_at
from mainspring.support import import_object
from mainspring.tools import FunctionTool, ManagedTool, ToolOptions, has_tool_methods, tools_in

KINDS = ("tools", "listeners", "advisors")


class Entry(Settings):
    use: Any  # a reference or, in `config=`, the object itself
    enabled: bool | None = None


class ToolEntry(Entry):
    name: str | None = None
    description: str | None = None
    read_only: bool | None = None
    repeatable: bool | None = None
    approval: bool | None = None
    roles: list[str] | None = None
    timeout: PositiveFloat | None = None
    retries: NonNegativeInt | None = None


@dataclass(frozen=True, slots=True)
class Component:
    """One entry of `tools`, `listeners` or `advisors`."""

    kind: str
    target: Any  # a class, until the container has built it
    options: ToolOptions = ToolOptions()  # noqa: RUF009 (frozen)
    enabled: bool = True
    method: str | None = None
    agent: str | None = None  # an advisor of this agent alone
    per_call: bool = False  # its class is call-scoped, and `target` only stands for it

    @property
    def source(self) -> Any:
        return getattr(self.target, self.method) if self.method else self.target


def component_definitions(starter: Starter) -> Iterator[Definition]:
    for kind in KINDS:
        own = _agents_own_advisors(starter.config) if kind == "advisors" else ()
        for component in (*_merged(starter, kind), *own):
            target = component.target
            name = f"{kind}[{getattr(target, '__name__', type(target).__name__)}]"
            if (component.enabled or component.method) and isinstance(
                get_origin(target) or target, type
            ):
                needs = [Dependency("instance", target, unless_call_scoped=kind == "tools")]
                yield Definition(name, Component, partial(_built, component), needs)
            else:
                yield Definition.of_value(Component, component, name)


def _built(component: Component, instance: Any) -> Component:
    if instance is not None:
        return replace(component, target=instance)
    stand_in: object = object.__new__(get_origin(component.target) or component.target)
    if not has_tool_methods(stand_in):
        raise ConfigurationError(
            f"{component.target.__name__} needs a call-scoped bean, so it is built for each call. "
            "Only a class with @tool methods can be."
        )
    return replace(component, target=stand_in, per_call=True)


def members(kind: str, components: list[Component], beans: list[Any]) -> list[Any]:
    """The listed objects and then the beans of that role, each once, less the disabled."""
    listed = [c for c in components if c.kind == kind and c.enabled]
    return [c.target for c in (*listed, *_unlisted(kind, components, beans))]


def advisors_of(components: list[Component], beans: list[Any], agent: str) -> list[Any]:
    """The application's and then the agent's own, each once."""
    found = members("advisors", [c for c in components if c.agent in (None, agent)], beans)
    return list({id(advisor): advisor for advisor in found}.values())


def _agents_own_advisors(config: Config) -> Iterator[Component]:
    for name in mapping_at(config, "agents"):
        for reference in bind(config, ("agents", name), AgentSettings).advisors:
            where = f"agents.{name}.advisors"
            target = import_object(reference, where) if isinstance(reference, str) else reference
            yield Component("advisors", target, agent=name)


def tools_of(components: list[Component], beans: list[Any]) -> list[ManagedTool]:
    """A tool can be named twice, through its class and by itself. Its options add up."""
    listed = [c for c in components if c.kind == "tools" and not isinstance(c.target, type)]
    unlisted = _unlisted("tools", components, beans)
    merged: dict[Hashable, ManagedTool | None] = {}
    for component in sorted([*listed, *unlisted], key=lambda c: inspect.ismethod(c.source)):
        for tool in tools_in(component.source, component.options):
            key = _identity(tool.source)
            if earlier := merged.get(key):
                [tool] = tools_in(tool.source, earlier.options.overridden_by(component.options))
            merged[key] = tool if component.enabled else None
    tools = [tool for tool in merged.values() if tool]
    per_call = {id(component.target) for component in listed if component.per_call}
    for tool in tools:
        if isinstance(tool, FunctionTool) and id(getattr(tool.source, "__self__", 0)) in per_call:
            tool.use_a_new_instance_for_each_call()
    return tools


def _unlisted(kind: str, components: list[Component], beans: list[Any]) -> list[Component]:
    named = {id(c.target) for c in components if c.kind == kind and not c.method}
    return [Component(kind, b) for b in beans if id(b) not in named and id(type(b)) not in named]


def _merged(starter: Starter, kind: str) -> list[Component]:
    merged: dict[Hashable, Component] = {}
    for owner, targets in starter.declared(kind):
        if isinstance(targets, str) or not isinstance(targets, Iterable):
            raise ConfigurationError(f"{owner.__name__}.{kind} must be a list, in brackets.")
        merged.update({(_identity(target), None): Component(kind, target) for target in targets})
    for where, entry in _entries(starter.config, kind):
        target, method = (
            _target(entry.use, where) if isinstance(entry.use, str) else (entry.use, None)
        )
        key = _identity(target), method
        earlier = merged.get(key, Component(kind, target, method=method))
        options = earlier.options.overridden_by(ToolOptions.of(entry))
        enabled = earlier.enabled if entry.enabled is None else entry.enabled
        merged[key] = replace(earlier, options=options, enabled=enabled)
    return list(merged.values())


def _target(reference: str, where: str) -> tuple[Any, str | None]:
    """`module:Class.method` is that method of the class's one instance."""
    target = import_object(reference, where)
    if "." in reference.partition(":")[2] and inspect.isfunction(target):
        owner_reference, _, method = reference.rpartition(".")
        if isinstance(owner := import_object(owner_reference, where), type):
            return owner, method
    return target, None


def _identity(target: Any) -> Hashable:
    """Each look-up of a method gives a new object."""
    return (id(target.__self__), id(target.__func__)) if inspect.ismethod(target) else id(target)


def _entries(config: Config, kind: str) -> Iterator[tuple[str, Entry]]:
    for layer in config.layers:
        entries = layer.values.get(kind) or []
        if not isinstance(entries, list):
            raise ConfigurationError(f"{layer.origin}: {kind}: give a list of package.module:name.")
        for index, entry in enumerate(entries):
            values = entry if isinstance(entry, dict) else {"use": entry}
            model = ToolEntry if kind == "tools" else Entry
            alone = Config([replace(layer, values={kind: []})], variables={})  # to name this layer
            yield f"{layer.origin}: {kind}", bind(alone, (kind, index), model, values)
