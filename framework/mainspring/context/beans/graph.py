"""The dependency graph, checked whole before anything is built."""

import inspect
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, get_origin

from pydantic import BaseModel
from typing_extensions import is_protocol

from mainspring.context.beans.definition import BeanOptions, Definition, Dependency, type_name
from mainspring.context.beans.registry import Registry, wrapped
from mainspring.context.config.binding import bind, section_of
from mainspring.context.config.tree import Config
from mainspring.messages.errors import ConfigurationError, suggest

Link = Definition | list[Definition] | None


class Graph:
    """`links` holds every bean after the beans that it needs."""

    def __init__(self, definitions: Iterable[Definition], config: Config) -> None:
        self.links: dict[Definition, dict[str, Link]] = {}
        self.sections: set[str] = set()
        self._registry = Registry(definitions)
        self._config = config
        self._implicit: dict[Any, Definition] = {}
        self._chain: dict[Definition, None] = {}
        # A replaced bean is still built if someone asks for it by name or in a list.
        for definition in self._registry.definitions:
            if not self._registry.is_replaced(definition):
                self.add(definition)

    def add(self, root: Definition) -> None:
        """Depth first without recursion, since a chain of beans can be long."""
        self._chain = {}
        stack = [self._visit(root)]
        while stack:
            if (needed := next(stack[-1], None)) is None:
                stack.pop()
            else:
                stack.append(self._visit(needed))

    def declares(self, kind: Any) -> bool:
        if not isinstance(kind, type) or _is_standard(kind):
            return False
        if self._registry.standbys(kind):
            return True
        return bool(section_of(kind) or any(d.type is kind for d in self._registry.matching(kind)))

    def _visit(self, definition: Definition) -> Iterator[Definition]:
        if definition in self.links:
            return
        if definition in self._chain:
            raise self._error(
                "These beans need each other in a cycle.",
                definition.label,
                "Move what they share into a bean of its own.",
            )
        self._chain[definition] = None
        links: dict[str, Link] = {}
        for dependency in definition.dependencies:
            link = self._resolve(dependency, definition)
            for target in members(link):
                yield target  # first, since what it needs can make it call-scoped
                if target.options.scope == "call" and dependency.unless_call_scoped:
                    link = None
                elif target.options.scope == "call":
                    self._make_call_scoped(definition, target)
            if link or not dependency.has_default:
                links[dependency.name] = link
        del self._chain[definition]
        self.links[definition] = links

    def _resolve(self, dependency: Dependency, asker: Definition) -> Link:
        kind = dependency.type
        if dependency.qualifier:
            return self._named(dependency, asker)
        if dependency.many:
            return [d for d in self._registry.matching(kind) if d is not asker]
        wrappers = self._registry.wrappers(kind)
        if dependency is wrapped(asker):
            wrappers = wrappers[: wrappers.index(asker)]
        if wrappers:
            return wrappers[-1]
        candidates = [d for d in self._registry.candidates(kind) if d is not asker]
        if not candidates and dependency is wrapped(asker) and self._registry.standbys(kind):
            raise self._error(
                f"{asker.label} would wrap every {type_name(kind)} in the same one.",
                type_name(kind),
                "Name the one that it needs with a Qualifier, or wrap turns with an Advisor.",
            )
        return self._the_one(candidates, kind, asker) or self._undeclared(dependency)

    def _the_one(self, candidates: list[Definition], kind: Any, asker: Definition) -> Link:
        if len({d.name for d in candidates}) == 1:  # of namesakes, a starter means its own
            candidates = [d for d in candidates if d.owner is asker.owner] or candidates
        if len(candidates) > 1:
            raise self._error(
                f"{len(candidates)} beans have the type {type_name(kind)}: "
                f"{', '.join(d.label for d in candidates)}.",
                type_name(kind),
                f'Pick one with Annotated[{type_name(kind)}, Qualifier("{candidates[0].name}")], '
                f"mark one @bean(primary=True), or take list[{type_name(kind)}].",
            )
        return candidates[0] if candidates else None

    def _named(self, dependency: Dependency, asker: Definition) -> Link:
        wanted, name = dependency.type, dependency.qualifier or ""
        declared = self._registry.matching(wanted)
        if namesakes := [d for d in declared if d.name == name]:
            return self._the_one(namesakes, wanted, asker)
        beans = {d.name: d for d in (*self._registry.standbys(wanted), *declared)}
        if name in beans or dependency.optional:
            return beans.get(name)
        kind = type_name(dependency.type)
        raise self._error(f"No {kind} bean is named '{name}'.", kind, suggest(name, beans))

    def _undeclared(self, dependency: Dependency) -> Link:
        """Settings models and an application's own classes need no declaration."""
        kind = dependency.type
        section = section_of(kind)
        if dependency.optional and not section:
            return None
        for standby in self._registry.standbys(kind):
            if standby.options.primary:
                return standby
        if kind in self._implicit:
            return self._implicit[kind]
        if section:
            self.sections.add(section.partition(".")[0])
            definition = Definition(kind.__name__, kind, partial(bind, self._config, section, kind))
        elif _is_constructible(kind):
            definition = self._constructed(kind)
        else:
            raise self._error(
                f"No bean has the type {type_name(kind)}, which '{dependency.name}' needs.",
                type_name(kind),
                f"Declare a @bean method that returns {type_name(kind)}, check the profile or "
                "setting that it depends on, or put plain values in a @settings model.",
            )
        self._implicit[kind] = definition
        return definition

    def _constructed(self, kind: Any) -> Definition:
        try:
            return Definition.of_class(kind)
        except ConfigurationError as error:
            name = type_name(kind)
            raise self._error(
                f"No bean has the type {name}, and its constructor cannot be injected.",
                name,
                f"Declare a @bean method that returns {name}. If the class is your own: {error}",
            ) from None

    def _make_call_scoped(self, asker: Definition, target: Definition) -> None:
        if asker.implicit:
            asker.options = BeanOptions(scope="call")
        elif asker.options.scope != "call":
            raise self._error(
                f"{asker.label} is a singleton, but {target.label} lasts for one tool call.",
                target.label,
                f"Take it in a tool's parameters, as Inject[{type_name(target.type)}], or declare "
                'the bean that needs it with scope="call".',
            )

    def _error(self, cause: str, last: str, remedy: str) -> ConfigurationError:
        chain = " -> ".join([*(d.label for d in self._chain), last])
        return ConfigurationError(f"{cause}\n  Chain: {chain}\n  {remedy}")


def members(link: Link) -> list[Definition]:
    return link if isinstance(link, list) else [link] if link else []


def _is_constructible(kind: Any) -> bool:
    kind = get_origin(kind) or kind
    return (
        isinstance(kind, type)
        and not (inspect.isabstract(kind) or is_protocol(kind) or issubclass(kind, BaseModel))
        and not _is_standard(kind)
    )


def _is_standard(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in sys.stdlib_module_names
