"""Runs in the database: a small row that each save rewrites, and messages that are only added."""

import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, Row, bindparam, select

from mainspring import Principal, RunState, RunStore, StoreError
from mainspring.messages import RunStatus
from mainspring.stores import superseded
from mainspring.support import Log
from mainspring_starters.sql.codec import Codec
from mainspring_starters.sql.database import Database
from mainspring_starters.sql.memory import MESSAGE, has_conversation, message_rows
from mainspring_starters.sql.schema import jobs, run_messages, runs

log = Log(__name__)

_Stored = Row[str, int, int, str]

_STATE = Codec(RunState)

_is_it = runs.c.id == bindparam("key")
_STATES = select(runs.c.id, runs.c.epoch, runs.c.length, runs.c.state)
_LOAD = _STATES.where(_is_it)
_HOLD = select(runs.c.epoch, runs.c.created_at, runs.c.length).where(_is_it).with_for_update()
_CREATE = runs.insert()
_UPDATE = runs.update().where(_is_it)
_CLAIM = _UPDATE.values(epoch=runs.c.epoch + 1)
_ADD = run_messages.insert()
# Only as many as the row counts, since a save can come between the two reads.
_BODIES = (
    select(run_messages.c.body)
    .where(run_messages.c.run_id == bindparam("key"), run_messages.c.position < bindparam("length"))
    .order_by(run_messages.c.position)
)


class SqlRunStore(RunStore):
    def __init__(self, database: Database) -> None:
        self._database = database

    def lock(self, key: str, timeout: float) -> AbstractAsyncContextManager[object]:
        return self._database.lock(key, timeout)

    async def save(self, state: RunState) -> None:
        # The run goes on while a thread writes, but its messages are only added to.
        snapshot, length = state.copy(state.messages), len(state.messages)
        await self._database.write(lambda connection: _save(connection, snapshot, length))

    async def load(self, run_id: str) -> RunState | None:
        return await self._database.read(lambda connection: _load(connection, run_id))

    async def claim(self, run_id: str) -> RunState | None:
        def claim(connection: Connection) -> RunState | None:
            connection.execute(_CLAIM, {"key": run_id})
            return _load(connection, run_id)

        return await self._database.write(claim)

    async def find(
        self,
        *,
        statuses: Collection[RunStatus] | None = None,
        conversation_id: str | None = None,
        of: Principal | None = None,
        limit: int = 100,
    ) -> list[RunState]:
        query = _STATES.order_by(runs.c.created_at.desc()).limit(limit)
        if statuses is not None:
            query = query.where(runs.c.status.in_(list(statuses)))
        if conversation_id is not None:
            query = query.where(runs.c.conversation_id == conversation_id)
        if of:
            query = query.where(runs.c.owner == of.id)
        query = query.where(runs.c.parent_id.is_(None))
        return await self._database.read(lambda c: [*_readable(c, c.execute(query).all())])

    async def delete_conversation(self, conversation_id: str) -> None:
        in_it = runs.c.conversation_id == conversation_id

        def delete(connection: Connection) -> None:
            doomed = _readable(connection, connection.execute(_STATES.where(in_it)).all())
            spent = [state.spent() for state in doomed if state.has_key]
            delete_runs(connection, in_it)
            for state in spent:
                _save(connection, state, len(state.messages))

        await self._database.write(delete)
        # If the messages are here too, deleting them comes next and erases both at once.
        if not await self._database.read(lambda c: has_conversation(c, conversation_id)):
            await self._database.erase_deleted()


def delete_runs(connection: Connection, which: ColumnElement[bool]) -> None:
    """Also deletes the runs that they started."""
    family = select(runs.c.id).where(which).cte(recursive=True, nesting=True)
    family = family.union(select(runs.c.id).where(runs.c.parent_id == family.c.id))
    for table in (jobs, run_messages):
        connection.execute(table.delete().where(table.c.run_id.in_(select(family))))
    connection.execute(runs.delete().where(runs.c.id.in_(select(family))))


def _save(connection: Connection, state: RunState, length: int) -> None:
    run_id = state.info.run_id
    changing = {
        "status": state.status,
        "length": length,
        "updated_at": time.time(),
        "state": _STATE.encode(replace(state, messages=[], epoch=0)),
    }
    stored = connection.execute(_HOLD, {"key": run_id}).first()
    if stored is None:
        connection.execute(_CREATE, changing | _identity(state))
    # A job that reached two workers can begin twice, both times at epoch 0. The first save wins.
    elif (stored.epoch, stored.created_at) == (state.epoch, state.created_at):
        connection.execute(_UPDATE, changing | {"key": run_id})
    else:
        raise superseded(run_id)
    first = stored.length if stored else 0
    if rows := message_rows(state.messages[first:length], first, run_id=run_id):
        connection.execute(_ADD, rows)


def _identity(state: RunState) -> dict[str, object]:
    return {
        "id": state.info.run_id,
        "parent_id": state.info.parent_run_id,
        "conversation_id": state.info.conversation_id,
        "owner": state.info.owner,
        "epoch": state.epoch,
        "created_at": state.created_at,
    }


def _load(connection: Connection, run_id: str) -> RunState | None:
    row = connection.execute(_LOAD, {"key": run_id}).first()
    return _state(connection, row) if row else None


def _readable(connection: Connection, rows: Iterable[_Stored]) -> Iterator[RunState]:
    for row in rows:
        try:
            yield _state(connection, row)
        except StoreError:
            log.warning("damaged_run_skipped", run_id=row.id)


def _state(connection: Connection, row: _Stored) -> RunState:
    bodies = connection.scalars(_BODIES, {"key": row.id, "length": row.length}).all()
    try:
        messages = [MESSAGE.decode(body) for body in bodies]
        return replace(_STATE.decode(row.state), messages=messages, epoch=row.epoch)
    except (ValueError, TypeError):  # its text can quote the row
        raise StoreError(f"The stored run {row.id} is damaged.") from None
