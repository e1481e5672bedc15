"""Takes jobs from the queue.

Errors that reach Temporal stay in its history, so they are ours and say nothing of the run.
"""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from mainspring import MainspringError, NotFoundError, StoreError
from mainspring.agent import Runtime
from mainspring.support import Log, cancel_and_wait, uninterrupted, whereabouts
from mainspring_starters.contracts import Propagator
from mainspring_starters.temporal.attempt import Attempt
from mainspring_starters.temporal.connection import TemporalSettings, connect
from mainspring_starters.temporal.job_store import JobStore
from mainspring_starters.temporal.workflow import ACTIVITY, JobWorkflow, Ticket

log = Log(__name__)

SWEEP_INTERVAL = 60
BEATS_PER_TIMEOUT = 4


class FleetWorker:
    """Works on the runs in the queue, as `mainspring worker` does."""

    def __init__(
        self, settings: TemporalSettings, jobs: JobStore, runtime: Runtime, propagator: Propagator
    ) -> None:
        self._propagator = propagator
        self.settings, self._jobs, self._runtime = settings, jobs, runtime
        self._attempts: dict[asyncio.Task[bool], asyncio.Event] = {}

    async def work(self, until: asyncio.Event) -> None:
        """Work until the event is set or the task is cancelled, then hand unfinished runs over."""
        worker = self._worker(await connect(self.settings))
        polling = asyncio.create_task(worker.run())
        others = [asyncio.create_task(until.wait()), asyncio.create_task(self._keep_sweeping())]
        try:
            await asyncio.wait([polling, *others], return_when=asyncio.FIRST_COMPLETED)
        finally:
            await uninterrupted(self._shut_down(worker, polling, others))

    def _worker(self, client: Client) -> Worker:
        beat = timedelta(seconds=self.settings.heartbeat_timeout / BEATS_PER_TIMEOUT)
        return Worker(
            client,
            task_queue=self.settings.queue,
            workflows=[JobWorkflow],
            activities=[self._advance],
            max_concurrent_activities=self.settings.max_runs,
            max_concurrent_workflow_tasks=10,  # more would only time out while they wait for CPU
            max_heartbeat_throttle_interval=beat,
            max_cached_workflows=0,  # a cached workflow would wait for its worker, dead or not
            disable_eager_activity_execution=True,
        )

    async def _shut_down(
        self, worker: Worker, polling: asyncio.Task[None], others: list[asyncio.Task[Any]]
    ) -> None:
        await cancel_and_wait(others)
        for leaving in self._attempts.values():
            leaving.set()
        stopping = asyncio.create_task(worker.shutdown())
        await asyncio.wait([polling], timeout=self.settings.shutdown_timeout)
        await cancel_and_wait(list(self._attempts))
        try:
            await polling
        except RuntimeError as error:
            raise self.settings.unreachable(error) from None
        finally:
            await cancel_and_wait([stopping])

    @activity.defn(name=ACTIVITY)
    async def _advance(self, ticket: Ticket) -> None:
        leaving = asyncio.Event()
        attempt = asyncio.create_task(self._attempt(ticket, leaving))
        self._attempts[attempt] = leaving
        attempt.add_done_callback(self._attempts.pop)
        while not attempt.done():
            activity.heartbeat()
            try:
                await asyncio.wait([attempt], timeout=ticket.heartbeat_timeout / BEATS_PER_TIMEOUT)
            except asyncio.CancelledError:
                await self._on_cancellation(ticket, leaving)
        if attempt.cancelled() or not attempt.result():
            category = ApplicationErrorCategory.BENIGN
            raise ApplicationError("The worker handed the run over.", category=category)

    async def _on_cancellation(self, ticket: Ticket, leaving: asyncio.Event) -> None:
        """Temporal also cancels an activity whose worker stops, or was silent for too long."""
        details = activity.cancellation_details()
        if details and details.cancel_requested:
            with suppress(StoreError):
                await self._jobs.cancel(ticket.job_id)
                return
        leaving.set()

    async def _attempt(self, ticket: Ticket, leaving: asyncio.Event) -> bool:
        try:
            # An earlier attempt's worker may be alive, and only slow.
            async with self._jobs.lock(ticket.job_id, self.settings.queue_timeout):
                if (job := await self._jobs.take(ticket.job_id)) is None:
                    return True
                with self._propagator.restored(job.request.trace):
                    return await Attempt(job, self._jobs, self._runtime, leaving).work()
        except NotFoundError as error:
            raise ApplicationError(str(error), non_retryable=True) from None
        except Exception as error:
            problem = str(error) if isinstance(error, MainspringError) else whereabouts(error)
            log.error("attempt_failed", job=ticket.job_id, error=problem)
            raise ApplicationError(f"{type(error).__name__}; see the worker's log.") from None

    async def _keep_sweeping(self) -> None:
        while True:
            try:
                await self._jobs.sweep()
            except StoreError as error:
                log.warning("sweep_failed", error=str(error))
            await asyncio.sleep(SWEEP_INTERVAL)
