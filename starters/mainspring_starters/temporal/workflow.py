"""One workflow for each job: a run's start, or a resumption. A paused run has none."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

WORKFLOW = "mainspring.job.v1"
ACTIVITY = "mainspring.advance.v1"


@dataclass(frozen=True)
class Ticket:
    """All that Temporal's history holds of a job."""

    job_id: str
    heartbeat_timeout: float
    max_attempts: int


@workflow.defn(name=WORKFLOW, sandboxed=False)
class JobWorkflow:
    @workflow.run
    async def run(self, ticket: Ticket) -> None:
        await workflow.execute_activity(
            ACTIVITY,
            ticket,
            start_to_close_timeout=workflow.info().execution_timeout,
            heartbeat_timeout=timedelta(seconds=ticket.heartbeat_timeout),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            retry_policy=RetryPolicy(
                initial_interval=timedelta(seconds=0.25),
                maximum_interval=timedelta(seconds=30),
                maximum_attempts=ticket.max_attempts,
            ),
        )
