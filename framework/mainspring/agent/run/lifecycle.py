"""Around the loop: taking hold of a run, and leaving it saved however it ends.

A run advances only under the lock of its conversation, or its own if it has none. So a stored
run that says "running" while that lock is free has crashed.
"""

import asyncio
from contextlib import AsyncExitStack

from mainspring.agent.run.beginning import run_for
from mainspring.agent.run.closing import close_calls, save_as, settle_calls
from mainspring.agent.run.idempotency import replay
from mainspring.agent.run.job import Job
from mainspring.agent.run.loop import PAUSED, react
from mainspring.agent.run.run import Run, asking_call, current_run
from mainspring.agent.run.runtime import hold
from mainspring.agent.run.turn import drop_early_calls
from mainspring.messages.errors import (
    MainspringError,
    ModelError,
    RunTimeoutError,
)
from mainspring.messages.events import RunFailed, RunFinished, RunStarted
from mainspring.messages.runs import RunResult
from mainspring.stores.run_state import RunState
from mainspring.support.log import Log
from mainspring.support.tasks import uninterrupted

log = Log(__name__)

# Long enough for the process that paused a run to let go of it.
RESUME_WAIT = 1.0


async def perform(job: Job, parent: Run | None = None) -> RunResult:
    """Advance a job's run in this task. `parent` is the run that delegates to it."""
    runtime, info = job.runtime, job.info
    wait = job.agent.settings.timeout if job.question else RESUME_WAIT
    ended = asyncio.get_running_loop().create_future()
    if task := asyncio.current_task():
        runtime.active[ended] = task
    try:
        async with AsyncExitStack() as afterwards:
            if job.by_key and info.conversation_id:  # the key may come with another conversation
                await afterwards.enter_async_context(runtime.runs.lock(f"run {info.run_id}", wait))
            async with hold(runtime, info, wait):
                run = await run_for(job, parent)
                if isinstance(run, Run):
                    if asking := asking_call(job):
                        asking[0].children.setdefault(asking[1], []).append(run)
                    token = current_run.set(run)
                    try:
                        return await _advance(run, afterwards)
                    finally:
                        run.is_over = True
                        current_run.reset(token)
    finally:
        runtime.active.pop(ended, None)
        ended.set_result(None)
    return await replay(job, run)


async def _advance(run: Run, afterwards: AsyncExitStack) -> RunResult:
    try:
        await run.save()
        await run.emit(RunStarted(resumed=run.state.epoch > 0))
        async with run.deadline:
            await settle_calls(run)
            output = await react(run)
        try:
            return await _finish(run, output, afterwards)
        except asyncio.CancelledError as cancellation:
            # A pause or an answer may be saved or announced already, and so it stands.
            stopped = cancellation
            await uninterrupted(_finish(run, output, afterwards))
    except Exception as cause:
        error = _explained(run, cause)
        await _give_up(run, error)
        if error is cause:
            raise
        raise error from run.redactor.exception(cause)
    except BaseException as interruption:
        if run.state.status == "running":
            await _give_up(run, interruption)
        raise
    raise stopped


async def _finish(run: Run, output: object, afterwards: AsyncExitStack) -> RunResult:
    """Safe to repeat."""
    await save_as(run, "paused" if output is PAUSED else "completed")
    while run.unannounced and not run.lineage:
        owner, event = run.unannounced.popleft()
        if not owner.ledger.has_ended(event.call):
            await owner.emit(event)
    result = run.state.result(None if output is PAUSED else output)
    # Once the lock is free, so that whoever hears of a pause can resume at once.
    afterwards.push_async_callback(run.emit, RunFinished(result))
    log.info("run_finished", run_id=result.run_id, status=result.status, steps=result.steps)
    return result


def _explained(run: Run, cause: Exception) -> MainspringError:
    if isinstance(cause, MainspringError):
        return run.redactor.error(cause)
    if run.deadline.expired():
        setting = f"agents.{run.agent.name}.timeout"
        return RunTimeoutError(f"The run took longer than {setting}: {run.settings.timeout:g} s.")
    return MainspringError(run.redactor.text(f"The run failed: {cause!r}"))


async def _give_up(run: Run, error: BaseException) -> None:
    async def save() -> None:
        await drop_early_calls(run)
        await (run.save() if run.job.handing_over else _close(run, error))

    try:
        await uninterrupted(save())
    except Exception as failure:
        # The store still has the last checkpoint, from which the run can be resumed.
        log.error("run_not_saved", run_id=run.state.info.run_id, error=str(failure))
    finally:
        log.info("run_failed", run_id=run.state.info.run_id, error=type(error).__name__)
        result = run.state.result()
        if isinstance(error, MainspringError):
            error.attach(result, has_key=run.job.by_key)
            if run.job.question is None:
                error.retryable = False  # a run that has failed cannot be resumed again
        await run.emit(RunFailed(result, error))


async def _close(run: Run, error: BaseException) -> None:
    run.state.error = str(error) or None
    await close_calls(run, "cancelled", "The run ended first.")
    if _question_was_rejected(run.state, error):
        run.joins_conversation = False
    elif run.state.answer is None:
        run.ledger.add(run.history.closing_note("".join(run.shown), error))
    await save_as(run, "failed" if isinstance(error, Exception) else "cancelled")


def _question_was_rejected(state: RunState, error: BaseException) -> bool:
    """It would be rejected in every later request too."""
    return isinstance(error, ModelError) and not error.retryable and len(state.messages) == 1
