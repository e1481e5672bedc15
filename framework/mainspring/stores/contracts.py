"""Where conversations and runs are kept.

A run's messages are in the `RunStore` from the moment they exist, and join the `ChatMemory` when
the run ends. So a conversation always holds valid history. Failures are `StoreError`s. A write
that is cancelled has either landed or been dropped by the time the cancellation is raised.
"""

from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from mainspring.messages.errors import AccessDeniedError, NotFoundError, RunConflictError
from mainspring.messages.message import Message
from mainspring.messages.runs import Principal, RunInfo, RunStatus
from mainspring.stores.listing import Place
from mainspring.stores.run_state import RunState

TITLE_CHARS = 80


@dataclass(frozen=True, slots=True)
class Conversation:
    """A conversation, without its messages."""

    id: str
    owner: str | None  # the `key` of the principal that began it
    title: str  # the start of its first question
    updated_at: float

    @property
    def place(self) -> Place:
        return Place(self.updated_at, self.id)

    @property
    def cursor(self) -> str:
        """Asks for the conversations that come after this one."""
        return self.place.as_cursor()


class ChatMemory(Protocol):
    """Keeps conversations. `mainspring.testing.ChatMemoryContract` tests an implementation."""

    async def open(self, conversation_id: str, owner: str | None, title: str) -> Conversation:
        """The conversation, created for `owner` if there is none."""

    async def get(self, conversation_id: str) -> Conversation | None: ...

    async def messages(self, conversation_id: str) -> Sequence[Message]: ...

    async def append(self, run: RunInfo, messages: Sequence[Message]) -> None:
        """Add a run's messages to its conversation. Those already added are skipped."""

    async def conversations(
        self, *, of: Principal | None = None, limit: int = 100
    ) -> list[Conversation]:
        """One principal's or everyone's, the most recently used first."""

    async def delete(self, conversation_id: str) -> None: ...


class RunStore(Protocol):
    """Keeps runs and their locks. `mainspring.testing.RunStoreContract` tests an implementation."""

    def lock(self, key: str, timeout: float) -> AbstractAsyncContextManager[object]:
        """Held by one caller at a time and freed if its process dies. Raises `busy(key)`."""

    async def save(self, state: RunState) -> None:
        """Raises `superseded(run_id)` if the run was claimed after `state.epoch`."""

    async def load(self, run_id: str) -> RunState | None: ...

    async def claim(self, run_id: str) -> RunState | None:
        """Atomically raise the run's epoch, and return the run as it then stands."""

    async def find(
        self,
        *,
        statuses: Collection[RunStatus] | None = None,
        conversation_id: str | None = None,
        of: Principal | None = None,
        limit: int = 100,
    ) -> list[RunState]:
        """The newest first. Runs that another run started are left out."""

    async def delete_conversation(self, conversation_id: str) -> None:
        """Delete its runs, and the runs that they started.

        In the same step, a run that `has_key` leaves `state.spent()` in its place.
        """


def busy(key: str) -> RunConflictError:
    """The error for a lock that was not had in time."""
    return RunConflictError(f"Someone else is working on {key}.")


def superseded(run_id: str) -> RunConflictError:
    """The error for a save by a process whose run another has claimed."""
    return RunConflictError(f"Run {run_id} was taken over by another process.")


def no_such_run(run_id: str) -> NotFoundError:
    """The error for an unknown run."""
    return NotFoundError(f"There is no run '{run_id}'.")


def check_owner(conversation: Conversation, owner: str | None) -> None:
    if conversation.owner != owner:
        raise AccessDeniedError(f"The conversation '{conversation.id}' belongs to someone else.")
