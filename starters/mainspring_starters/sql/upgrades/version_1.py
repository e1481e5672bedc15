"""The tables of version 1, as far as its upgrade reads them."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, column, select, table

BATCH = 500
# What reading a row raises if it was damaged already. It is left, and reported when it is read.
DAMAGE = (ValueError, TypeError, LookupError, AttributeError)

runs = table("mainspring_runs", *map(column, ("id", "parent_id", "conversation_id", "state")))
run_messages = table("mainspring_run_messages", *map(column, ("run_id", "position", "body")))
messages = table(
    "mainspring_messages", *map(column, ("conversation_id", "run_id", "position", "body"))
)


def each_run(
    connection: Connection, *conditions: ColumnElement[bool]
) -> Iterator[Row[*tuple[Any, ...]]]:
    query, after = select(runs).where(*conditions).order_by(runs.c.id).limit(BATCH), ""
    while rows := connection.execute(query.where(runs.c.id > after)).all():
        yield from rows
        after = rows[-1].id
