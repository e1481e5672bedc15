"""Runs in the database."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractAsyncContextManager, suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any, TypeVar

from sqlalchemy import Connection, Row, Text, column, func, table

from mainspring import ChatMemory, Conversation, Message, Principal, RunState, StoreError
from mainspring.messages import RunStatus
from mainspring.stores import (
    IndexedRunStore,
    Opening,
    RunFilter,
    RunOverview,
    SharedRunStore,
    superseded,
)
from mainspring.support import Log
from mainspring_starters.sql.backend import Fetch
from mainspring_starters.sql.changes import Conflict
from mainspring_starters.sql.columns import escaped, unescaped
from mainspring_starters.sql.database import Database
from mainspring_starters.sql.memory import Query, SqlMemory, has_conversation, newest_first
from mainspring_starters.sql.run_changes import Saved, change_to
from mainspring_starters.sql.run_rows import (
    OVERVIEWS,
    STORED_RUNS,
    claim_run,
    delete_runs,
    hand_bodies_over,
    load_run,
    read_overview,
    read_run,
)
from mainspring_starters.sql.tables import runs
from mainspring_starters.sql.windows import Window, Windows

T = TypeVar("T")

log = Log(__name__)

MAX_REMEMBERED = 10_000
MAX_TRIES = 3

_OPENING = """
    SELECT EXISTS (
        SELECT 1 FROM mainspring_runs
        WHERE conversation_id = :key AND status IN ('running', 'paused')
    ), c.owner, c.title, c.updated_at
    FROM (SELECT 1) AS one LEFT JOIN mainspring_conversations c ON c.id = :key
"""


class SqlRunStore(IndexedRunStore, SharedRunStore):
    def __init__(self, database: Database, windows: Windows) -> None:
        self._database, self._windows = database, windows
        # For each run in progress, so that a save need not read it back.
        self._saved: OrderedDict[tuple[str, int, float], Saved] = OrderedDict()

    def is_shared_with(self, memory: ChatMemory) -> bool:
        return type(memory) is SqlMemory and memory.windows is self._windows

    def lock(self, key: str, timeout: float) -> AbstractAsyncContextManager[object]:
        return self._database.lock(key, timeout)

    async def opening(self, conversation_id: str) -> Opening:
        known = self._windows.get(conversation_id)

        def read(fetch: Fetch) -> tuple[bool, Conversation | None, Window]:
            [(is_busy, owner, title, used)] = fetch(_OPENING, {"key": escaped(conversation_id)})
            if used is None:
                return is_busy, None, Window()
            conversation = Conversation(
                conversation_id, unescaped(owner), unescaped(title) or "", used
            )
            return is_busy, conversation, known.up_to_date(fetch, conversation_id)

        is_busy, conversation, window = await self._database.fetch(read)
        self._windows.keep(conversation_id, window)
        return Opening(conversation, bool(is_busy), window.messages)

    async def save(self, state: RunState) -> None:
        await self._save(state, with_conversation=False)

    async def save_with_conversation(self, state: RunState) -> None:
        saved, info = await self._save(state, with_conversation=True), state.info
        if saved.joined and saved.chars and info.conversation_id:
            joined = [*map(_own_copy, state.messages[: saved.joined])]
            self._windows.note_run(info.conversation_id, info.run_id, joined, saved.chars)

    async def load(self, run_id: str) -> RunState | None:
        return await self._database.read(lambda connection: load_run(connection, run_id))

    async def claim(self, run_id: str) -> RunState | None:
        return await self._database.write(lambda connection: claim_run(connection, run_id))

    async def find(
        self,
        *,
        statuses: Collection[RunStatus] | None = None,
        conversation_id: str | None = None,
        of: Principal | None = None,
        limit: int = 100,
    ) -> list[RunState]:
        where = RunFilter(statuses=statuses, conversation_id=conversation_id, of=of)
        query = _matching(STORED_RUNS, where).limit(limit)
        return await self._database.read(lambda c: _readable(c, c.execute(query).all(), read_run))

    async def page(self, where: RunFilter, limit: int) -> list[RunOverview]:
        query = _matching(OVERVIEWS, where).limit(limit)
        return await self._database.read(
            lambda c: _readable(c, c.execute(query).all(), read_overview)
        )

    async def delete_conversation(self, conversation_id: str) -> None:
        in_it = runs.c.conversation_id == conversation_id

        def delete(connection: Connection) -> None:
            doomed = _readable(
                connection, connection.execute(STORED_RUNS.where(in_it)).all(), read_run
            )
            hand_bodies_over(connection, conversation_id)
            delete_runs(connection, in_it)
            for spent in (state.spent() for state in doomed if state.has_key):
                for write, row in change_to(spent, Saved(), with_conversation=False)[1]:
                    untyped = table(write.table.name, *map(column, write.columns))
                    connection.execute(untyped.insert(), row)

        await self._database.write(delete)
        # If the messages are here too, deleting them comes next and erases both at once.
        if not await self._database.read(lambda c: has_conversation(c, conversation_id)):
            await self._database.erase_deleted()

    async def _save(self, state: RunState, *, with_conversation: bool) -> Saved:
        key = state.info.run_id, state.epoch, state.created_at
        # Taken out, so that a save which fails or is cancelled leaves nothing doubtful behind.
        before = self._saved.pop(key, None) or (None if state.epoch else Saved())
        for _ in range(MAX_TRIES):
            before = before or await self._database.read(lambda c: Saved.read(c, state))
            after, change = change_to(state, before, with_conversation=with_conversation)
            with suppress(Conflict):
                await self._database.commit(change)
                self._remember(key, after)
                return after
            before = None
        raise superseded(state.info.run_id)

    def _remember(self, key: tuple[str, int, float], saved: Saved) -> None:
        if saved.status == "running":
            self._saved[key] = saved
            if len(self._saved) > MAX_REMEMBERED:
                self._saved.popitem(last=False)


def _own_copy(message: Message) -> Message:
    """The run's caller gets these messages too, and may change a call's arguments."""
    if not message.tool_calls:
        return message
    return message.with_calls(
        replace(c, arguments=deepcopy(c.arguments)) for c in message.tool_calls
    )


def _matching(query: Query, where: RunFilter) -> Query:
    query = query.where(runs.c.parent_id.is_(None))
    if where.statuses is not None:
        query = query.where(runs.c.status.in_(list(where.statuses)))
    if where.conversation_id is not None:
        query = query.where(runs.c.conversation_id == where.conversation_id)
    if where.of:
        query = query.where(runs.c.owner == where.of.key)
    if start := escaped(where.start_of_owner):  # not LIKE, which ignores case on SQLite
        query = query.where(func.substr(runs.c.owner, 1, len(start), type_=Text) == start)
    return newest_first(query, (runs.c.created_at, runs.c.id), where.before)


def _readable(
    connection: Connection,
    rows: Iterable[Row[*tuple[Any, ...]]],
    read: Callable[[Connection, Row[*tuple[Any, ...]]], T],
) -> list[T]:
    found = []
    for row in rows:
        try:
            found.append(read(connection, row))
        except StoreError:
            log.warning("damaged_run_skipped", run_id=row.id)
    return found
