"""The calls of one turn.

Adjacent read-only calls run together, and others one at a time in the model's order. So a call
that waits for approval also holds back the calls after it.
"""

import asyncio
from collections.abc import Iterable
from itertools import islice, takewhile

from mainspring.agent.run import Run
from mainspring.agent.turn import MAX_CONCURRENT_CALLS
from mainspring.core.events import ToolFailed, ToolPaused
from mainspring.core.messages import FailureReason, ToolCall
from mainspring.core.tasks import cancel_and_wait
from mainspring.tools.executor import NOT_RUN, UNKNOWN
from mainspring.tools.tool import ToolResult


async def run_calls(run: Run) -> None:
    """Ends with every call answered, or with `state.pending` set."""
    await _settle_interrupted(run)
    while run.open_calls:
        free = takewhile(run.runs_freely, islice(run.open_calls, MAX_CONCURRENT_CALLS))
        group = [
            call
            for call in list(free) or [run.open_calls[0]]
            if call.id in run.early or call.id not in run.results
        ]
        for call, result in zip(group, await _execute(run, group), strict=True):
            if result.pending:
                run.clear_started(call.id)
                run.state.pending.extend(result.pending)
            else:
                run.results[call.id] = result
        run.record_results()
        if run.state.pending:
            await _add_later_approvals(run)
            return
        await run.save()


async def close_open_calls(run: Run, reason: FailureReason, why: str) -> None:
    """Give every open call a result, so that history stays valid."""
    await _settle_interrupted(run)
    for call in run.open_calls:
        if call.id not in run.results:
            await _fail(run, call, reason, f"{why} {NOT_RUN}")
    run.record_results()
    run.state.pending = []


async def _execute(run: Run, group: list[ToolCall]) -> Iterable[ToolResult]:
    if len(group) < 2 and not any(call.id in run.early for call in group):
        return [await run.execute(call) for call in group]
    tasks = [
        run.early.pop(c.id) if c.id in run.early else asyncio.create_task(run.execute(c))
        for c in group
    ]
    try:
        await asyncio.wait(tasks)  # `gather` would cancel them too, and cut their clean-up short
    except BaseException:
        await cancel_and_wait(tasks)
        raise
    return await asyncio.gather(*tasks)


async def _settle_interrupted(run: Run) -> None:
    """A call that began and has no result was cut short by a crash. It never runs again."""
    for call in run.open_calls if run.state.started else ():
        if call.id in run.state.started and call.id not in run.results and call.id not in run.early:
            await _fail(run, call, "cancelled", f"The call was interrupted. {UNKNOWN}", began=True)


async def _fail(
    run: Run, call: ToolCall, reason: FailureReason, message: str, *, began: bool = False
) -> None:
    result = ToolResult(f"Error: {message}", "unknown" if began else reason)
    run.ended(call, result)
    event = ToolFailed(run.masked(call), reason, result.content, 0.0, run.decision(call), began)
    await run.emit(event)


async def _add_later_approvals(run: Run) -> None:
    """List all that this turn needs, so that a person can decide it in one go."""
    for call in islice(run.open_calls, 1, None):
        tool = run.toolbox.tools.get(call.name)
        if call.error or run.decision(call) or not (tool and tool.allows(run.state.info.principal)):
            continue
        try:
            values = tool.validate(call.arguments)
            if not tool.needs_approval(values):
                continue
            preview = await tool.preview(values, tool.redactor_for(call, run.runtime.redactor))
        except Exception:
            continue  # the executor will report it when its turn comes
        if preview:
            run.previews.setdefault(call.id, preview)
        run.state.pending.append(run.masked(call))
        await run.emit(ToolPaused(run.state.pending[-1]))
