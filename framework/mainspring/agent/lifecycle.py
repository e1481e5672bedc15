"""Around the loop: taking hold of a run, and leaving it saved however it ends.

A run advances only under the lock of its conversation, or its own if it has none. So a stored
run that says "running" while that lock is free has crashed.
"""

import asyncio
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager
from typing import TYPE_CHECKING

from mainspring.agent.batch import close_open_calls
from mainspring.agent.job import Job, Runtime
from mainspring.agent.loop import react
from mainspring.agent.run import Run
from mainspring.agent.state import UNFINISHED, RunState, child_run_id
from mainspring.agent.stores import Conversation, check_owner, no_such_run
from mainspring.agent.turn import drop_early_calls
from mainspring.core.errors import (
    InputError,
    MainspringError,
    ModelError,
    RunConflictError,
    RunTimeoutError,
)
from mainspring.core.events import RunFailed, RunFinished, RunStarted
from mainspring.core.log import Log
from mainspring.core.messages import FailureReason, Message
from mainspring.core.runs import RunInfo, RunResult, RunStatus
from mainspring.core.tasks import uninterrupted

if TYPE_CHECKING:
    from mainspring.agent.agent import Agent

log = Log(__name__)

TITLE_CHARS = 80
# Long enough for the process that paused a run to let go of it.
RESUME_WAIT = 1.0


async def perform(job: Job) -> RunResult:
    runtime = job.agent.runtime
    wait = job.agent.settings.timeout if job.question else RESUME_WAIT
    with _tracked(runtime):
        if job.agent.prepare:
            await job.agent.prepare()
        async with AsyncExitStack() as afterwards, hold(runtime, job.info, wait):
            run = await (_begin(job, job.question) if job.question else _take_up(job))
            if conversation_id := job.info.conversation_id:
                run.history = await runtime.memory.messages(conversation_id)
            result = await _advance(run)
            # Once the lock is free, so that whoever hears of a pause can resume at once.
            afterwards.push_async_callback(run.emit, RunFinished(result))
            log.info("run_finished", run_id=result.run_id, status=result.status, steps=result.steps)
    return result


def hold(runtime: Runtime, info: RunInfo, wait: float) -> AbstractAsyncContextManager[object]:
    key = f"conversation {info.conversation_id}" if info.conversation_id else f"run {info.run_id}"
    return runtime.runs.lock(key, wait)


async def close_stored(agent: "Agent", run_id: str, why: str) -> bool:
    """End a paused or crashed run, and those that it started. True if any tool had begun."""
    state = await agent.runtime.runs.claim(run_id)
    if not state or state.status not in UNFINISHED:
        return False
    run = Run(Job(agent.runtime.agents.get(state.info.agent, agent), state.info), state)
    for call in run.open_calls:
        if await close_stored(agent, child_run_id(call.id), why):
            state.started.append(call.id)  # so that nobody is told that it did nothing
    await _close(run, "cancelled", "denied", why)
    return any(message.outcome in ("success", "raised", "unknown") for message in state.messages)


async def _begin(job: Job, question: Message) -> Run:
    runtime, info = job.agent.runtime, job.info
    run = Run(job, RunState(info, [question]))  # first, so that bad input disturbs nothing
    if conversation_id := info.conversation_id:
        unfinished = await runtime.runs.find(statuses=UNFINISHED, conversation_id=conversation_id)
        for left in unfinished:  # it can outlast a conversation that memory has forgotten
            check_owner(Conversation(conversation_id, left.info.owner, "", 0), info.owner)
        title = question.content[:TITLE_CHARS]
        check_owner(await runtime.memory.open(conversation_id, info.owner, title), info.owner)
        for left in unfinished:
            await close_stored(job.agent, left.info.run_id, "The user sent a new message instead.")
    if run.toolbox.searchable:
        run.reveal(run.toolbox.find(question.content, info.principal))
    return run


async def _take_up(job: Job) -> Run:
    run_id = job.info.run_id
    state = await job.agent.runtime.runs.claim(run_id)
    if state is None:
        raise no_such_run(run_id)
    if state.status not in UNFINISHED:
        raise RunConflictError(f"Run {run_id} is already {state.status}.")
    if stale := job.decisions.keys() - {call.id for call in state.pending}:
        raise RunConflictError(f"Run {run_id} is not waiting for {', '.join(sorted(stale))}.")
    run = Run(job, state)
    for call in run.open_calls:
        approved = call.id in job.decisions and job.decisions[call.id].approved
        if approved and call.name not in run.toolbox.tools:
            raise InputError(f"This agent has no tool '{call.name}'. Pass it again in tools=.")
    state.decisions.update(job.decisions)
    state.status, state.pending = "running", []
    return run


async def _advance(run: Run) -> RunResult:
    try:
        await run.save()
        await run.emit(RunStarted(resumed=run.job.question is None))
        async with run.deadline:
            output = await react(run)
        await _save_as(run, "paused" if run.state.pending else "completed")
        return run.state.result(output)
    except Exception as cause:
        error = _explained(run, cause)
        await _give_up(run, "failed", error)
        error.result = run.state.result()
        if error is cause:
            raise
        raise error from run.runtime.redactor.exception(cause)
    except BaseException as interruption:
        await _give_up(run, "cancelled", interruption)
        raise


def _explained(run: Run, cause: Exception) -> MainspringError:
    if isinstance(cause, MainspringError):
        return cause
    if run.deadline.expired():
        setting = f"agents.{run.agent.name}.timeout"
        return RunTimeoutError(f"The run took longer than {setting}: {run.settings.timeout:g} s.")
    return MainspringError(run.runtime.redactor.text(f"The run failed: {cause!r}"))


async def _give_up(run: Run, status: RunStatus, error: BaseException) -> None:
    async def save() -> None:
        await drop_early_calls(run)
        if run.job.handing_over:
            run.record_results()
            await run.save()
        else:
            run.state.error = str(error) or None
            # A question that the provider rejects would be rejected in every later request too.
            rejected = isinstance(error, ModelError) and not error.retryable
            run.joins_conversation &= not (rejected and len(run.state.messages) == 1)
            await _close(run, status, "cancelled", "The run ended first.")

    try:
        await uninterrupted(save())
    except Exception as failure:
        # The store still has the last checkpoint, from which the run can be resumed.
        log.error("run_not_saved", run_id=run.state.info.run_id, error=str(failure))
    finally:
        log.info("run_failed", run_id=run.state.info.run_id, error=type(error).__name__)
        await run.emit(RunFailed(run.state.result(), error))


async def _close(run: Run, status: RunStatus, reason: FailureReason, why: str) -> None:
    await close_open_calls(run, reason, why)
    await _save_as(run, status)


async def _save_as(run: Run, status: RunStatus) -> None:
    """In this order, a crash between the steps loses no message and adds none twice."""
    if run.joins_conversation and status not in UNFINISHED:
        await run.save()
        await run.runtime.memory.append(run.state.info, run.state.messages)
    before, run.state.status = run.state.status, status
    try:
        await run.save()
    except BaseException:
        run.state.status = before
        raise


@contextmanager
def _tracked(runtime: Runtime) -> Iterator[None]:
    ended = asyncio.get_running_loop().create_future()
    if task := asyncio.current_task():
        runtime.active[ended] = task
    try:
        yield
    finally:
        runtime.active.pop(ended, None)
        ended.set_result(None)
