"""A request to advance a run."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from mainspring.agent.run.runtime import AgentParts, Runtime
from mainspring.context.beans.registry import by_declaration
from mainspring.messages.events import Event
from mainspring.messages.message import Message
from mainspring.messages.runs import Decision, RunInfo, RunResult
from mainspring.stores.run_state import RunRequest

Sink = Callable[[Event], Awaitable[None]]


@dataclass(slots=True)
class Job:
    """With a `question` it begins the run; without, it takes up the stored one."""

    runtime: Runtime
    agent: AgentParts
    info: RunInfo
    question: Message | None = None
    decisions: Mapping[str, Decision] = field(default_factory=dict)
    tools: Sequence[Any] = ()
    output: Any = None
    request: RunRequest = field(default_factory=RunRequest)
    sink: Sink | None = None  # gets every event, and makes the model turns streamed ones
    by_key: bool = False  # asked with an idempotency key: the run may exist, and a retry is safe
    # Set this before cancelling the job's task to leave the run open for another process.
    handing_over: bool = False


@by_declaration
class Dispatcher(Protocol):
    """Decides where jobs run. Without one, they run in the task that asks."""

    async def dispatch(self, job: Job) -> RunResult:
        """Have `perform` called on the job, anywhere, and give its result."""

    async def cancel(self, info: RunInfo) -> None:
        """Stop the run if it is being worked on, and return once it has stopped."""
