"""Deleting what has not been used for a time.

An unfinished run is kept, with its conversation: it waits for a person, to approve a call or to
look into a crash.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from sqlalchemy import Connection, Select, exists, select

from mainspring import RunConflictError, StoreError
from mainspring.stores import UNFINISHED
from mainspring.support import Log, cancel_and_wait
from mainspring_starters.sql.database import Database
from mainspring_starters.sql.memory import delete_messages
from mainspring_starters.sql.run_rows import delete_runs
from mainspring_starters.sql.tables import conversations, runs

log = Log(__name__)

DAY = 86_400
LONGEST_INTERVAL, SHORTEST_INTERVAL = 3600, 1
BATCH = 500


class Retention:
    def __init__(self, database: Database, *, days: float) -> None:
        self._database = database
        self._seconds = days * DAY
        self._must_erase = False  # outlasts a sweep that fails

    @asynccontextmanager
    async def in_background(self) -> AsyncIterator["Retention"]:
        task = asyncio.create_task(self._repeat())
        try:
            yield self
        finally:
            await cancel_and_wait([task])

    async def sweep(self) -> None:
        """Delete all that has expired. A conversation that is in use is left."""
        cutoff = time.time() - self._seconds
        while await self._sweep_conversations(cutoff) == BATCH:
            pass
        while await self._sweep_lone_runs(cutoff) == BATCH:
            pass
        if self._must_erase:
            await self._database.erase_deleted()
            self._must_erase = False

    async def _repeat(self) -> None:
        while True:
            try:
                await self.sweep()
            except StoreError as error:
                log.warning("retention_failed", error=str(error))
            await asyncio.sleep(max(SHORTEST_INTERVAL, min(LONGEST_INTERVAL, self._seconds / 10)))

    async def _sweep_conversations(self, cutoff: float) -> int:
        expired = _expired(cutoff).limit(BATCH)
        deleted = 0
        for key in await self._database.read(lambda c: c.scalars(expired).all()):
            with suppress(RunConflictError):
                async with self._database.lock(f"conversation {key}", 0):
                    await self._database.write(partial(_delete_if_expired, key, cutoff))
                    deleted += 1
                    self._must_erase = True
        return deleted

    async def _sweep_lone_runs(self, cutoff: float) -> int:
        if deleted := await self._database.write(partial(_delete_lone_runs, cutoff)):
            self._must_erase = True
        return deleted


def _expired(cutoff: float) -> Select[str]:
    alive = runs.c.status.in_(UNFINISHED) | (runs.c.updated_at >= cutoff)
    in_use = exists().where(runs.c.conversation_id == conversations.c.id, alive)
    return select(conversations.c.id).where(conversations.c.updated_at < cutoff, ~in_use)


def _delete_if_expired(key: str, cutoff: float, connection: Connection) -> None:
    if connection.scalar(_expired(cutoff).where(conversations.c.id == key)) is not None:
        delete_runs(connection, runs.c.conversation_id == key)
        delete_messages(connection, key)


def _delete_lone_runs(cutoff: float, connection: Connection) -> int:
    lone = runs.c.conversation_id.is_(None) & runs.c.parent_id.is_(None)
    old = (runs.c.created_at < cutoff) & (runs.c.updated_at < cutoff)
    ended = runs.c.status.not_in(UNFINISHED)
    keys = connection.scalars(select(runs.c.id).where(lone, old, ended).limit(BATCH)).all()
    delete_runs(connection, runs.c.id.in_(keys))
    return len(keys)
