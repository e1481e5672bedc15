"""A run's call entries, once they are too many to write again at each save.

Each save then adds a row of what changed. Rows are never altered and the run's row counts them,
so a reader gets the entries of one save, whatever is written meanwhile.
"""

from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, select

from mainspring.stores import CallEntry
from mainspring_starters.sql.changes import Change, Write
from mainspring_starters.sql.codec import Codec
from mainspring_starters.sql.columns import escaped
from mainspring_starters.sql.tables import run_calls

Entries = dict[str, CallEntry]

MAX_INLINE = 8  # so few cost less in the run's own row than one more statement would

_CHANGE = Codec(tuple[list[str], Entries])  # the ids removed, and then the entries set
_ADD = Write(run_calls, ["run_id", "position", "body"])
_BODIES = (
    select(run_calls.c.body)
    .where(run_calls.c.run_id == bindparam("key"), run_calls.c.position < bindparam("length"))
    .order_by(run_calls.c.position)
)


@dataclass(frozen=True, slots=True)
class CallLog:
    """The entries that the first `length` rows of a run add up to."""

    length: int = 0
    entries: Entries = field(default_factory=dict)

    @classmethod
    def read(cls, connection: Connection, run_id: str, length: int) -> "CallLog":
        entries: Entries = {}
        for body in connection.scalars(_BODIES, {"key": run_id, "length": length}).all():
            removed, changed = _CHANGE.decode(body)
            for key in removed:
                del entries[key]
            entries.update(changed)
        return cls(length, entries)

    def extended(self, run_id: str, entries: Entries) -> tuple["CallLog", Change]:
        """With the row that leads from this log to `entries`, if they differ."""
        removed, changed = _difference(self.entries, entries)
        if not (removed or changed):
            return self, []
        body = _CHANGE.encode((removed, changed))
        row = {"run_id": escaped(run_id), "position": self.length, "body": body}
        return CallLog(self.length + 1, entries.copy()), [(_ADD, row)]


def _difference(before: Entries, after: Entries) -> tuple[list[str], Entries]:
    if list(before) == list(after)[: len(before)]:
        removed = []
    else:
        removed = [key for key in before if key not in after]
        kept = [key for key in before if key in after]
        if kept != list(after)[: len(kept)]:  # the order is that in which calls are shown
            return list(before), after
    # Entries are immutable, so nearly all are settled by `is`.
    was = before.get
    return removed, {k: new for k, new in after.items() if was(k) is not new and was(k) != new}
