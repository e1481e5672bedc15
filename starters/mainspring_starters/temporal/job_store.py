"""Jobs in the database, where clients leave requests and workers leave events and outcomes.

A job gets one outcome. Each time a worker takes it, its `attempt` rises, and whoever had it before
can write no more.
"""

import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Literal, TypeVar

from sqlalchemy import Connection, bindparam, select

from mainspring import Event, NotFoundError
from mainspring_starters.sql import Database
from mainspring_starters.temporal.tables import job_events, jobs
from mainspring_starters.temporal.wire import OUTCOME, REQUEST, Outcome, Request, decode_events

T = TypeVar("T")
Instruction = Literal["go on", "cancel", "leave"]

# How long an ended job's events and outcome stay, for clients that still follow it.
LINGER = 600
BATCH = 200

_is_it = jobs.c.id == bindparam("key")
_is_open = jobs.c.outcome.is_(None)
_PROGRESS = select(jobs.c.pulse, jobs.c.outcome, jobs.c.cancelled).where(_is_it)
_TAKE = jobs.update().where(_is_it, _is_open).values(attempt=jobs.c.attempt + 1)
_TAKEN = select(jobs.c.attempt, jobs.c.request, jobs.c.cancelled).where(_is_it)
_WHILE_MINE = jobs.update().where(_is_it, _is_open, jobs.c.attempt == bindparam("mine"))
_PULSE = _WHILE_MINE.values(pulse=jobs.c.pulse + 1)
_ADD = job_events.insert()
_EVENTS = (
    select(job_events.c.pulse, job_events.c.events)
    .where(job_events.c.job_id == bindparam("key"), job_events.c.pulse > bindparam("after"))
    .order_by(job_events.c.pulse)
    .limit(BATCH)
)


@dataclass(frozen=True)
class Assignment:
    job_id: str
    attempt: int
    request: Request
    cancelled: bool


@dataclass(frozen=True)
class Progress:
    pulse: int  # ask for what comes after this one next
    events: list[Event]
    outcome: Outcome | None


class JobStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def post(self, job_id: str, request: Request, *, lifetime: float) -> None:
        now = time.time()
        row = {"id": job_id, "run_id": request.info.run_id, "request": REQUEST.encode(request)}
        times = {"created_at": now, "expires_at": now + lifetime}
        await self._database.write(lambda c: c.execute(jobs.insert(), row | times).close())

    async def of_run(self, run_id: str) -> dict[str, bool]:
        """Each job, the oldest first, and whether it is still open."""
        query = (
            select(jobs.c.id, _is_open).where(jobs.c.run_id == run_id).order_by(jobs.c.created_at)
        )
        return await self._database.read(lambda c: dict(c.execute(query).all()))

    async def take(self, job_id: str) -> Assignment | None:
        """None if the job has ended."""

        def take(connection: Connection) -> Assignment | None:
            connection.execute(_TAKE, {"key": job_id})
            attempt, request, cancelled = _known(
                connection.execute(_TAKEN, {"key": job_id}).first()
            )
            return (
                Assignment(job_id, attempt, REQUEST.decode(request), cancelled) if request else None
            )

        return await self._database.write(take)

    async def report(
        self, job: Assignment, events: Sequence[str], outcome: Outcome | None = None
    ) -> Instruction:
        """Add encoded events, show that the worker lives, and end the job if it has an outcome."""

        def report(connection: Connection) -> Instruction:
            mine = {"key": job.job_id, "mine": job.attempt}
            if not connection.execute(_PULSE, mine).rowcount:
                return "leave"
            now = connection.execute(_PROGRESS, {"key": job.job_id}).one()
            if events:
                row = {"job_id": job.job_id, "pulse": now.pulse, "events": "\n".join(events)}
                connection.execute(_ADD, row)
            if outcome:
                connection.execute(_WHILE_MINE, mine | _ending(outcome))
            return "cancel" if now.cancelled else "go on"

        return await self._database.write(report)

    async def progress(self, job_id: str, *, after: int | None) -> Progress:
        """With `after=None`, no events are read."""

        def read(connection: Connection) -> Progress:
            # The outcome is read first, so that no event can be missed that came before it.
            job = _known(connection.execute(_PROGRESS, {"key": job_id}).first())
            rows = []
            if after is not None and job.pulse > after:
                rows = list(connection.execute(_EVENTS, {"key": job_id, "after": after}))
            events = [event for row in rows for event in decode_events(row.events)]
            if len(rows) == BATCH:
                return Progress(rows[-1].pulse, events, None)
            pulse = max(job.pulse, rows[-1].pulse if rows else 0)
            return Progress(pulse, events, OUTCOME.decode(job.outcome) if job.outcome else None)

        return await self._database.read(read)

    async def cancel(self, job_id: str) -> None:
        """From here on, the job begins no tool."""
        marked = jobs.update().where(jobs.c.id == job_id).values(cancelled=True)
        await self._database.write(lambda connection: connection.execute(marked).close())

    async def end(self, job_id: str, outcome: Outcome) -> None:
        """For a job that no worker has. It keeps the outcome that it has, if any."""
        ended = jobs.update().where(jobs.c.id == job_id, _is_open).values(_ending(outcome))
        await self._database.write(lambda connection: connection.execute(ended).close())

    def lock(self, job_id: str, timeout: float) -> AbstractAsyncContextManager[object]:
        """Held by the worker that has the job."""
        return self._database.lock(job_id, timeout)

    async def sweep(self) -> None:
        expired = jobs.delete().where(jobs.c.expires_at < time.time())
        await self._database.write(lambda connection: connection.execute(expired).close())


def _ending(outcome: Outcome) -> dict[str, object]:
    return {"outcome": OUTCOME.encode(outcome), "request": None, "expires_at": time.time() + LINGER}


def _known(row: T | None) -> T:
    if row is None:
        raise NotFoundError(
            "The job is not in this database. It was deleted, or sql.url differs between the "
            "application and its workers."
        )
    return row
