"""Version 1 kept a message as text with side fields. Version 2 keeps its ordered parts."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, bindparam, column, select, table, tuple_

from mainspring_starters.sql.codec import storable
from mainspring_starters.sql.upgrades.version_1 import BATCH, DAMAGE

Json = dict[str, Any]


def keep_messages_as_parts(connection: Connection) -> None:
    """The other steps read version 1's messages, so this one comes last."""
    _rewrite(connection, "mainspring_messages", ["id"], "body", _body)
    _rewrite(connection, "mainspring_run_messages", ["run_id", "position"], "body", _body)
    _rewrite(connection, "mainspring_jobs", ["id"], "request", _request)
    _rewrite(connection, "mainspring_jobs", ["id"], "outcome", _outcome)
    _rewrite(connection, "mainspring_job_events", ["job_id", "pulse"], "events", _events)


def _rewrite(
    connection: Connection, name: str, key: list[str], field: str, convert: Callable[[str], str]
) -> None:
    rows = table(name, *map(column, (*key, field)))
    keys = [rows.c[each] for each in key]
    query = first = select(rows).order_by(*keys).limit(BATCH)
    update = rows.update().where(*(each == bindparam(f"at_{each.name}") for each in keys))
    while batch := connection.execute(query).all():
        changes = []
        for *values, text in batch:
            with suppress(*DAMAGE):
                place = {f"at_{each}": value for each, value in zip(key, values, strict=True)}
                changes.append(place | {field: convert(text)})
        if changes:
            connection.execute(update, changes)
        query = first.where(tuple_(*keys) > tuple_(*batch[-1][:-1]))


def _body(text: str) -> str:
    return storable(_with_parts(json.loads(text)))


def _request(text: str) -> str:
    request = json.loads(text)
    return storable(
        request | {"question": request["question"] and _with_parts(request["question"])}
    )


def _outcome(text: str) -> str:
    outcome = json.loads(text)
    outcome["result"]["messages"] = [*map(_with_parts, outcome["result"]["messages"])]
    return storable(outcome)


def _events(lines: str) -> str:
    return "\n".join(map(_event, lines.split("\n")))


def _event(line: str) -> str:
    name, _, text = line.partition(" ")
    if name != "TurnFinished":
        return line
    event = json.loads(text)
    event["response"]["message"] = _with_parts(event["response"]["message"])
    return f"{name} {storable(event)}"


def _with_parts(message: Json) -> Json:
    text = message.pop("content")
    parts = [
        *_reasoning(message.pop("reasoning") or {}),
        *([{"kind": "text", "text": text}] if text else []),
        *(image | {"kind": "image"} for image in message.pop("images")),
        *(call | {"kind": "call"} for call in message.pop("tool_calls")),
    ]
    for ended in message.get("delegated", ()):
        ended["outcome"] = _outcome_of_call(ended["outcome"], ended["result"])
    return message | {"parts": parts, "outcome": _outcome_of_call(message["outcome"], text)}


def _outcome_of_call(outcome: str | None, result: str) -> str | None:
    """Version 1 wrote just this for an exception other than `ToolError`, which leaves doubt."""
    crashed = outcome == "raised" and re.fullmatch(r"Error: The tool failed with \w+\.", result)
    return "unknown" if crashed else outcome


def _reasoning(by_origin: Json) -> Iterator[Json]:
    for origin, value in by_origin.items():
        for each in value if origin == "response_items" else [value]:
            yield {"kind": "reasoning", "origin": origin} | (
                {"text": each} if isinstance(each, str) else {"signature": each}
            )
