"""Starters' rows that are deleted with a run or a conversation.

The database records which columns link them, so a process that lacks the starter deletes them too.
"""

import json
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection, Select, column, inspect, select, table

from mainspring_starters.sql.codec import storable
from mainspring_starters.sql.columns import AnyText
from mainspring_starters.sql.schema import Schema
from mainspring_starters.sql.tables import starter_schemas


def links_of(schema: Schema) -> str:
    """The form in which they are recorded."""
    kinds = {"run": schema.deleted_with_run, "conversation": schema.deleted_with_conversation}
    return storable(
        [[kind, str(each.table), each.name] for kind, columns in kinds.items() for each in columns]
    )


def delete_linked(
    connection: Connection, kind: Literal["run", "conversation"], ids: Select[str] | Sequence[str]
) -> None:
    for links in connection.scalars(select(starter_schemas.c.links)).all():
        for linked_to, name, key in json.loads(links):
            # Whoever removes a starter may drop its tables.
            if linked_to == kind and inspect(connection).has_table(name):
                linked = table(name, column(key, AnyText))
                connection.execute(linked.delete().where(linked.c[key].in_(ids)))
