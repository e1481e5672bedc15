"""Where records are kept.

A call leaves an entry when it pauses, begins and ends, and its latest entry is its record. No entry
is ever removed.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BufferedIOBase

from mainspring.stores import Place
from mainspring_starters.audit.record import AuditOutcome, AuditRecord
from mainspring_starters.contracts import FileKeeper

_ENTRY_START = re.compile(rb'\{"version":\d+,"time":"[^"]+","call_id":')
_MAX_LINE_BYTES = 1 << 16
_COMPARED = ("tool", "outcome", "principal", "agent", "run_id", "conversation_id", "call_id")


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditFilter:
    """A record must match all that is given. A time without a zone is local."""

    tool: str | None = None
    outcome: AuditOutcome | None = None
    principal: str | None = None
    tenant: str | None = None
    agent: str | None = None
    run_id: str | None = None
    conversation_id: str | None = None
    call_id: str | None = None
    since: datetime | None = None
    before: datetime | None = None

    def __post_init__(self) -> None:
        for name in ("since", "before"):
            object.__setattr__(self, name, _zoned(getattr(self, name)))

    def equalities(self) -> dict[str, str]:
        return {name: value for name in _COMPARED if (value := getattr(self, name)) is not None}

    def matches(self, record: AuditRecord) -> bool:
        return (
            all(getattr(self, name) in (None, getattr(record, name)) for name in _COMPARED)
            and self.tenant in (None, record.tenant)
            and (self.since is None or record.time >= self.since)
            and (self.before is None or record.time < self.before)
        )


def _zoned(moment: datetime | None) -> datetime | None:
    try:
        return moment if moment is None or moment.tzinfo else moment.astimezone()
    except (ValueError, OverflowError, OSError):  # at an end of the calendar, any zone will do
        return moment and moment.replace(tzinfo=UTC)


EVERYTHING = AuditFilter()


class AuditLog(FileKeeper, ABC):
    """Declare a bean of this type to keep the trail elsewhere. Failures are `StoreError`s."""

    def recognises(self, content: BufferedIOBase) -> bool:
        """A rotated or exported trail can have any name. Its first line may be torn."""
        return any(_ENTRY_START.match(content.readline(_MAX_LINE_BYTES)) for _ in range(2))

    def prepare(self) -> None:
        """Called at start-up by an application that will write, and not by one that only reads."""

    @abstractmethod
    async def append(self, entry: AuditRecord) -> None:
        """An entry that is `in_flight` must be durable when this returns."""

    def queue(self, entry: AuditRecord) -> Awaitable[None]:
        """`append`, for an entry that a save of its run is about to follow."""
        return self.append(entry)

    async def withdraw_values(self, record: AuditRecord) -> None:
        """This call's other entries hold a secret. Put `entry.without_values()` in their place."""

    @abstractmethod
    def records(self, where: AuditFilter = EVERYTHING) -> AsyncGenerator[AuditRecord, None]:
        """One record for each matching call, the newest first."""

    @abstractmethod
    def tail(self) -> AsyncGenerator[list[AuditRecord], None]:
        """Without end or waiting: the entries appended since the last step, at first none."""

    async def records_after(
        self, place: Place, where: AuditFilter
    ) -> AsyncGenerator[AuditRecord, None]:
        """`records`, from the one that follows this entry."""
        async with aclosing(self.records(where)) as records:
            async for record in records:
                if record.place < place:
                    yield record

    async def query(
        self, where: AuditFilter = EVERYTHING, *, limit: int = 100, cursor: str | None = None
    ) -> list[AuditRecord]:
        """The newest `limit` matching records, the newest first."""
        found: list[AuditRecord] = []
        matching = (
            self.records_after(Place.of_cursor(cursor), where) if cursor else self.records(where)
        )
        async with aclosing(matching) as records:
            while len(found) < limit and (record := await anext(records, None)):
                found.append(record)
        return found
