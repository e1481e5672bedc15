"""Reading and deleting a run's rows: a small one that each save rewrites, and others."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, select

from mainspring import Principal, RunState, StoreError
from mainspring.stores import RunOverview, RunRequest
from mainspring_starters.sql.call_log import CallLog
from mainspring_starters.sql.codec import Codec
from mainspring_starters.sql.links import delete_linked
from mainspring_starters.sql.tables import messages, run_calls, run_inputs, run_messages, runs
from mainspring_starters.sql.windows import MESSAGE


@dataclass(frozen=True, slots=True)
class Inputs:
    """What the caller gave. It can be long, and never changes."""

    request: RunRequest = field(default_factory=RunRequest)
    variables: dict[str, Any] = field(default_factory=dict)
    claims: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, state: RunState) -> "Inputs":
        principal = state.info.principal
        return cls(state.request, state.info.variables, principal.claims if principal else {})

    def put_in(self, state: RunState) -> RunState:
        who = state.info.principal
        principal = who and Principal(who.id, who.roles, self.claims)
        info = replace(state.info, principal=principal, variables=self.variables)
        return replace(state, info=info, request=self.request)


STATE, INPUTS = Codec(RunState), Codec(Inputs)

_is_it = runs.c.id == bindparam("key")
_COUNTS = (runs.c.epoch, runs.c.length, runs.c.call_log_length)
STORED_RUNS = select(runs.c.id, *_COUNTS, runs.c.state, run_inputs.c.body).outerjoin(
    run_inputs, run_inputs.c.run_id == runs.c.id
)
OVERVIEWS = select(runs.c.id, runs.c.status, runs.c.call_log_length, runs.c.state)
_LOAD = STORED_RUNS.where(_is_it)
_CLAIM = runs.update().where(_is_it).values(epoch=runs.c.epoch + 1)
# Only as many as the row counts, since a save can come between the two reads.
_BODIES = (
    select(run_messages.c.body)
    .where(run_messages.c.run_id == bindparam("key"), run_messages.c.position < bindparam("length"))
    .order_by(run_messages.c.position)
)


def load_run(connection: Connection, run_id: str) -> RunState | None:
    row = connection.execute(_LOAD, {"key": run_id}).first()
    return read_run(connection, row) if row else None


def claim_run(connection: Connection, run_id: str) -> RunState | None:
    connection.execute(_CLAIM, {"key": run_id})
    return load_run(connection, run_id)


def read_run(connection: Connection, row: Row[*tuple[Any, ...]]) -> RunState:
    """`row` is one of `STORED_RUNS`."""
    bodies = connection.scalars(_BODIES, {"key": row.id, "length": row.length}).all()
    with _reading(row.id):
        state = _state(connection, row, with_calls=True)
        state.messages, state.epoch = [MESSAGE.decode(body) for body in bodies], row.epoch
        return INPUTS.decode(row.body).put_in(state) if row.body else state


def read_overview(connection: Connection, row: Row[*tuple[Any, ...]]) -> RunOverview:
    """`row` is one of `OVERVIEWS`."""
    with _reading(row.id):
        return RunOverview.of(_state(connection, row, with_calls=row.status == "paused"))


def _state(connection: Connection, row: Row[*tuple[Any, ...]], *, with_calls: bool) -> RunState:
    state = STATE.decode(row.state)
    if with_calls and row.call_log_length:
        state.calls = CallLog.read(connection, row.id, row.call_log_length).entries
    return state


@contextmanager
def _reading(run_id: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError):  # its text can quote the row
        raise StoreError(f"The stored run {run_id} is damaged.") from None


def hand_bodies_over(connection: Connection, conversation_id: str) -> None:
    """Give a conversation the text of its messages, so that it outlasts the runs that had it."""
    own, theirs = messages.c, run_messages.c
    body = select(theirs.body).where(theirs.run_id == own.run_id, theirs.position == own.position)
    lacking = (own.conversation_id == conversation_id) & (own.body == "")
    connection.execute(messages.update().where(lacking).values(body=body.scalar_subquery()))


def delete_runs(connection: Connection, which: ColumnElement[bool]) -> None:
    """Also deletes the runs that they started."""
    family = select(runs.c.id).where(which).cte(recursive=True, nesting=True)
    family = family.union(select(runs.c.id).where(runs.c.parent_id == family.c.id))
    ids = select(family.c.id)
    delete_linked(connection, "run", ids)
    for key in (run_messages.c.run_id, run_calls.c.run_id, run_inputs.c.run_id, runs.c.id):
        connection.execute(key.table.delete().where(key.in_(ids)))
