"""Records as they are made."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from mainspring_starters.audit.log import AuditFilter, AuditLog
from mainspring_starters.audit.record import AuditRecord

POLL_SECONDS = 0.2
GRACE_SECONDS = 2.0


async def follow(
    log: AuditLog, where: AuditFilter, *, backlog: int
) -> AsyncGenerator[AuditRecord, None]:
    """The last `backlog` records, then each call as it pauses or ends.

    A call that is still in flight after a moment is shown too, since its end may never come.
    """
    async with aclosing(log.tail()) as tail:
        await anext(tail)  # before the query, so that nothing falls between the two
        shown = {record.call_id: record for record in await log.query(where, limit=backlog)}
        for record in reversed(shown.values()):
            yield record
        held: dict[str, tuple[float, AuditRecord]] = {}
        async for entries in tail:
            now = time.monotonic()
            for entry in entries:
                held.pop(entry.call_id, None)
                held[entry.call_id] = (now + GRACE_SECONDS * entry.in_flight, entry)
            for record in [entry for due, entry in held.values() if due <= now]:
                del held[record.call_id]
                if where.matches(record) and record != shown.get(record.call_id):
                    yield record
            await asyncio.sleep(0 if entries else POLL_SECONDS)
