"""The calls of one turn.

Adjacent read-only calls run together, and others one at a time in the model's order. So a call
that waits for approval also holds back the calls after it.
"""

import asyncio
from itertools import islice, takewhile

from mainspring.agent.run.run import Run
from mainspring.agent.run.turn import MAX_CONCURRENT_CALLS
from mainspring.agent.run.writes import Identity
from mainspring.messages.parts import ToolCall
from mainspring.support.tasks import cancel_and_wait
from mainspring.tools.call_context import ToolResult
from mainspring.tools.masking import mask


async def run_calls(run: Run) -> bool:
    """Whether every call now has its result. If not, one waits for approval."""
    ledger = run.ledger
    while ledger.open or run.early:
        if any(result.pending for result in await _execute(run, _next_group(run))):
            await _pause_later_calls(run)
            return False
        if ledger.moves != run.saved_moves:
            await run.save()
    return True


def _next_group(run: Run) -> list[ToolCall]:
    waiting = run.ledger.open
    free = list(takewhile(run.runs_freely, islice(waiting, MAX_CONCURRENT_CALLS)))
    group = free if free or run.early else [waiting[0]]
    return [call for call in group if not (call.id in run.early or run.ledger.has_ended(call))]


async def _execute(run: Run, group: list[ToolCall]) -> list[ToolResult]:
    """The group, and with it the calls that started early."""
    if len(group) < 2 and not run.early:
        return [await run.execute(call) for call in group]
    tasks = [*run.early.values(), *(asyncio.create_task(run.execute(call)) for call in group)]
    run.early = {}
    try:
        await asyncio.wait(tasks)  # `gather` would cancel them too, and cut their clean-up short
    except BaseException:
        await cancel_and_wait(tasks)
        raise
    return await asyncio.gather(*tasks)


async def _pause_later_calls(run: Run) -> None:
    """List all that this turn needs, so that a person can decide it in one go, and each once."""
    listed: set[Identity] = set()
    for position, call in enumerate(list(run.ledger.open)):
        tool = run.toolbox.tools.get(call.name)
        if call.error or not (tool and tool.allows(run.state.info.principal)):
            continue
        try:
            terms = run.ledger.clear_ahead(call, tool, listed)
            is_open = position > 0 and run.ledger[call.id].status in ("open", "waiting")
            if terms.refusal or not (is_open and tool.needs_approval(terms)):
                continue
            terms = await tool.previewed(terms, tool.redactor_for(call, run.redactor))
        except Exception:
            continue  # the executor will report it when its turn comes
        shown = mask(call, run.toolbox.tools, run.redactor, terms.validated.data)
        await run.paused(shown, terms)
