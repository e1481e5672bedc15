"""Runs in the database."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractAsyncContextManager
from copy import deepcopy
from dataclasses import replace

from sqlalchemy import Connection

from mainspring import Principal, RunState, RunStore, StoreError
from mainspring.messages import RunStatus
from mainspring.support import Log
from mainspring_starters.sql.call_log import CallLog, RecentLogs
from mainspring_starters.sql.database import Database
from mainspring_starters.sql.memory import has_conversation
from mainspring_starters.sql.run_rows import (
    STORED_RUNS,
    StoredRun,
    claim_run,
    delete_runs,
    load_run,
    read_run,
    save_run,
)
from mainspring_starters.sql.tables import runs

log = Log(__name__)


class SqlRunStore(RunStore):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._call_logs = RecentLogs()

    def lock(self, key: str, timeout: float) -> AbstractAsyncContextManager[object]:
        return self._database.lock(key, timeout)

    async def save(self, state: RunState) -> None:
        # The run goes on while a thread writes, but its messages are only added to.
        snapshot, length = state.copy(state.messages), len(state.messages)
        if state.info.notes:
            snapshot.info = replace(state.info, notes=deepcopy(state.info.notes))
        before = self._call_logs.take(snapshot)
        after = await self._database.write(lambda c: save_run(c, snapshot, length, before))
        self._call_logs.keep(snapshot, after)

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
        query = STORED_RUNS.order_by(runs.c.created_at.desc()).limit(limit)
        if statuses is not None:
            query = query.where(runs.c.status.in_(list(statuses)))
        if conversation_id is not None:
            query = query.where(runs.c.conversation_id == conversation_id)
        if of:
            query = query.where(runs.c.owner == of.key)
        query = query.where(runs.c.parent_id.is_(None))
        return await self._database.read(lambda c: [*_readable(c, c.execute(query).all())])

    async def delete_conversation(self, conversation_id: str) -> None:
        in_it = runs.c.conversation_id == conversation_id

        def delete(connection: Connection) -> None:
            doomed = _readable(connection, connection.execute(STORED_RUNS.where(in_it)).all())
            spent = [state.spent() for state in doomed if state.has_key]
            delete_runs(connection, in_it)
            for state in spent:
                save_run(connection, state, len(state.messages), CallLog())

        await self._database.write(delete)
        # If the messages are here too, deleting them comes next and erases both at once.
        if not await self._database.read(lambda c: has_conversation(c, conversation_id)):
            await self._database.erase_deleted()


def _readable(connection: Connection, rows: Iterable[StoredRun]) -> Iterator[RunState]:
    for row in rows:
        try:
            yield read_run(connection, row)
        except StoreError:
            log.warning("damaged_run_skipped", run_id=row.id)
