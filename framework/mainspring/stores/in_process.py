"""Conversations and runs that last as long as the process, within bounds."""

import time
from collections import OrderedDict
from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from heapq import nlargest
from operator import attrgetter

from mainspring.messages.errors import StoreError
from mainspring.messages.message import Message, since_last_cut
from mainspring.messages.runs import Principal, RunInfo, RunStatus
from mainspring.stores.contracts import Conversation, superseded
from mainspring.stores.listing import Place, RunFilter, RunOverview
from mainspring.stores.locks import Locks
from mainspring.stores.run_state import UNFINISHED, RunState
from mainspring.stores.shortcuts import IndexedMemory, IndexedRunStore
from mainspring.support.log import Log

log = Log(__name__)

KEY_SECONDS = 86_400


@dataclass(slots=True)
class _Thread:
    conversation: Conversation
    messages: list[Message] = field(default_factory=list)
    added: dict[str, int] = field(default_factory=dict)  # how many messages, by run


class InProcessMemory(IndexedMemory):
    """Past `max_conversations`, the one unused for longest is forgotten."""

    def __init__(self, *, max_conversations: int = 10_000) -> None:
        self._max_conversations = max_conversations
        self._threads: OrderedDict[str, _Thread] = OrderedDict()

    async def open(self, conversation_id: str, owner: str | None, title: str) -> Conversation:
        if conversation_id not in self._threads:
            conversation = Conversation(conversation_id, owner, title, time.time())
            self._threads[conversation_id] = _Thread(conversation)
            if len(self._threads) > self._max_conversations:
                forgotten, _ = self._threads.popitem(last=False)
                log.warning("conversation_forgotten", id=forgotten, remedy="add SqlStarter")
        self._threads.move_to_end(conversation_id)
        return self._threads[conversation_id].conversation

    async def get(self, conversation_id: str) -> Conversation | None:
        thread = self._threads.get(conversation_id)
        return thread.conversation if thread else None

    async def messages(self, conversation_id: str) -> Sequence[Message]:
        thread = self._threads.get(conversation_id)
        return list(thread.messages) if thread else []

    async def recent(self, conversation_id: str) -> Sequence[Message]:
        thread = self._threads.get(conversation_id)
        return since_last_cut(reversed(thread.messages)) if thread else []

    async def append(self, run: RunInfo, messages: Sequence[Message]) -> None:
        conversation = await self.open(run.conversation_id or "", run.owner, "")
        thread = self._threads[conversation.id]
        new = messages[thread.added.get(run.run_id, 0) :]
        thread.messages.extend(new)
        thread.added[run.run_id] = thread.added.get(run.run_id, 0) + len(new)
        thread.conversation = replace(conversation, updated_at=time.time())

    async def conversations(
        self, *, of: Principal | None = None, limit: int = 100
    ) -> list[Conversation]:
        return await self.page(of, None, limit)

    async def page(
        self, of: Principal | None, before: Place | None, limit: int
    ) -> list[Conversation]:
        owner, everyones = of and of.key, (thread.conversation for thread in self._threads.values())
        own = (each for each in everyones if of is None or each.owner == owner)
        return nlargest(
            limit, (c for c in own if not before or c.place < before), key=attrgetter("place")
        )

    async def delete(self, conversation_id: str) -> None:
        self._threads.pop(conversation_id, None)


