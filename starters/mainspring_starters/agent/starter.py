"""The base of every other starter."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, Unpack, overload

from pydantic import PositiveFloat, PositiveInt

from mainspring import (
    Advisor,
    Agent,
    Approver,
    ChatClient,
    ChatMemory,
    Config,
    ConfigurationError,
    ProviderSelector,
    Redactor,
    RunResult,
    Runs,
    RunStore,
    Starter,
    Tool,
    ToolCallListener,
    ToolContext,
    ToolExecutor,
    Toolset,
    bean,
    settings,
)
from mainspring.agent import Dispatcher, Listeners, RunOptions, Runtime
from mainspring.context import Definition, Injector, Settings, bind
from mainspring.models import RetrySettings
from mainspring.stores import InProcessMemory, InProcessRunStore
from mainspring.tools import GuardedExecutor, ToolCatalog, current_call, has_tool_methods
from mainspring_starters.agent.agents import Agents, build_agents
from mainspring_starters.agent.clients import ChatClients
from mainspring_starters.agent.components import (
    KINDS,
    Component,
    advisors_of,
    component_definitions,
    members,
    tools_of,
)
from mainspring_starters.agent.injectables import AgentDirectory, injectable_definitions
from mainspring_starters.agent.prompting import Simulators
from mainspring_starters.agent.providers import Providers
from mainspring_starters.agent.stacks import ProviderStacks
from mainspring_starters.logs import LoggingSettings, configured_logging

if TYPE_CHECKING:
    from mainspring_starters.agent.fastapi_beans import RequestBeans

T = TypeVar("T")


@settings("executor")
class ExecutorSettings(Settings):
    timeout: PositiveFloat = 300
    max_result_chars: PositiveInt = 100_000
    max_threads: PositiveInt = 32


class AgentStarter(Starter):
    """Providers, agents, the executor, and memory in this process.

    `tools`, `listeners` and `advisors` hold functions, classes and instances, and add up across
    base classes. Classes are built by the container.
    """

    tools: ClassVar[Sequence[Any]] = []
    listeners: ClassVar[Sequence[Any]] = []
    advisors: ClassVar[Sequence[Any]] = []
    # `mainspring serve` adds WebStarter to any application, so `web` is never a typo.
    sections = ["providers", "presets", "agents", "retry", "web", "logging", *KINDS]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for kind in KINDS:
            if isinstance(vars(cls).get(kind.removesuffix("s")), list):
                raise ConfigurationError(f"{cls.__name__}: the list is named '{kind}'.")

    @property
    def agents(self) -> Agents:
        self.check_loop()
        return self.get(Agents)

    @property
    def runs(self) -> Runs:
        self.check_loop()
        return self.get(Runs)

    @property
    def agent(self) -> Agent:
        return self.agents["default"]

    @overload
    def ask(
        self, question: str, *, agent: str = "default", **options: Unpack[RunOptions]
    ) -> RunResult[str]: ...
    @overload
    def ask(
        self,
        question: str,
        *,
        output: type[T],
        agent: str = "default",
        **options: Unpack[RunOptions],
    ) -> RunResult[T]: ...
    @overload
    def ask(
        self,
        question: str,
        *,
        output: object,
        agent: str = "default",
        **options: Unpack[RunOptions],
    ) -> RunResult[Any]: ...
    def ask(
        self,
        question: str,
        *,
        output: object = None,
        agent: str = "default",
        **options: Unpack[RunOptions],
    ) -> RunResult[Any]:
        """`agent.run` for blocking code. It also works where an event loop is running."""
        return self.wait_for(self.get(Agents)[agent].run(question, output=output, **options))

    def provide(self, kind: Callable[..., T]) -> Callable[..., T]:
        """For FastAPI's `Depends`. A request's call-scoped beans share one scope."""
        return self._request_beans.dependency(kind)

    @cached_property
    def _request_beans(self) -> "RequestBeans":
        from mainspring_starters.agent.fastapi_beans import RequestBeans  # FastAPI is an extra

        return RequestBeans(self)

    def definitions(self) -> Iterable[Definition]:
        return [
            *super().definitions(),
            *component_definitions(self),
            *injectable_definitions(self.config),
        ]

    @bean
    def logging_setup(self, config: Config) -> AbstractContextManager[LoggingSettings]:
        return configured_logging(config)

    @bean
    def provider_settings(self, config: Config) -> Providers:
        return Providers(config)

    @bean
    def redactor(self, config: Config, providers: Providers) -> Redactor:
        return Redactor(config.secrets() | providers.keys())

    @bean
    def provider_stacks(
        self, config: Config, providers: Providers, simulators: Simulators
    ) -> ProviderStacks:
        return ProviderStacks(providers, bind(config, "retry", RetrySettings), simulators.wrap)

    @bean
    def chat_clients(
        self,
        stacks: ProviderStacks,
        replacement: ChatClient | None,
        selector: ProviderSelector | None,
    ) -> ChatClients:
        return ChatClients(stacks, replacement, selector)

    @bean
    def chat_memory(self) -> ChatMemory:
        return InProcessMemory()

    @bean
    def run_store(self) -> RunStore:
        return InProcessRunStore()

    @bean(scope="call")
    def tool_context(self) -> ToolContext:
        return current_call.get(None) or ToolContext()

    @bean
    def tool_catalog(
        self,
        components: list[Component],
        single: list[Tool],
        lists: list[list[Tool]],
        sources: list[Toolset],
    ) -> ToolCatalog:
        beans = [*single, *chain(*lists)]
        own = tools_of(components, [*beans, self] if has_tool_methods(self) else beans)
        return ToolCatalog(own, sources)

    @bean
    async def tool_executor(
        self,
        limits: ExecutorSettings,
        catalog: ToolCatalog,
        redactor: Redactor,
        injector: Injector,
        approver: Approver | None,
    ) -> AsyncIterator[ToolExecutor]:
        options = limits.model_dump()
        executor = GuardedExecutor(
            approver=approver, redactor=redactor, injector=injector, **options
        )
        with closing(executor):
            await executor.prepare(catalog.own.values())
            redactor.learn(self.config.secrets())  # `Inject[T]` may have bound more settings
            yield executor

    @bean
    def all_listeners(
        self,
        components: list[Component],
        beans: list[ToolCallListener],
        lists: list[list[ToolCallListener]],
        redactor: Redactor,
    ) -> Listeners:
        return Listeners(members("listeners", components, [*beans, *chain(*lists)]), redactor)

    @bean
    def agent_runtime(
        self,
        executor: ToolExecutor,
        memory: ChatMemory,
        runs: RunStore,
        listeners: Listeners,
        redactor: Redactor,
    ) -> Runtime:
        return Runtime(
            executor=executor,
            memory=memory,
            runs=runs,
            listeners=listeners,
            redactor=redactor,
        )

    @bean
    async def named_agents(
        self,
        config: Config,
        clients: ChatClients,
        catalog: ToolCatalog,
        components: list[Component],
        beans: list[Advisor],
        lists: list[list[Advisor]],
        runtime: Runtime,
        dispatcher: Dispatcher | None,
        directory: AgentDirectory,
    ) -> AsyncIterator[Agents]:
        advisors = partial(advisors_of, components, [*beans, *chain(*lists)])
        runs = Runs(runtime, dispatcher)
        yield directory.fill(await build_agents(config, clients, catalog, advisors, runs))
        await runtime.close()

    @bean
    def runs_service(self, agents: Agents) -> Runs:
        return agents.runs
