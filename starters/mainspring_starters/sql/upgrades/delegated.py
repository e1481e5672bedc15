"""Version 1 kept a sub-agent's calls only in its own run.

Version 2 has them in the result that the sub-agent gave, where the rule against repeating a write
looks for them.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, TableClause, exists, select

from mainspring_starters.sql.codec import storable
from mainspring_starters.sql.upgrades.version_1 import (
    DAMAGE,
    each_run,
    messages,
    run_messages,
    runs,
)

MAX_RESULT_CHARS = 2000

Json = dict[str, Any]


def copy_sub_agents_calls(connection: Connection) -> None:
    """Runs must have their ledgers by now."""
    has_children = exists().where(runs.alias("child").c.parent_id == runs.c.id)
    for run in each_run(connection, runs.c.parent_id.is_(None), has_children):
        _fill_run(connection, run)


def _fill_run(connection: Connection, run: Row[*tuple[Any, ...]]) -> list[Json]:
    """Fill in its messages, those of its sub-agents first, and return them."""
    by_child = {
        child.id: list(_ended_calls(_fill_run(connection, child), child.state))
        for child in connection.execute(select(runs).where(runs.c.parent_id == run.id)).all()
    }
    if by_child and run.conversation_id is not None:
        in_conversation = messages.c.conversation_id == run.conversation_id
        _fill(connection, messages, in_conversation & (messages.c.run_id == run.id), by_child)
    return _fill(connection, run_messages, run_messages.c.run_id == run.id, by_child)


def _fill(
    connection: Connection,
    table: TableClause,
    which: ColumnElement[bool],
    by_child: dict[str, list[Json]],
) -> list[Json]:
    query = select(table.c.position, table.c.body).where(which).order_by(table.c.position)
    filled = []
    for position, body in connection.execute(query).all():
        with suppress(*DAMAGE):
            message = json.loads(body)
            child_id = "run_" + (message["tool_call_id"] or "").removeprefix("call_")
            if calls := by_child.get(child_id):
                message["delegated"] = calls
                update = table.update().where(which, table.c.position == position)
                connection.execute(update, {"body": storable(message)})
            filled.append(message)
    return filled


def _ended_calls(history: list[Json], state: str) -> Iterator[Json]:
    unanswered: dict[str, Json] = {}
    for message in history:
        with suppress(*DAMAGE):
            unanswered.update((call["id"], call) for call in message["tool_calls"])
            if message["outcome"] and (call := unanswered.pop(message["tool_call_id"], None)):
                yield from message.get("delegated", ())
                result = message["content"][:MAX_RESULT_CHARS]
                yield {"call": call, "outcome": message["outcome"], "result": result}
    # A sub-agent that died in a call could be left so, while its caller went on.
    with suppress(*DAMAGE):
        for key, entry in json.loads(state)["calls"].items():
            if entry["status"] == "started" and key in unanswered:
                yield {"call": unanswered[key], "outcome": "unknown", "result": ""}
