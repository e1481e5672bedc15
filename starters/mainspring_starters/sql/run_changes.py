"""A save as a change: the run's own row, and whatever it has gained since the last."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, select

from mainspring import RunState
from mainspring.stores import TITLE_CHARS, RunRequest, in_brief, superseded
from mainspring_starters.sql import tables
from mainspring_starters.sql.call_log import MAX_INLINE, CallLog
from mainspring_starters.sql.changes import Change, Row, Write
from mainspring_starters.sql.columns import escaped
from mainspring_starters.sql.memory import count_joined
from mainspring_starters.sql.run_rows import INPUTS, STATE, Inputs
from mainspring_starters.sql.windows import MESSAGE

_CHANGING = ("length", "call_log_length", "updated_at", "state")
# A job that reached two workers can begin twice, both times at epoch 0. The first save wins.
_IDENTITY = ("id", "epoch", "created_at")

_CREATE = Write(tables.runs, tables.runs.c.keys())
_ADVANCE = Write(tables.runs, _CHANGING, matching=_IDENTITY)  # which touches no index
_CHANGE_STATUS = Write(tables.runs, (*_CHANGING, "status"), matching=_IDENTITY)
_ADD_INPUTS = Write(tables.run_inputs, ["run_id", "body"])
_ADD_MESSAGE = Write(tables.run_messages, ["run_id", "position", "body"])
_USE_CONVERSATION = Write(
    tables.conversations, tables.conversations.c.keys(), or_update=["updated_at"]
)
_JOIN = Write(tables.messages, ["conversation_id", "run_id", "position", "body"])

_run = tables.runs.c
_STORED = select(_run.epoch, _run.created_at, _run.status, _run.length, _run.call_log_length).where(
    _run.id == bindparam("key")
)
_NO_REQUEST, _NO_INPUTS = RunRequest(), Inputs()


@dataclass(frozen=True, slots=True)
class Saved:
    """How much of a run the database has."""

    status: str | None = None  # None if it has nothing
    length: int = 0
    joined: int = 0
    calls: CallLog = field(default_factory=CallLog)
    chars: int | None = 0  # of its messages, if this process has written them all

    @classmethod
    def read(cls, connection: Connection, state: RunState) -> "Saved":
        run_id, conversation_id = state.info.run_id, state.info.conversation_id
        if (row := connection.execute(_STORED, {"key": run_id}).first()) is None:
            return cls()
        if (row.epoch, row.created_at) != (state.epoch, state.created_at):
            raise superseded(run_id)
        joined = count_joined(connection, conversation_id, run_id) if conversation_id else 0
        return cls(
            row.status,
            row.length,
            joined,
            CallLog.read(connection, run_id, row.call_log_length),
            None,
        )


def change_to(state: RunState, before: Saved, *, with_conversation: bool) -> tuple[Saved, Change]:
    key, is_new = escaped(state.info.run_id), before.status is None
    calls, call_rows = before.calls, list[tuple[Write, Row]]()
    if calls.length or len(state.calls) > MAX_INLINE:
        calls, call_rows[:] = calls.extended(state.info.run_id, state.calls)
    write = _CREATE if is_new else _ADVANCE if state.status == before.status else _CHANGE_STATUS
    change = [(write, _run_row(state, calls)), *call_rows]
    if is_new and (inputs := Inputs.of(state)) != _NO_INPUTS:
        change.append((_ADD_INPUTS, {"run_id": key, "body": INPUTS.encode(inputs)}))
    bodies = [MESSAGE.encode(message) for message in state.messages[before.length :]]
    for position, body in enumerate(bodies, before.length):
        change.append((_ADD_MESSAGE, {"run_id": key, "position": position, "body": body}))
    joined = max(before.joined, state.joined if with_conversation else 0)
    if with_conversation and (is_new or joined > before.joined):
        change += _conversation_rows(state, range(before.joined, joined))
    chars = None if before.chars is None else before.chars + sum(map(len, bodies))
    return Saved(state.status, len(state.messages), joined, calls, chars), change


def _run_row(state: RunState, calls: CallLog) -> Row:
    info, rest = state.info, state.copy(messages=[])
    rest.info, rest.request, rest.epoch = in_brief(info), _NO_REQUEST, 0
    if calls.length:
        rest.calls = {}
    return {
        "id": escaped(info.run_id),
        "parent_id": escaped(info.parent_run_id),
        "conversation_id": escaped(info.conversation_id),
        "owner": escaped(info.owner),
        "status": state.status,
        "epoch": state.epoch,
        "length": len(state.messages),
        "created_at": state.created_at,
        "updated_at": time.time(),
        "state": STATE.encode(rest),
        "call_log_length": calls.length,
    }


def _conversation_rows(state: RunState, joining: range) -> Iterator[tuple[Write, Row]]:
    info = state.info
    key, title = escaped(info.conversation_id), escaped(state.messages[0].content[:TITLE_CHARS])
    yield (
        _USE_CONVERSATION,
        {"id": key, "owner": escaped(info.owner), "title": title, "updated_at": time.time()},
    )
    place = {"conversation_id": key, "run_id": escaped(info.run_id), "body": ""}
    for position in joining:
        yield _JOIN, place | {"position": position}
