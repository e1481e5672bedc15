"""The ReAct loop. Blocking, streamed, served and resumed runs all go through `react`.

What to do next is read from the run's state alone, so the loop can be entered wherever a pause
or a crash left it.
"""

from typing import Any

from mainspring.agent.run.batch import run_calls
from mainspring.agent.run.limits import check_steps
from mainspring.agent.run.run import Run
from mainspring.agent.run.turn import advise_question, take_turn
from mainspring.messages.events import TextReset
from mainspring.messages.turn import ChatResponse
from mainspring.models.answers import correction, flaw_of, mismatch, out_of_tries
from mainspring.models.typed_output import InvalidOutput
from mainspring.support.text import MAX_CALLS

PAUSED = object()


async def react(run: Run) -> Any:
    """Advance the run until it has an answer, which is returned, or is `PAUSED`."""
    state = run.state
    while True:
        if run.ledger.open or run.early:
            _check_limits(run)
            if not await run_calls(run):
                return PAUSED
        elif state.answer is not None:
            try:
                return run.output.parse(state.answer) if run.output else state.answer
            except InvalidOutput as invalid:
                await _ask_again(run, mismatch(invalid))
        else:
            _check_limits(run)
            if (refusal := await advise_question(run)) is not None:
                return refusal
            await _accept(run, await take_turn(run))


async def _accept(run: Run, response: ChatResponse) -> None:
    message = response.message
    run.shown = []
    for each in (*run.lineage, run):
        each.state.calls_made += len(message.tool_calls)
    if len(message.tool_calls) > MAX_CALLS:
        await _ask_again(run, f"had more than {MAX_CALLS:,} calls, and none was run")
    elif not message.tool_calls and (flaw := flaw_of(response)):
        await _ask_again(run, flaw)
    else:
        run.ledger.add(run.history.accepted(message))


async def _ask_again(run: Run, problem: str) -> None:
    run.ledger.add(correction(problem))
    run.state.corrections += 1
    if run.job.sink:
        await run.emit(TextReset())
    if run.state.corrections > run.settings.max_corrections:
        raise out_of_tries(run.state.corrections, run.redactor.text(problem))


def _check_limits(run: Run) -> None:
    """Calls are not run either when the model could never see their results."""
    run.check_budgets()
    check_steps(run.state, run.settings)
