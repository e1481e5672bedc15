"""The base class of starters, and so of applications."""

import asyncio
import inspect
import re
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from mainspring.context.beans.container import BeanInfo, Container
from mainspring.context.beans.definition import OPTIONS_ATTRIBUTE, BeanOptions, Definition
from mainspring.context.beans.graph import Graph
from mainspring.context.beans.injection import Injector
from mainspring.context.beans.registry import Registry, wrapped
from mainspring.context.config.binding import application_sections
from mainspring.context.config.sources import Layer, profile_names
from mainspring.context.config.tree import Config
from mainspring.context.lifetime import LoopThread, OwnerTask, run_blocking
from mainspring.messages.errors import ConfigurationError, MainspringError, suggest
from mainspring.support.redaction import Redactor

if TYPE_CHECKING:
    from dependency_injector.containers import DynamicContainer

T = TypeVar("T")


class Starter:
    """A class of `@bean` methods and default settings. Open it with `with` or `async with`.

    Args:
        config: Settings laid over every other source.
        config_dir: Where `application.yml` and `.env` are; by default the working directory.
        profiles: The active profiles, in place of the `profiles` setting.
        beans: Objects that replace the beans of a type or name, as in tests.
        only: Build just the beans of these types, and what they need.
    """

    defaults: ClassVar[dict[str, Any]] = {}
    # Sections that this starter reads without a @settings model.
    sections: ClassVar[list[str]] = ["profiles", "application"]
    # Settings that move this starter's data into `{folder}`, so that tests leave the real alone.
    scratch: ClassVar[dict[str, str]] = {}
    # Settings for a command that works on what is stored, and so must create no store.
    existing_data: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        *,
        config: Mapping[str, Any] | None = None,
        config_dir: str | PathLike[str] | None = None,
        profiles: str | Iterable[str] | None = None,
        beans: Mapping[Any, object] | None = None,
        only: Iterable[Any] | None = None,
    ) -> None:
        self._only = None if only is None else list(only)
        self._overrides = dict(config or {})
        if profiles is not None:
            self._overrides["profiles"] = profile_names(profiles)
        self._directory = Path(config_dir or ".").absolute()
        self._replacements = dict(beans or {})
        self._container: Container | None = None
        self._owner: OwnerTask | None = None

    def __init_subclass__(cls) -> None:
        for name in vars(cls).keys() & vars(Starter):
            if hasattr(vars(cls)[name], OPTIONS_ATTRIBUTE):
                raise ConfigurationError(
                    f"{cls.__name__}.{name}: the name is taken. Rename the bean."
                )

    @cached_property
    def config(self) -> Config:
        defaults = [Layer(f"{cls.__name__}.defaults", v) for cls, v in self.declared("defaults")]
        return Config.load(self._directory, defaults=defaults, overrides=self._overrides)

    @property
    def container(self) -> "DynamicContainer":
        """Every bean as a dependency-injector provider, under the bean's name."""
        return self._running().as_dynamic

    @property
    def started(self) -> bool:
        return self._container is not None

    def get(self, kind: Callable[..., T]) -> T:
        """The singleton of this type."""
        bean: T = self._running().get(kind)
        return bean

    def describe_beans(self) -> list[BeanInfo]:
        return self._running().describe()

    @classmethod
    def declared(cls, attribute: str) -> Iterator[tuple[type, Any]]:
        """Each base class's own value of an attribute, the most basic first."""
        return ((c, vars(c)[attribute]) for c in reversed(cls.__mro__) if attribute in vars(c))

    def definitions(self) -> Iterable[Definition]:
        """Beans that come from settings or lists rather than from `@bean` methods."""
        return ()

    async def __aenter__(self) -> Self:
        if self._owner:
            raise MainspringError(f"{type(self).__name__} is already open.")
        self._loop = asyncio.get_running_loop()
        self._owner = OwnerTask(self._open)
        try:
            await self._owner.started()
        except BaseException:
            self._owner = None
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        owner, self._owner = self._owner, None
        if owner:
            await owner.stop()

    def __enter__(self) -> Self:
        thread = LoopThread()
        try:
            run_blocking(self.__aenter__(), thread.loop)
        except BaseException:
            thread.close()
            raise
        self._thread = thread
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self.wait_for(self.__aexit__())
        finally:
            self._thread.close()

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        """Run async work on the application's loop from blocking code, and return its result."""
        try:
            self._running()
            if _current_loop() is self._loop:
                raise MainspringError(
                    "A blocking call here would stall the event loop. Await the async form, "
                    "such as `await app.agent.run(...)`."
                )
        except MainspringError:
            work.close()
            raise
        return run_blocking(work, self._loop)

    def check_loop(self) -> None:
        """Beans' connections and locks belong to the loop that opened them."""
        if self._container and _current_loop() not in (None, self._loop):
            raise MainspringError(
                "The application is open on another event loop. Open it with `async with` here, "
                "or pass the work to `app.wait_for(...)`."
            )

    def _running(self) -> Container:
        if self._container is None:
            name = type(self).__name__
            raise MainspringError(f"{name} is not open. Use it inside `with {name}() as app:`.")
        return self._container

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[None]:
        stack = AsyncExitStack()
        injector = Definition("injector", Injector, lambda: container)
        given = [Definition.of_value(Config, self.config, "config"), injector]
        graph = Graph(self._replaced([*given, *self._methods(), *self.definitions()]), self.config)
        self._check_names(graph)
        container = Container(graph, stack)
        try:
            await self._start(container)
            self._container = container
            yield
        finally:
            try:
                await stack.aclose()
            finally:
                self._container = None

    async def _start(self, container: Container) -> None:
        try:
            await container.start(self._only)
        except Exception as error:
            if (masked := Redactor(self.config.secrets()).exception(error)) is not error:
                raise masked from None
            raise

    def _declarations(self) -> Iterator[tuple[str, type, BeanOptions]]:
        """Every method that is, or overrides, a `@bean` method, and the class that defines it."""
        for cls in reversed(type(self).__mro__):
            for name, member in vars(cls).items():
                if isinstance(options := getattr(member, OPTIONS_ATTRIBUTE, None), BeanOptions):
                    yield name, cls, options
                elif inspect.isfunction(member):
                    inherited = (
                        getattr(getattr(b, name, None), OPTIONS_ATTRIBUTE, None)
                        for b in cls.__mro__
                    )
                    if options := next(filter(None, inherited), None):
                        yield name, cls, options

    def _methods(self) -> list[Definition]:
        declared = [each for each in self._declarations() if each[2].is_active(self.config)]
        certain = Registry(self._defined(each for each in declared if not each[2].if_bean))
        return self._defined(
            (name, cls, options)
            for name, cls, options in declared
            if not options.if_bean or certain.has(options.if_bean)
        )

    def _defined(self, declared: Iterable[tuple[str, type, BeanOptions]]) -> list[Definition]:
        # An override whose condition is off leaves the base class's bean in place.
        active: dict[str, Definition] = {}
        for name, cls, options in declared:
            method = vars(cls)[name].__get__(self, cls)
            active[name] = Definition.of_method(name, method, cls, options, active.get(name))
        return list(active.values())

    def _replaced(self, definitions: list[Definition]) -> list[Definition]:
        for key, value in self._replacements.items():
            kind, name = key, None
            if isinstance(key, str):
                named = {d.name: d.type for d in definitions}
                if key not in named:
                    raise ConfigurationError(f"No bean is named '{key}'. {suggest(key, named)}")
                kind, name = named[key], key
                gone = [d for d in definitions if d.name == key]
            else:
                gone = [d for d in Registry(definitions).matching(key) if not wrapped(d)]
            replacement = Definition.of_value(kind, value, name or (gone[0].name if gone else None))
            definitions = [*(d for d in definitions if d not in gone), replacement]
        return definitions

    def _check_names(self, graph: Graph) -> None:
        conditions = [options for _, _, options in self._declarations()]
        self.config.check_sections(
            {section for _, sections in self.declared("sections") for section in sections}
            | {section for _, defaults in self.declared("defaults") for section in defaults}
            | {re.split(r"[.=\s]", options.when)[0] for options in conditions if options.when}
            | graph.sections
            | application_sections
        )
        known = {options.profile.removeprefix("!") for options in conditions if options.profile}
        known.update(p.stem.partition("-")[2] for p in self._directory.glob("application-*.y*ml"))
        for profile in set(self.config.profiles) - known:
            raise self.config.error(
                "profiles",
                f"the profile '{profile}' has no application-{profile}.yml and no bean. "
                + suggest(profile, known),
            )


def _current_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