class InProcessRunStore(IndexedRunStore):
    """Keeps the latest finished runs.

    An unfinished run is never dropped, nor one with an idempotency key until a day after it
    ended. Past `max_unfinished` of the two together, new runs are refused.
    """

    def __init__(self, *, max_finished: int = 1000, max_unfinished: int = 100_000) -> None:
        self._max_finished, self._max_unfinished = max_finished, max_unfinished
        self._unfinished: dict[str, RunState] = {}
        self._finished: OrderedDict[str, RunState] = OrderedDict()
        self._keyed: OrderedDict[str, tuple[float, RunState]] = OrderedDict()  # with its expiry
        self._open_in: dict[str | None, set[str]] = {}  # unfinished runs, by conversation
        self._locks = Locks()

    def lock(self, key: str, timeout: float) -> AbstractAsyncContextManager[object]:
        return self._locks.held(key, timeout)

    async def save(self, state: RunState) -> None:
        run_id = state.info.run_id
        stored = self._stored(run_id)
        if stored and stored.epoch != state.epoch:
            raise superseded(run_id)
        if not stored:
            self._make_room()
        messages = stored.messages if stored else []  # so that a save costs only what is new
        messages += state.messages[len(messages) :]
        self._forget(run_id)
        if state.status in UNFINISHED:
            self._unfinished[run_id] = state.copy(messages)
            self._open_in.setdefault(state.info.conversation_id, set()).add(run_id)
        elif state.has_key:
            self._keyed[run_id] = time.monotonic() + KEY_SECONDS, state.copy(messages)
        else:
            self._finished[run_id] = state.copy(messages)
        if len(self._finished) > self._max_finished:
            self._finished.popitem(last=False)

    async def load(self, run_id: str) -> RunState | None:
        stored = self._stored(run_id)
        return stored.copy() if stored else None

    async def claim(self, run_id: str) -> RunState | None:
        if stored := self._stored(run_id):
            stored.epoch += 1
        return await self.load(run_id)

    async def find(
        self,
        *,
        statuses: Collection[RunStatus] | None = None,
        conversation_id: str | None = None,
        of: Principal | None = None,
        limit: int = 100,
    ) -> list[RunState]:
        where = RunFilter(statuses=statuses, conversation_id=conversation_id, of=of)
        return [state.copy() for state in self._newest(where, limit)]

    async def page(self, where: RunFilter, limit: int) -> list[RunOverview]:
        return [*map(RunOverview.of, self._newest(where, limit))]

    async def delete_conversation(self, conversation_id: str) -> None:
        infos = [state.info for state in self._all()]
        doomed = {info.run_id for info in infos if info.conversation_id == conversation_id}
        spent = [s.spent() for s in map(self._stored, doomed) if s and s.has_key]
        while doomed:
            for run_id in doomed:
                self._forget(run_id)
            doomed = {info.run_id for info in infos if info.parent_run_id in doomed}
        for state in spent:
            self._keyed[state.info.run_id] = time.monotonic() + KEY_SECONDS, state

    def _newest(self, where: RunFilter, limit: int) -> list[RunState]:
        if where.statuses is None or not set(where.statuses) <= set(UNFINISHED):
            runs = self._all()
        elif where.conversation_id:  # asked before every run of a conversation
            runs = [self._unfinished[key] for key in self._open_in.get(where.conversation_id, ())]
        else:
            runs = list(self._unfinished.values())
        return nlargest(
            limit, filter(where.matches, runs), key=attrgetter("created_at", "info.run_id")
        )

    def _stored(self, run_id: str) -> RunState | None:
        if run_id in self._keyed:
            return self._keyed[run_id][1]
        return self._unfinished.get(run_id) or self._finished.get(run_id)

    def _all(self) -> list[RunState]:
        keyed = (state for _, state in self._keyed.values())
        return [*self._unfinished.values(), *self._finished.values(), *keyed]

    def _make_room(self) -> None:
        while self._keyed and next(iter(self._keyed.values()))[0] < time.monotonic():
            self._keyed.popitem(last=False)
        if len(self._unfinished) + len(self._keyed) >= self._max_unfinished:
            problem = f"{self._max_unfinished:,} runs are unfinished or have a key in use"
            raise StoreError(f"{problem}. Add SqlStarter.")

    def _forget(self, run_id: str) -> None:
        if state := self._unfinished.pop(run_id, None):
            siblings = self._open_in[state.info.conversation_id]
            siblings.remove(run_id)
            if not siblings:
                del self._open_in[state.info.conversation_id]
        self._finished.pop(run_id, None)
        self._keyed.pop(run_id, None)
