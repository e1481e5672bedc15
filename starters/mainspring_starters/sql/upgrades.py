"""The steps from each schema version to the next. Each names its own tables and fields, so that
it stays true whatever later versions do."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, column, select, table

from mainspring_starters.sql.codec import storable

Upgrade = Callable[[Connection], object]

BATCH = 500


def _keep_calls_in_a_ledger(connection: Connection) -> None:
    """Version 1 had a run's calls in `started`, `pending`, `decisions` and `previews`."""
    runs = table("mainspring_runs", column("id"), column("state"))
    after = ""
    while rows := connection.execute(
        select(runs).where(runs.c.id > after).order_by(runs.c.id).limit(BATCH)
    ).all():
        for after, text in rows:
            try:
                state = json.loads(text)
                upgraded = _with_ledger(state, _open_calls(connection, after, state))
            except (ValueError, TypeError, LookupError, AttributeError):
                continue  # it was damaged already, and is reported so when it is read
            connection.execute(
                runs.update().where(runs.c.id == after), {"state": storable(upgraded)}
            )


def _open_calls(connection: Connection, run_id: str, state: dict[str, Any]) -> list[dict[str, Any]]:
    if state["status"] not in ("running", "paused"):
        return []
    messages = table(
        "mainspring_run_messages", column("run_id"), column("position"), column("body")
    )
    newest_first = messages.c.position.desc()
    query = select(messages.c.body).where(messages.c.run_id == run_id).order_by(newest_first)
    for results, body in enumerate(connection.scalars(query).all()):
        if (message := json.loads(body))["role"] != "tool":
            return list(message["tool_calls"][results:])
    return []


def _with_ledger(state: dict[str, Any], open_calls: list[dict[str, Any]]) -> dict[str, Any]:
    started, previews, decisions = (
        state.pop("started"),
        state.pop("previews"),
        state.pop("decisions"),
    )
    own = {call["id"] for call in open_calls}
    calls: dict[str, dict[str, Any]] = {}
    for key in (*previews, *decisions):
        decided = "decided" if key in decisions else "open"
        status = decided if key in own else "recorded"
        calls[key] = {
            "status": status,
            "decision": decisions.get(key),
            "preview": previews.get(key),
        }
    for key in own.intersection(started):
        calls[key] = calls.get(key, {}) | {"status": "started"}
    for shown in state.pop("pending"):
        key = shown["id"]
        calls[key] = {"status": "waiting", "shown": shown, "preview": previews.get(key)}
        if key not in own:  # a sub-agent's, which only the first open call can have started
            calls[key]["caller"] = caller = open_calls[0]["id"]
            calls[caller] = {"status": "delegated"}
    # Which tools were read-only was not stored, so any call counts as a write.
    return state | {"calls": calls, "wrote": state["calls_made"] > len(own) or bool(started)}


# The first takes version 1 to version 2, and so on.
UPGRADES: Sequence[Upgrade] = (_keep_calls_in_a_ledger,)
