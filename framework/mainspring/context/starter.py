"""The base class of starters, and so of applications."""

import re
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from mainspring.context.beans.container import BeanInfo, Container
from mainspring.context.beans.definition import OPTIONS_ATTRIBUTE, Definition
from mainspring.context.beans.graph import Graph
from mainspring.context.beans.injection import Injector
from mainspring.context.beans.methods import active_methods, declarations, with_replacements
from mainspring.context.beans.scope import ScopeOpener
from mainspring.context.beans.wiring import wired
from mainspring.context.config.binding import application_sections
from mainspring.context.config.sources import Layer, profile_names
from mainspring.context.config.tree import Config
from mainspring.context.lifetime import HomeLoop, LoopThread, OwnerTask, run_blocking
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
        self._is_open = False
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
        """Every bean as a dependency-injector provider, under the bean's name.

        Override a singleton before opening, so that its dependants get yours.
        """
        return self._container.as_dynamic

    @property
    def started(self) -> bool:
        return self._is_open

    def get(self, kind: Callable[..., T]) -> T:
        """The singleton of this type."""
        bean: T = self._running().get(kind)
        return bean

    def scope(self) -> ScopeOpener:
        """Call-scoped beans outside a tool call. Open it with `async with` or `with`."""
        return ScopeOpener(self._running().plan_for, self._home)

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
        self._home = HomeLoop()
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
        if self._home.is_forked:
            return  # the parent process closes it
        try:
            self.wait_for(self.__aexit__())
        finally:
            self._thread.close()

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        """Run async work on the application's loop from blocking code, and return its result."""
        try:
            self._running()
            self._home.check_may_block()
        except MainspringError:
            work.close()
            raise
        return run_blocking(work, self._home.loop)

    def check_loop(self) -> None:
        """Raise if the application is open on another event loop than the running one."""
        if self._is_open:
            self._home.check_is_current()

    def _running(self) -> Container:
        if not self._is_open:
            name = type(self).__name__
            raise MainspringError(f"{name} is not open. Use it inside `with {name}() as app:`.")
        return self._container

    @cached_property
    def _container(self) -> Container:
        definitions = [
            Definition.of_value(Config, self.config, "config"),
            Definition("injector", Injector, lambda: self._container),
            *active_methods(self, self.config),
            *self.definitions(),
        ]
        graph = Graph(with_replacements(definitions, self._replacements), self.config)
        self._check_names(graph)
        return Container(graph)

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[None]:
        container = self._container
        with wired(type(self), container):
            try:
                await self._start(container)
                self._is_open = True
                yield
            finally:
                try:
                    await container.close()
                finally:
                    self._is_open = False

    async def _start(self, container: Container) -> None:
        try:
            await container.start(self._only)
        except Exception as error:
            if (masked := Redactor(self.config.secrets()).exception(error)) is not error:
                raise masked from None
            raise

    def _check_names(self, graph: Graph) -> None:
        conditions = [options for _, _, options in declarations(type(self))]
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
