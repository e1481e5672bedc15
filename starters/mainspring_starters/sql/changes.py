"""Writes as plain data, so that those of many runs can be committed together.

They go to the driver directly: through SQLAlchemy, a statement costs ten times what SQLite needs.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sqlalchemy import Table

Row = dict[str, Any]  # text, numbers and None. For an `AnyText` column, pass it through `escaped`


@dataclass(frozen=True, slots=True, eq=False)
class Write:
    """One way to write a table's rows: an insert or, with `matching`, an update."""

    table: Table
    columns: Sequence[str]
    _: KW_ONLY
    matching: Sequence[str] = ()  # if no row has these values, the change is a `Conflict`
    or_update: Sequence[str] = ()  # without these, a key that is taken is a `Conflict`

    @property
    def on_conflict(self) -> str:
        """The clause for `or_update`, which both databases write alike."""
        key = ", ".join(f'"{column.name}"' for column in self.table.primary_key)
        changes = ", ".join(f'"{name}" = excluded."{name}"' for name in self.or_update)
        return f"ON CONFLICT ({key}) DO UPDATE SET {changes}" if changes else ""


# All of one change lands, or none. No write of it may depend on another.
Change = Sequence[tuple[Write, Row]]
Batch = dict[Write, list[Row]]


class Refused(Exception):
    """The database rolled a batch back for what was in it. The driver's error is the cause."""


class Conflict(Refused):
    """The rows are not as whoever made the change believed."""


class Blocked(Refused):
    """Someone else holds one of its rows."""


def batch_of(changes: Iterable[Change]) -> Batch:
    batch: Batch = defaultdict(list)
    for change in changes:
        for write, row in change:
            batch[write].append(row)
    return batch
