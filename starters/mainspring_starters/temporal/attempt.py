"""One worker's turn at a job.

A later attempt takes up what an earlier one stored: a run never begins twice, and a decision is
never applied twice.
"""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace

from mainspring import (
    Event,
    MainspringError,
    RunConflictError,
    RunFailed,
    RunFinished,
    RunInfo,
    RunState,
    StoreError,
    TextReset,
    ToolCallListener,
    ToolEvent,
    ToolStarted,
    TurnStarted,
)
from mainspring.agent import ABANDONED, Job, Runtime, close_stored, hold, perform
from mainspring.support import cancel_and_wait, uninterrupted
from mainspring_starters.temporal.job_store import Assignment, JobStore
from mainspring_starters.temporal.wire import Outcome, encode_event

PULSE = 1.0  # seconds between reports, and so until a cancellation is noticed
GATHERING = 0.05  # seconds for which events are gathered into one write

_current: ContextVar["Attempt | None"] = ContextVar("attempt", default=None)


class EventRelay(ToolCallListener):
    """Gives an attempt the events of a job that has no `sink`, which would stream every turn."""

    def on_event(self, event: Event) -> Awaitable[None] | None:
        attempt = _current.get()
        return attempt.record(event) if attempt else None


class Attempt:
    def __init__(
        self, assignment: Assignment, jobs: JobStore, runtime: Runtime, leaving: asyncio.Event
    ) -> None:
        self._assignment, self._jobs, self._runtime = assignment, jobs, runtime
        self._info = assignment.request.info
        self._leaving = leaving  # once set, the run is handed over before its next model turn
        self._events: list[str] = []
        self._has_events = asyncio.Event()
        self._reporting = asyncio.Lock()
        self._running: tuple[Job, asyncio.Task[object]] | None = None

    async def work(self) -> bool:
        """Whether the job is done with. If not, another attempt must follow."""
        try:
            outcome = await self._outcome()
        except StoreError:
            raise
        except MainspringError as error:
            outcome = Outcome.of_error(error)
        await self._jobs.report(self._assignment, self._events, outcome)
        return outcome is not None

    async def record(self, event: Event) -> None:
        own = event.run_id == self._info.run_id
        if own and isinstance(event, TurnStarted) and self._leaving.is_set():
            self._stop(handing_over=True)  # here no tool is in flight
            await asyncio.sleep(0)
        elif isinstance(event, ToolEvent) or (
            own and not isinstance(event, RunFinished | RunFailed)
        ):
            self._events.append(encode_event(event))
            self._has_events.set()
        if isinstance(event, ToolStarted):
            await self._report()  # so that no tool begins after a cancellation

    async def _outcome(self) -> Outcome | None:
        if self._assignment.cancelled:
            return await close_cancelled(self._runtime, self._info)
        job = self._assignment.request.job(self._runtime)
        if self._assignment.attempt > 1:
            self._events.append(encode_event(TextReset(run=self._info)))
            state = await self._runtime.runs.load(self._info.run_id)
            if state and not job.by_key and _is_under_way(job, state):  # a key finds its run
                if state.status != "running":
                    return Outcome.of_state(state)
                job = replace(job, question=None, decisions={})
        return await self._perform(job)

    async def _perform(self, job: Job) -> Outcome | None:
        job.sink = self.record if self._assignment.request.streamed else None
        _current.set(None if job.sink else self)
        running = asyncio.create_task(perform(job))
        self._running = job, running
        reporting = asyncio.create_task(self._keep_reporting())
        try:
            await asyncio.wait([running])
        finally:
            self._stop(handing_over=True)
            await cancel_and_wait([running, reporting])
        if not running.cancelled():
            return Outcome.of_result(running.result())
        return None if job.handing_over else await close_cancelled(self._runtime, self._info)

    def _stop(self, *, handing_over: bool) -> None:
        if self._running:
            job, task = self._running
            if not (task.done() or task.cancelling()):
                job.handing_over = handing_over
                task.cancel()

    async def _keep_reporting(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(PULSE):
                    await self._has_events.wait()
            await asyncio.sleep(GATHERING)
            await self._report()

    async def _report(self) -> None:
        await uninterrupted(self._write_report())  # one that was cut short would be made twice

    async def _write_report(self) -> None:
        async with self._reporting:
            events = list(self._events)
            self._has_events.clear()
            try:
                instruction = await self._jobs.report(self._assignment, events)
            except StoreError:
                return  # the events wait, and the run stops at its own next save
            del self._events[: len(events)]
        if instruction != "go on":
            self._stop(handing_over=instruction == "leave")


async def close_cancelled(runtime: Runtime, info: RunInfo) -> Outcome:
    """End the run if a worker left it half done. One that is still paused stays so."""
    state = await runtime.runs.load(info.run_id)
    if state and state.status == "running" and info.agent in runtime.agents:
        with suppress(RunConflictError):  # another job has it
            async with hold(runtime, info, 0):
                await close_stored(runtime, info.run_id, ABANDONED)
        state = await runtime.runs.load(info.run_id)
    return Outcome.cancelled(info.run_id, state)


def _is_under_way(job: Job, state: RunState) -> bool:
    """Whether an earlier attempt saved the job's question or decisions."""
    return job.decisions.items() <= state.decisions.items()
