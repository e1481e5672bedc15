"""The audit trail in `SqlStarter`'s database."""

import time
from collections.abc import AsyncGenerator, Sequence

from sqlalchemy import ColumnElement, Connection, Row, Select, exists, func, select

from mainspring.agent import Queued
from mainspring.stores import Place
from mainspring_starters.audit.log import EVERYTHING, AuditFilter, AuditLog
from mainspring_starters.audit.record import AuditRecord
from mainspring_starters.audit.tables import audit
from mainspring_starters.sql import Database, Write, escaped

BATCH = 200
# PostgreSQL can commit a row after one with a higher id. A follower looks this long for it.
GAP_SECONDS = 60
MAX_GAPS = 500

_COPIED = ("call_id", "run_id", "conversation_id", "principal", "agent", "tool", "outcome")
_ADD = Write(audit, [*_COPIED, "time", "record"])
_ENTRIES = select(audit.c.id, audit.c.record).limit(BATCH)


class SqlAuditLog(AuditLog):
    def __init__(self, database: Database) -> None:
        self._database = database

    async def append(self, entry: AuditRecord) -> None:
        await self.queue(entry)

    def queue(self, entry: AuditRecord) -> Queued:
        row: dict[str, object] = {name: escaped(getattr(entry, name)) for name in _COPIED}
        row.update(time=entry.time.timestamp(), record=entry.to_json())
        return Queued(self._database.queue([(_ADD, row)]))

    async def withdraw_values(self, record: AuditRecord) -> None:
        entries = select(audit.c.id, audit.c.record).where(audit.c.call_id == record.call_id)

        def overwrite(connection: Connection) -> None:
            for row in connection.execute(entries).all():
                if (entry := AuditRecord.from_json(row.record)) and entry != record:
                    update = audit.update().where(audit.c.id == row.id)
                    connection.execute(update, {"record": entry.without_values().to_json()})

        await self._database.write(overwrite)

    def records(self, where: AuditFilter = EVERYTHING) -> AsyncGenerator[AuditRecord, None]:
        return self.records_after(None, where)

    async def records_after(
        self, place: Place | None, where: AuditFilter
    ) -> AsyncGenerator[AuditRecord, None]:
        newest = await self._last_id()
        matching = _ENTRIES.where(_is_latest(newest), *_conditions(where))
        below = await self._id_of(place) if place else newest + 1
        while rows := await self._rows(
            matching.where(audit.c.id < below).order_by(audit.c.id.desc())
        ):
            below = rows[-1].id
            for record in filter(where.matches, _decoded(rows)):
                yield record

    async def tail(self) -> AsyncGenerator[list[AuditRecord], None]:
        last = await self._last_id()
        gaps: dict[int, float] = {}
        yield []
        while True:
            unseen = (audit.c.id > last) | audit.c.id.in_(gaps)
            rows = await self._rows(_ENTRIES.where(unseen).order_by(audit.c.id))
            now = time.monotonic()
            for row in rows:
                gaps.pop(row.id, None)
                gaps.update(dict.fromkeys(range(last + 1, row.id)[-MAX_GAPS:], now + GAP_SECONDS))
                last = max(last, row.id)
            gaps = {gap: until for gap, until in list(gaps.items())[-MAX_GAPS:] if until > now}
            yield _decoded(rows)

    async def _last_id(self) -> int:
        await self._database.flush()
        return await self._database.read(lambda c: c.scalar(select(func.max(audit.c.id)))) or 0

    async def _id_of(self, place: Place) -> int:
        query = select(func.max(audit.c.id)).where(
            audit.c.call_id == place.id, audit.c.time == place.time
        )
        return await self._database.read(lambda connection: connection.scalar(query)) or 0

    async def _rows(self, statement: Select[int, str]) -> Sequence[Row[int, str]]:
        return await self._database.read(lambda connection: connection.execute(statement).all())


def _is_latest(newest: int) -> ColumnElement[bool]:
    """As of one moment, or a call that ends between two batches would be in neither."""
    later = audit.alias("later")
    return ~exists().where(
        later.c.run_id == audit.c.run_id,  # implied by the call's id, but it has the index
        later.c.call_id == audit.c.call_id,
        later.c.id > audit.c.id,
        later.c.id <= newest,
    )


def _conditions(where: AuditFilter) -> list[ColumnElement[bool]]:
    conditions = [audit.c[name] == value for name, value in where.equalities().items()]
    if where.since:
        conditions.append(audit.c.time >= where.since.timestamp())
    if where.before:
        conditions.append(audit.c.time < where.before.timestamp())
    return conditions


def _decoded(rows: Sequence[Row[int, str]]) -> list[AuditRecord]:
    return [record for row in rows if (record := AuditRecord.from_json(row.record))]
