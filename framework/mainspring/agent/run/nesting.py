"""Runs that a tool or an advisor of another run asks for."""

import asyncio

from mainspring.agent.run.run import Run, live_run
from mainspring.messages.errors import LimitError, RunConflictError
from mainspring.messages.runs import RunInfo
from mainspring.tools.invoker import current_call

# Long enough for a tool to return, if it only handed a question to a background task.
HANDOVER_WAIT = 0.5


async def check_nesting(info: RunInfo) -> None:
    """Refuse what would recur without end, or wait for a lock that its own caller holds."""
    call = current_call.get(None)
    if call and isinstance(call.host, Run) and call.call_id in call.host.abandoned_calls:
        raise RunConflictError(
            "The tool that asks has timed out, or was cancelled. It may ask no more."
        )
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
