"""Version 1 had a run's calls in `started`, `pending`, `decisions` and `previews`."""

import json
from typing import Any

from sqlalchemy import Connection, select

from mainspring_starters.sql.codec import storable
from mainspring_starters.sql.upgrades.version_1 import DAMAGE, each_run, run_messages, runs


def keep_calls_in_a_ledger(connection: Connection) -> None:
    for run in each_run(connection):
        try:
            state = json.loads(run.state)
            upgraded = _with_ledger(state, _open_calls(connection, run.id, state))
        except DAMAGE:
            continue
        connection.execute(runs.update().where(runs.c.id == run.id), {"state": storable(upgraded)})


def _open_calls(connection: Connection, run_id: str, state: dict[str, Any]) -> list[dict[str, Any]]:
    if state["status"] not in ("running", "paused"):
        return []
    message = run_messages.c
    query = select(message.body).where(message.run_id == run_id).order_by(message.position.desc())
    for results, body in enumerate(connection.scalars(query).all()):
        if (said := json.loads(body))["role"] != "tool":
            return list(said["tool_calls"][results:])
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
