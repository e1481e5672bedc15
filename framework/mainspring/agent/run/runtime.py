"""What runs are carried out with: an agent's own parts, and the services that agents share."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any

from mainspring.agent.advisors import Advisors
from mainspring.agent.listeners import Listeners
from mainspring.agent.settings import AgentSettings
from mainspring.agent.templates import SystemPrompt
from mainspring.messages.errors import InputError
from mainspring.messages.message import Message
from mainspring.messages.runs import RunInfo
from mainspring.models.chat_client import ChatClient
from mainspring.models.context_window import ContextWindow
from mainspring.stores.contracts import ChatMemory, RunStore
from mainspring.stores.in_process import InProcessMemory, InProcessRunStore
from mainspring.stores.run_state import RunState
from mainspring.stores.shortcuts import SharedRunStore, recent_messages
from mainspring.support.redaction import Redactor
from mainspring.tools.catalog import ToolSelection
from mainspring.tools.executor import GuardedExecutor, ToolExecutor
from mainspring.tools.toolbox import Toolbox


@dataclass(frozen=True, slots=True)
class ChosenClient:
    """A run's client, its window, and the key that was picked for it, which the run masks."""

    client: ChatClient
    window: ContextWindow | None = None
    key: str | None = field(default=None, repr=False)


# Gives a run its client, in view of the provider that its caller named, if any.
ClientChooser = Callable[[RunInfo, str | None], Awaitable[ChosenClient]]


@dataclass(frozen=True, slots=True)
class AgentParts:
    """All that the loop needs of one agent."""

    name: str
    settings: AgentSettings
    client: ChatClient
    choose_client: ClientChooser | None
    tools: ToolSelection
    advisors: Advisors
    system: SystemPrompt

    def toolbox(self, extra: Sequence[Any] = ()) -> Toolbox:
        return self.tools().including(extra) if extra else self.tools()

    async def client_for(self, run: RunInfo, provider: str | None) -> ChosenClient:
        if self.choose_client:
            return await self.choose_client(run, provider)
        if provider is not None:
            raise InputError("This agent was built with one client, so it takes no provider=.")
        return ChosenClient(self.client)


@dataclass(slots=True, kw_only=True)
class Runtime:
    """What an application's agents share."""

    executor: ToolExecutor = field(default_factory=GuardedExecutor)
    memory: ChatMemory = field(default_factory=InProcessMemory)
    runs: RunStore = field(default_factory=InProcessRunStore)
    listeners: Listeners = field(default_factory=Listeners)
    redactor: Redactor = field(default_factory=Redactor)
    agents: dict[str, AgentParts] = field(default_factory=dict)
    # For each run in progress here: a future that is done when it ends, and its task.
    active: dict[asyncio.Future[None], asyncio.Task[Any]] = field(default_factory=dict)

    @property
    def shared_store(self) -> SharedRunStore | None:
        """The run store, if it also has the conversations."""
        runs = self.runs
        return (
            runs if isinstance(runs, SharedRunStore) and runs.is_shared_with(self.memory) else None
        )

    async def history_of(self, state: RunState) -> Sequence[Message]:
        """A stored run's conversation since its last cut, or else the history that it was given."""
        key = state.info.conversation_id
        return await recent_messages(self.memory, key) if key else state.request.history

    async def close(self) -> None:
        """Cancel the runs in progress, and let them save."""
        for task in set(self.active.values()):
            task.cancel()
        if self.active:
            await asyncio.wait(self.active)


def hold(runtime: Runtime, info: RunInfo, wait: float) -> AbstractAsyncContextManager[object]:
    """The lock under which this run may be changed."""
    key = f"conversation {info.conversation_id}" if info.conversation_id else f"run {info.run_id}"
    return runtime.runs.lock(key, wait)
