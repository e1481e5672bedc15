"""Building the graph as dependency-injector providers, and opening and closing its beans.

The providers stay synchronous, and the container opens and closes beans itself: the library's
async mode spreads to every dependant, and its resources do not close in dependency order.
"""

import asyncio
import inspect
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from dependency_injector import providers

from mainspring.context.beans.definition import BeanOptions, Definition, Dependency, type_name
from mainspring.context.beans.graph import Graph, Link, members
from mainspring.context.beans.opening import enter, opener_of
from mainspring.context.beans.recipe import Recipe
from mainspring.context.beans.scope import Plan, value_in_scope
from mainspring.context.config.binding import section_of
from mainspring.messages.errors import ConfigurationError, MainspringError

if TYPE_CHECKING:
    from dependency_injector.containers import DynamicContainer


@dataclass(frozen=True, slots=True)
class BeanInfo:
    """One bean, as `app.describe_beans()` lists it."""

    name: str
    type: str
    scope: str
    dependencies: list[str]


class Container:
    """Its providers exist at once. Singletons open in dependency order, and close in reverse."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._recipes: dict[Definition, Recipe] = {}
        self._requests: dict[tuple[Any, ...], Definition] = {}
        self._by_type: dict[Any, providers.Provider[Any]] = {}
        self._stack = AsyncExitStack()
        self._open: dict[Definition, Any] = {}
        self._opening: dict[
            Definition, tuple[object, asyncio.Event]
        ] = {}  # with the task that does
        self._was_closed = False
        self._opened_objects: set[int] = set()
        self._add_recipes()

    async def start(self, only: Sequence[Any] | None = None) -> None:
        for recipe in self._recipes.values() if self._was_closed else ():
            if isinstance(recipe.provider, providers.Singleton):
                recipe.provider.reset()
        definitions = [d for d in self._recipes if d.options.scope == "singleton"]
        # Settings go first: a typo should stop start-up before anything connects.
        for definition in definitions:
            if section_of(definition.type) and not definition.dependencies:
                await self._open_singleton(definition)
        for definition in definitions if only is None else ():
            await self._open_singleton(definition)
        for kind in only or ():
            await self._plan(self._request("start-up", {"bean": kind}))

    async def close(self) -> None:
        """Overrides stay, for the next time that it starts."""
        try:
            await self._stack.aclose()
        finally:
            self._open, self._by_type, self._opened_objects = {}, {}, set()
            self._was_closed = True

    def get(self, kind: Any) -> Any:
        """The singleton of a type, as a bean that asked for it would get it."""
        if kind not in self._by_type:
            link = self._graph.links[self._request("app.get", {"bean": kind})]["bean"]
            for member in members(link):
                self._check_is_at_hand(member, kind)
            self._by_type[kind] = self._provider(link)
        return self._by_type[kind]()

    async def call_scope(self, owner: str, hints: Mapping[str, Any]) -> Plan:
        return await self._plan(self._request(f"the tool {owner}", hints))

    async def plan_for(self, kind: Any) -> Plan:
        return await self._plan(self._request("app.scope", {"bean": kind}))

    def is_component(self, hint: Any) -> bool:
        return self._graph.declares(hint)

    @cached_property
    def as_dynamic(self) -> "DynamicContainer":
        # Imported late, since this module imports every web framework that is installed.
        from dependency_injector.containers import DynamicContainer

        container = DynamicContainer()
        _publish(container, self._recipes.values())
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
            if not _is_request(bean)
        ]

    def _check_is_at_hand(self, definition: Definition, kind: Any) -> None:
        if definition.options.scope == "call":
            raise ConfigurationError(
                f"No singleton has the type {type_name(kind)}: it is call-scoped. Use app.scope()."
            )
        needs = set(self._needs(definition))
        opens_nothing = definition.standby or section_of(kind)
        is_ready = definition in self._open or self._recipes[definition].provider.overridden
        if not (is_ready or (opens_nothing and self._open.keys() >= needs)):
            raise ConfigurationError(
                f"No singleton has the type {type_name(kind)}. Declare a @bean that returns it."
            )

    def _request(self, asker: str, hints: Mapping[str, Any]) -> Definition:
        """A passing bean whose value is its dependencies, by name."""
        needs = [Dependency.of(name, hint) for name, hint in hints.items()]
        key = (asker, *needs)
        if key not in self._requests:
            request = Definition(asker, dict, dict, needs, options=BeanOptions(scope="call"))
            self._graph.add(request)
            self._add_recipes()
            self._requests[key] = request
        return self._requests[key]

    async def _plan(self, request: Definition) -> Plan:
        """Opens the singletons that it needs, if they are not open yet."""
        steps: dict[Definition, Recipe] = {}

        async def visit(definition: Definition) -> None:
            if definition in self._open or definition in steps:
                return
            for needed in self._needs(definition):
                await visit(needed)
            if definition.options.scope == "call":
                steps[definition] = self._recipes[definition]
            else:
                await self._open_singleton(definition)

        await visit(request)
        *before, last = steps.values()
        return Plan(before, last)

    def _needs(self, definition: Definition) -> Iterable[Definition]:
        return (each for link in self._graph.links[definition].values() for each in members(link))

    def _add_recipes(self) -> None:
        new = []
        for definition, links in islice(self._graph.links.items(), len(self._recipes), None):
            needs = {name: self._provider(link) for name, link in links.items()}
            new.append(self._recipes.setdefault(definition, self._recipe(definition, needs)))
        if "as_dynamic" in vars(self):
            _publish(self.as_dynamic, new)

    def _recipe(self, definition: Definition, needs: Mapping[str, Any]) -> Recipe:
        maker: providers.Factory[Any] | providers.Singleton[Any]
        provider: providers.Provider[Any]
        if definition.options.scope == "call":
            maker = providers.Factory(definition.factory)
            provider = providers.Callable(value_in_scope, definition)
        elif definition.yields or inspect.iscoroutinefunction(definition.factory):
            maker = providers.Factory(definition.factory)
            provider = providers.Singleton(self._opened_value, definition)
        else:
            provider = maker = providers.Singleton(definition.factory)
        maker.set_kwargs(**needs)
        maker.disable_async_mode()
        provider.disable_async_mode()
        return Recipe(definition, provider, maker)

    def _opened_value(self, definition: Definition) -> Any:
        if definition not in self._open:
            raise MainspringError(f"{definition.label} exists only while the application is open.")
        return self._open[definition]

    async def _open_singleton(self, definition: Definition) -> None:
        recipe = self._recipes[definition]
        while definition in self._opening:
            task, done = self._opening[definition]
            if task is asyncio.current_task():
                raise ConfigurationError(
                    f"A tool takes a bean that needs {definition.label}: a cycle."
                )
            await done.wait()
        if definition in self._open or recipe.provider.overridden:
            return
        self._opening[definition] = asyncio.current_task(), asyncio.Event()
        try:
            made = recipe.maker()
            if inspect.iscoroutinefunction(definition.factory):
                made = await made
            # One object can be several beans, and is opened once.
            is_open = id(made) in self._opened_objects
            opener = nullcontext(made) if is_open else opener_of(definition, made)
            # A stack each, so that one bean's failure to close is not thrown into the next.
            own = AsyncExitStack()
            self._stack.push_async_callback(own.aclose)
            entered = await enter(own, opener)
        except MainspringError:
            raise
        except Exception as error:
            error.add_note(f"This happened while starting the bean {definition.label}.")
            if definition.implicit:
                error.add_note("If its constructor needs more, declare a @bean that returns it.")
            raise
        finally:
            self._opening.pop(definition)[1].set()
        self._open[definition] = entered if definition.yields else made
        self._opened_objects.add(id(self._open[definition]))

    def _provider(self, link: Link) -> providers.Provider[Any]:
        if isinstance(link, list):
            return providers.List(*map(self._provider, link))
        if link and link.options.scope == "call":  # even if overridden, it is one for the scope
            return providers.Callable(value_in_scope, link)
        return self._recipes[link].provider if link else providers.Object(None)


def _is_request(definition: Definition) -> bool:
    return definition.factory is dict


def _publish(container: "DynamicContainer", recipes: Iterable[Recipe]) -> None:
    """Under the bean's name. If that is taken, it gets an underscore. Declared beans come first."""
    for recipe in sorted(recipes, key=lambda each: each.definition.standby):
        if not _is_request(recipe.definition):
            name = recipe.definition.name
            while hasattr(container, name):
                name += "_"
            container.set_provider(name, recipe.provider)
