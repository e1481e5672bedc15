"""The client's side: sending jobs to the workers, following them and cancelling them.

The database says how a job is doing. Temporal only says when to look, or that it has given up.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from temporalio.client import Client, WorkflowFailureError
from temporalio.service import RPCError

from mainspring import (
    RunConflictError,
    RunFailed,
    RunFinished,
    RunInfo,
    RunResult,
    RunStore,
    StoreError,
)
from mainspring.agent import Dispatcher, EventStream, Job, Sink
from mainspring.messages import new_id
from mainspring.models import OutputType, output_type
from mainspring.stores import no_such_run
from mainspring.support import cancel_and_wait, uninterrupted
from mainspring_starters.contracts import Propagator
from mainspring_starters.temporal.attempt import GATHERING, PULSE, close_cancelled
from mainspring_starters.temporal.connection import FleetError, TemporalSettings, connect
from mainspring_starters.temporal.job_store import JobStore, Progress
from mainspring_starters.temporal.wire import Outcome, Request
from mainspring_starters.temporal.workflow import WORKFLOW, Ticket

DAY = 86_400
RPC_TIMEOUT = timedelta(seconds=10)


class Fleet(Dispatcher):
    """Sends runs to the workers, and follows or cancels them from any process."""

    def __init__(
        self, settings: TemporalSettings, jobs: JobStore, runs: RunStore, propagator: Propagator
    ) -> None:
        self._propagator = propagator
        self._settings, self._jobs, self._runs = settings, jobs, runs
        self._client: Client | None = None
        self._connecting = asyncio.Lock()

    async def dispatch(self, job: Job) -> RunResult[Any]:
        stored = None if job.question else await self._runs.load(job.info.run_id)
        parser, job_id = (
            output_type(job.output, stored.output_schema if stored else None),
            new_id("job"),
        )
        request = Request.of(job, self._propagator.capture())
        try:
            await self._start(job_id, request, lifetime=DAY + 2 * job.agent.settings.timeout)
            outcome = await self._wait(job_id, job.sink)
        except FleetError as error:
            error.attach(await self._withdraw(job_id, job), has_key=job.by_key)
            raise
        except BaseException:
            with suppress(StoreError):
                await uninterrupted(self._withdraw(job_id, job))
            raise
        return await _conclude(outcome, job.info, job.sink, parser)

    async def cancel(self, info: RunInfo) -> None:
        for job_id, is_open in (await self._jobs.of_run(info.run_id)).items():
            if is_open:
                await self._stop(job_id, info)

    def follow(self, run_id: str) -> EventStream:
        """A run's events since it began or was last resumed. Leaving does not cancel the run."""

        async def relay(sink: Sink) -> None:
            jobs, state = await self._jobs.of_run(run_id), await self._runs.load(run_id)
            if state is None:
                raise no_such_run(run_id)
            if current := [key for key, is_open in jobs.items() if is_open] or [*jobs][-1:]:
                outcome = await self._wait(current[0], sink)
            elif state.status == "running":
                raise FleetError(f"No worker has run {run_id}. Continue it with resume().")
            else:
                outcome = Outcome.of_state(state)
            await _conclude(outcome, state.info, sink, output_type(None, state.output_schema))

        return EventStream(relay)

    async def _start(self, job_id: str, request: Request, *, lifetime: float) -> None:
        settings, client = self._settings, await self._connected()
        await self._jobs.post(job_id, request, lifetime=lifetime)
        try:
            await client.start_workflow(
                WORKFLOW,
                Ticket(job_id, settings.heartbeat_timeout, settings.max_attempts),
                id=job_id,
                task_queue=settings.queue,
                static_summary=request.info.run_id,
                execution_timeout=timedelta(seconds=lifetime),
                task_timeout=timedelta(seconds=settings.heartbeat_timeout),
                rpc_timeout=RPC_TIMEOUT,
            )
        except RPCError as error:
            raise settings.unreachable(error) from None

    async def _wait(self, job_id: str, sink: Sink | None) -> Outcome:
        ending = asyncio.create_task(self._ending(job_id))
        try:
            return await self._watch(job_id, sink, ending)
        finally:
            await cancel_and_wait([ending])

    async def _watch(self, job_id: str, sink: Sink | None, ending: asyncio.Task[str]) -> Outcome:
        pulse, heard, settings = 0, time.monotonic(), self._settings
        while time.monotonic() - heard < settings.queue_timeout:
            ended, _ = await asyncio.wait([ending], timeout=GATHERING if sink else PULSE)
            if (progress := await self._look(job_id, pulse, sink)) is None:
                await asyncio.sleep(PULSE)
            elif progress.outcome:
                return progress.outcome
            elif progress.pulse > pulse:
                pulse, heard = progress.pulse, time.monotonic()
            elif ended:
                raise FleetError(f"Temporal gave up on the run: {ending.result()}")
        raise FleetError(
            f"No worker has worked on the run for {settings.queue_timeout:g} s "
            f"(temporal.queue_timeout). Start `mainspring worker` on the queue '{settings.queue}'."
        )

    async def _look(self, job_id: str, after: int, sink: Sink | None) -> Progress | None:
        """None while the database is away: the run goes on once it is back."""
        try:
            progress = await self._jobs.progress(job_id, after=after if sink else None)
        except StoreError:
            return None
        if sink:
            for event in progress.events:
                await sink(event)
        return progress

    async def _ending(self, job_id: str) -> str:
        """Why the job's workflow ended. It waits out an outage of Temporal, as the workers do."""
        while True:
            try:
                await (await self._connected()).get_workflow_handle(job_id).result()
            except WorkflowFailureError as failure:
                return str(getattr(failure.cause, "cause", None) or failure.cause)
            except (RPCError, FleetError):
                await asyncio.sleep(PULSE)
            else:
                return "its workflow ended."

    async def _withdraw(self, job_id: str, job: Job) -> RunResult[Any] | None:
        """A caller that leaves, or is told of a failure, leaves nothing going on."""
        try:
            await self._stop(job_id, job.info)
            return (await close_cancelled(job.runtime, job.info)).result
        except StoreError as error:
            error.retryable = job.by_key  # nobody can say whether the run wrote
            raise

    async def _stop(self, job_id: str, info: RunInfo) -> None:
        await self._jobs.cancel(job_id)
        # A worker that holds on for longer than this is frozen, and will begin no tool if it wakes.
        with suppress(RunConflictError):
            async with self._jobs.lock(job_id, self._settings.heartbeat_timeout):
                await self._jobs.end(job_id, Outcome.cancelled(info.run_id))

    async def _connected(self) -> Client:
        """Not before it is needed, so that reading stored runs takes no Temporal server."""
        async with self._connecting:
            self._client = self._client or await connect(self._settings)
            return self._client


async def _conclude(
    outcome: Outcome, info: RunInfo, sink: Sink | None, parser: OutputType | None
) -> RunResult[Any]:
    """End as a run in this process would."""
    result = outcome.result
    if error := outcome.error():
        if sink and result:
            await sink(RunFailed(result, error, run=info))
        raise error
    assert result
    if result.status == "completed":
        result = replace(result, output=parser.parse(result.text) if parser else result.text)
    if sink:
        await sink(RunFinished(result, run=info))
    return result
