"""Building the graph as dependency-injector providers, and opening and closing its beans.

The providers stay synchronous, and the container opens and closes beans itself: the library's
async mode spreads to every dependant, and its resources do not close in dependency order.
"""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import (
    AsyncExitStack,
    nullcontext,
)
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dependency_injector import providers

from mainspring.context.beans.call_scope import CallScope
from mainspring.context.beans.definition import BeanOptions, Definition, Dependency, type_name
from mainspring.context.beans.graph import Graph, Link, members
from mainspring.context.beans.opening import enter, opener_of
from mainspring.context.config.binding import section_of
from mainspring.messages.errors import ConfigurationError, MainspringError

if TYPE_CHECKING:
    from dependency_injector.containers import DynamicContainer


@dataclass(frozen=True, slots=True)
class BeanInfo:
    name: str
    type: str
    scope: str
    dependencies: list[str]


class Container:
    """Singletons open in dependency order on `stack`, and so close in reverse."""

    def __init__(self, graph: Graph, stack: AsyncExitStack) -> None:
        self.providers: dict[str, providers.Provider[Any]] = {}
        self._graph = graph
        self._stack = stack
        self._built: dict[Definition, providers.Provider[Any]] = {}
        self._registered: set[Definition] = set()
        self._by_type: dict[Any, providers.Provider[Any]] = {}
        self._opened: set[int] = set()
        self._requests: dict[tuple[Any, ...], Definition] = {}

    async def start(self, only: Sequence[Any] | None = None) -> None:
        definitions = list(self._graph.links)
        # Settings go first: a typo should stop start-up before anything connects.
        for definition in definitions:
            if section_of(definition.type) and not definition.dependencies:
                await self._build(definition)
        for definition in definitions if only is None else ():
            await self._build(definition)
        for kind in only or ():
            await self.call_scope("start-up", {"bean": kind})

    def get(self, kind: Any) -> Any:
        """The singleton of a type, as a bean that asked for it would get it."""
        if kind not in self._by_type:
            self._by_type[kind] = self._provider_of(kind)
        return self._by_type[kind]()

    def _provider_of(self, kind: Any) -> providers.Provider[Any]:
        link = self._graph.links[self._request("app.get", {"bean": kind})]["bean"]
        if isinstance(link, Definition) and link not in self._built and section_of(kind):
            self._built[link] = providers.Singleton(link.factory)
        if any(member not in self._built for member in members(link)):
            raise ConfigurationError(
                f"No singleton has the type {type_name(kind)}. Declare a @bean that returns it."
            )
        return self._provider(link)

    async def call_scope(self, owner: str, hints: Mapping[str, Any]) -> CallScope:
        steps: dict[Definition, dict[str, Link]] = {}

        async def plan(definition: Definition) -> None:
            if definition in self._built or definition in steps:
                return
            links = self._graph.links[definition]
            for link in links.values():
                for member in members(link):
                    await plan(member)
            await self._build(definition)
            if definition.options.scope == "call":
                steps[definition] = links

        request = self._request(f"the tool {owner}", hints)
        await plan(request)
        return CallScope(steps, self._built, request)

    def is_component(self, hint: Any) -> bool:
        return self._graph.declares(hint)

    @cached_property
    def as_dynamic(self) -> "DynamicContainer":
        # Imported late, since this module imports every web framework that is installed.
        from dependency_injector.containers import DynamicContainer

        container = DynamicContainer()
        for name, provider in self.providers.items():
            container.set_provider(f"{name}_" if hasattr(container, name) else name, provider)
        return container

    def describe(self) -> list[BeanInfo]:
        return [
            BeanInfo(
                bean.label,
                type_name(bean.type),
                bean.options.scope,
                [member.label for link in links.values() for member in members(link)],
            )
            for bean, links in self._graph.links.items()
            if bean.factory is not dict
        ]

    def _request(self, asker: str, hints: Mapping[str, Any]) -> Definition:
        """A passing bean whose value is its dependencies, by name."""
        needs = [Dependency.of(name, hint) for name, hint in hints.items()]
        key = (asker, *needs)
        if key not in self._requests:
            request = Definition(asker, dict, dict, needs, options=BeanOptions(scope="call"))
            self._graph.add(request)
            self._requests[key] = request
        return self._requests[key]

    async def _build(self, definition: Definition) -> None:
        if definition in self._registered or definition.factory is dict:
            return
        provider: providers.Provider[Any]
        if definition.options.scope == "call":
            provider = providers.Factory(definition.factory)
        else:
            provider = await self._singleton(definition)
            self._built[definition] = provider
        self._registered.add(definition)
        name = definition.name
        self.providers[f"{name}_{len(self.providers)}" if name in self.providers else name] = (
            provider
        )

    async def _singleton(self, definition: Definition) -> providers.Provider[Any]:
        links = self._graph.links[definition]
        provider = providers.Singleton(definition.factory)
        provider.set_kwargs(**{name: self._provider(link) for name, link in links.items()})
        try:
            if inspect.iscoroutinefunction(definition.factory):
                made = await definition.factory(**{k: v() for k, v in provider.kwargs.items()})
            else:
                provider.disable_async_mode()
                made = provider()
            # One object can be several beans, and is opened once.
            opener = nullcontext(made) if id(made) in self._opened else opener_of(definition, made)
            # A stack each, so that one bean's failure to close is not thrown into the next.
            own = AsyncExitStack()
            self._stack.push_async_callback(own.aclose)
            value = await enter(own, opener)
        except MainspringError:
            raise
        except Exception as error:
            error.add_note(f"This happened while starting the bean {definition.label}.")
            raise
        value = value if definition.yields else made
        self._opened.add(id(value))
        if definition.yields or inspect.iscoroutinefunction(definition.factory):
            provider = providers.Singleton(lambda: value)
            provider.disable_async_mode()
        return provider

    def _provider(self, link: Link) -> providers.Provider[Any]:
        if isinstance(link, list):
            return providers.List(*(self._built[member] for member in link))
        return self._built[link] if link else providers.Object(None)
