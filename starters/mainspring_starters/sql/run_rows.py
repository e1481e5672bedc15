"""A run as rows: a small one that each save rewrites, and others that are written once."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, select

from mainspring import Principal, RunState, StoreError
from mainspring.stores import RunRequest, superseded
from mainspring_starters.sql.call_log import MAX_INLINE, CallLog
from mainspring_starters.sql.codec import Codec
from mainspring_starters.sql.links import delete_linked
from mainspring_starters.sql.memory import MESSAGE, message_rows
from mainspring_starters.sql.tables import run_calls, run_inputs, run_messages, runs

StoredRun = Row[str, int, int, int, str, str | None]


@dataclass(frozen=True, slots=True)
class _Inputs:
    """What the caller gave. It can be long, and never changes."""

    request: RunRequest = field(default_factory=RunRequest)
    variables: dict[str, Any] = field(default_factory=dict)
    claims: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, state: RunState) -> "_Inputs":
        principal = state.info.principal
        return cls(state.request, state.info.variables, principal.claims if principal else {})

    def put_in(self, state: RunState) -> RunState:
        who = state.info.principal
        principal = who and Principal(who.id, who.roles, self.claims)
        info = replace(state.info, principal=principal, variables=self.variables)
        return replace(state, info=info, request=self.request)


_NO_INPUTS = _Inputs()
_STATE, _INPUTS = Codec(RunState), Codec(_Inputs)

_is_it = runs.c.id == bindparam("key")
_COUNTS = (runs.c.epoch, runs.c.length, runs.c.call_log_length)
STORED_RUNS = select(runs.c.id, *_COUNTS, runs.c.state, run_inputs.c.body).outerjoin(
    run_inputs, run_inputs.c.run_id == runs.c.id
)
_LOAD = STORED_RUNS.where(_is_it)
_HOLD = select(runs.c.created_at, *_COUNTS).where(_is_it).with_for_update()
_CREATE = runs.insert()
_UPDATE = runs.update().where(_is_it)
_CLAIM = _UPDATE.values(epoch=runs.c.epoch + 1)
_ADD_INPUTS = run_inputs.insert()
_ADD_MESSAGES = run_messages.insert()
# Only as many as the row counts, since a save can come between the two reads.
_BODIES = (
    select(run_messages.c.body)
    .where(run_messages.c.run_id == bindparam("key"), run_messages.c.position < bindparam("length"))
    .order_by(run_messages.c.position)
)


def save_run(connection: Connection, state: RunState, length: int, log: CallLog) -> CallLog:
    """Save it with its first `length` messages. `log` is its call log as last seen, or empty."""
    run_id = state.info.run_id
    stored = connection.execute(_HOLD, {"key": run_id}).first()
    # A job that reached two workers can begin twice, both times at epoch 0. The first save wins.
    if stored and (stored.epoch, stored.created_at) != (state.epoch, state.created_at):
        raise superseded(run_id)
    first, logged = (stored.length, stored.call_log_length) if stored else (0, 0)
    if log.length != logged:
        log = CallLog.read(connection, run_id, logged)
    if logged or len(state.calls) > MAX_INLINE:
        log = log.write(connection, run_id, state.calls)

    rest = replace(state, messages=[], epoch=0, calls={} if log.length else state.calls)
    if (inputs := _Inputs.of(state)) != _NO_INPUTS:
        rest = _NO_INPUTS.put_in(rest)
        if not stored:
            connection.execute(_ADD_INPUTS, {"run_id": run_id, "body": _INPUTS.encode(inputs)})
    changing = {
        "status": state.status,
        "length": length,
        "call_log_length": log.length,
        "updated_at": time.time(),
        "state": _STATE.encode(rest),
    }
    if stored:
        connection.execute(_UPDATE, changing | {"key": run_id})
    else:
        connection.execute(_CREATE, changing | _identity(state))
    if rows := message_rows(state.messages[first:length], first, run_id=run_id):
        connection.execute(_ADD_MESSAGES, rows)
    return log


def load_run(connection: Connection, run_id: str) -> RunState | None:
    row = connection.execute(_LOAD, {"key": run_id}).first()
    return read_run(connection, row) if row else None


def claim_run(connection: Connection, run_id: str) -> RunState | None:
    connection.execute(_CLAIM, {"key": run_id})
    return load_run(connection, run_id)


def read_run(connection: Connection, row: StoredRun) -> RunState:
    """`row` is one of `STORED_RUNS`."""
    bodies = connection.scalars(_BODIES, {"key": row.id, "length": row.length}).all()
    try:
        state = _STATE.decode(row.state)
        state.messages, state.epoch = [MESSAGE.decode(body) for body in bodies], row.epoch
        if row.call_log_length:
            state.calls = CallLog.read(connection, row.id, row.call_log_length).entries
        return _INPUTS.decode(row.body).put_in(state) if row.body else state
    except (ValueError, TypeError, KeyError):  # its text can quote the row
        raise StoreError(f"The stored run {row.id} is damaged.") from None


def delete_runs(connection: Connection, which: ColumnElement[bool]) -> None:
    """Also deletes the runs that they started."""
    family = select(runs.c.id).where(which).cte(recursive=True, nesting=True)
    family = family.union(select(runs.c.id).where(runs.c.parent_id == family.c.id))
    ids = select(family.c.id)
    delete_linked(connection, "run", ids)
    for key in (run_messages.c.run_id, run_calls.c.run_id, run_inputs.c.run_id, runs.c.id):
        connection.execute(key.table.delete().where(key.in_(ids)))


def _identity(state: RunState) -> dict[str, object]:
    return {
        "id": state.info.run_id,
        "parent_id": state.info.parent_run_id,
        "conversation_id": state.info.conversation_id,
        "owner": state.info.owner,
        "epoch": state.epoch,
        "created_at": state.created_at,
    }
