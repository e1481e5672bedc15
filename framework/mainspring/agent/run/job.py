"""A request to advance a run, and the services that it is carried out with."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from mainspring.agent.listeners import Listeners
from mainspring.messages.events import Event
from mainspring.messages.message import Message
from mainspring.messages.runs import Decision, RunInfo, RunResult
from mainspring.stores.contracts import ChatMemory, RunStore
from mainspring.stores.in_process import InProcessMemory, InProcessRunStore
from mainspring.support.redaction import Redactor
from mainspring.tools.executor import GuardedExecutor, ToolExecutor

if TYPE_CHECKING:
    from mainspring.agent.agent import Agent
    from mainspring.agent.run.run import Run

Sink = Callable[[Event], Awaitable[None]]


@dataclass(slots=True)
class Job:
    """With a `question` it begins the run; without, it takes up the stored one."""

    agent: "Agent"
    info: RunInfo
    question: Message | None = None
    decisions: Mapping[str, Decision] = field(default_factory=dict)
    tools: Sequence[Any] = ()
    output: Any = None
    sink: Sink | None = None  # gets every event, and makes the model turns streamed ones
    parent: "Run | None" = None
    has_key: bool = False  # the run's id comes from an idempotency key, so the run may exist
    # Set this before cancelling the job's task to leave the run open for another process.
    handing_over: bool = False


class Dispatcher(Protocol):
    """Decides where jobs run. Without one, they run in the task that asks."""

    async def dispatch(self, job: Job) -> RunResult: ...

    async def cancel(self, info: RunInfo) -> None:
        """Stop the run if it is being worked on, and return once it has stopped."""


@dataclass(slots=True, kw_only=True)
class Runtime:
    """What an application's agents share."""

    executor: ToolExecutor = field(default_factory=GuardedExecutor)
    memory: ChatMemory = field(default_factory=InProcessMemory)
    runs: RunStore = field(default_factory=InProcessRunStore)
    listeners: Listeners = field(default_factory=Listeners)
    redactor: Redactor = field(default_factory=Redactor)
    dispatcher: Dispatcher | None = None
    agents: dict[str, "Agent"] = field(default_factory=dict)
    # For each run in progress here: a future that is done when it ends, and its task.
    active: dict[asyncio.Future[None], asyncio.Task[Any]] = field(default_factory=dict)

    async def close(self) -> None:
        """Cancel the runs in progress, and let them save."""
        for task in set(self.active.values()):
            task.cancel()
        if self.active:
            await asyncio.wait(self.active)
