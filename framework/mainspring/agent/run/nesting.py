"""Runs that a tool or an advisor of another run asks for."""

import asyncio

from mainspring.agent.run.job import Job
from mainspring.agent.run.lifecycle import perform
from mainspring.agent.run.run import Run, live_run
from mainspring.messages.errors import LimitError, RunConflictError
from mainspring.messages.runs import RunInfo, RunResult
from mainspring.support.tasks import uninterrupted
from mainspring.tools.invoker import current_call

# Long enough for a tool to return, if it only handed a question to a background task.
HANDOVER_WAIT = 0.5


def asking_call(job: Job) -> tuple[Run, str] | None:
    """The run and the id of the call whose tool asks for this job, if it counts as part of them."""
    caller, call = live_run(), current_call.get(None)
    if caller and call and call.host is caller and caller.shares_with(job):
        return caller, call.call_id
    return None


async def within_call(caller: Run, call_id: str, job: Job) -> RunResult:
    """What the job does is kept with the call, as a sub-agent's work is."""
    caller.ledger.note_asked(call_id, job.info.run_id)
    await caller.save()
    try:
        return await perform(job)
    finally:
        state = await uninterrupted(job.runtime.runs.load(job.info.run_id))
        if state and caller.ledger[call_id].status == "started":
            caller.ledger.note_sub_agent(call_id, state.calls_so_far())


async def check_nesting(info: RunInfo) -> None:
    """Refuse what would recur without end, or wait for a lock that its own caller holds."""
    if (caller := live_run()) is None:
        return
    enclosing = list(caller.enclosing())
    if len(enclosing) > (limit := enclosing[-1].settings.max_depth):
        raise LimitError(
            f"Runs are nested more than {limit} deep, which is the first one's max_depth."
        )
    if info.conversation_id not in {run.state.info.conversation_id for run in enclosing} - {None}:
        return
    if asyncio.current_task() is not caller.task:
        await asyncio.sleep(HANDOVER_WAIT)
        if not (current_call.get(None) and live_run()):
            return
    raise RunConflictError(
        f"A run cannot wait for its own conversation, '{info.conversation_id}', which is busy "
        "until that run ends. Ask in another one, or in none."
    )
