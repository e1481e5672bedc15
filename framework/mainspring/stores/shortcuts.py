"""What a store can do to be quick, beyond its contract. It says so by subclassing one of these.

A store that does not, such as a wrapper around one of ours, is asked only what its contract has.
"""

import sys
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from mainspring.messages.message import Message, since_last_cut
from mainspring.messages.runs import Principal
from mainspring.stores.contracts import ChatMemory, Conversation, RunStore
from mainspring.stores.listing import Place, RunFilter, RunOverview
from mainspring.stores.run_state import RunState


class IndexedMemory(ChatMemory):
    """Reads no more than is needed."""

    @abstractmethod
    async def recent(self, conversation_id: str) -> Sequence[Message]:
        """`since_last_cut` of its messages."""

    @abstractmethod
    async def page(
        self, of: Principal | None, before: Place | None, limit: int
    ) -> list[Conversation]:
        """`conversations`, from a place on."""


class IndexedRunStore(RunStore):
    """Lists runs without reading their messages."""

    @abstractmethod
    async def page(self, where: RunFilter, limit: int) -> list[RunOverview]:
        """In falling order of their places."""


@dataclass(frozen=True, slots=True)
class Opening:
    """All that a new run needs to know of its conversation."""

    conversation: Conversation | None
    has_unfinished_run: bool
    recent: Sequence[Message]


class SharedRunStore(RunStore):
    """Keeps runs in the same database as their conversations, and does one step's work at once."""

    @abstractmethod
    def is_shared_with(self, memory: ChatMemory) -> bool: ...

    @abstractmethod
    async def opening(self, conversation_id: str) -> Opening: ...

    @abstractmethod
    async def save_with_conversation(self, state: RunState) -> None:
        """In one transaction: `save`, open its conversation, and append its `joined` messages."""


async def recent_messages(memory: ChatMemory, conversation_id: str) -> Sequence[Message]:
    if isinstance(memory, IndexedMemory):
        return await memory.recent(conversation_id)
    return since_last_cut(reversed(await memory.messages(conversation_id)))


async def page_of_conversations(
    memory: ChatMemory, of: Principal | None, before: Place | None, limit: int
) -> list[Conversation]:
    if isinstance(memory, IndexedMemory):
        return await memory.page(of, before, limit)
    found = await memory.conversations(of=of, limit=sys.maxsize if before else limit)
    found.sort(key=lambda conversation: conversation.place, reverse=True)
    return [each for each in found if before is None or each.place < before][:limit]


async def page_of_runs(runs: RunStore, where: RunFilter, limit: int) -> list[RunOverview]:
    if isinstance(runs, IndexedRunStore):
        return await runs.page(where, limit)
    found = await runs.find(
        statuses=where.statuses,
        conversation_id=where.conversation_id,
        of=where.of,
        limit=sys.maxsize if where.before or where.tenant is not None else limit,
    )
    overviews = map(RunOverview.of, filter(where.matches, found))
    return sorted(overviews, key=lambda run: run.place, reverse=True)[:limit]
