"""Giving a result to calls that will not run, and saving a run as it ends."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from mainspring.agent.run.job import Job
from mainspring.agent.run.run import Run
from mainspring.agent.run.runtime import Runtime, hold
from mainspring.messages.errors import RunConflictError
from mainspring.messages.events import ToolFailed
from mainspring.messages.message import FailureReason, Outcome
from mainspring.messages.parts import ToolCall
from mainspring.messages.runs import Decision, RunStatus
from mainspring.stores.run_state import UNFINISHED, RunState, child_run_id
from mainspring.support.redaction import MASK
from mainspring.tools.executor import NOT_RUN, UNKNOWN, denial
from mainspring.tools.results import for_model


@dataclass(frozen=True, slots=True)
class Ending:
    """Why a stored run is ended from outside."""

    why: str  # as the model is told
    on_purpose: bool = True  # if not, a retry with the run's key can go on with it
    needs_note: bool = True  # False if the results of a paused run's calls say all there is


CANCELLED = Ending("The run was cancelled.")
ABANDONED = Ending(CANCELLED.why, on_purpose=False)
INTERRUPTED = Ending("The run was interrupted.", on_purpose=False)
DELETED = Ending("The conversation was deleted.")
SUPERSEDED = Ending("The user sent a new message instead.", needs_note=False)

_MAX_MESSAGE_CHARS = 100_000


async def settle_calls(run: Run) -> None:
    """End the calls that can no longer run: those denied, and those cut short by a crash."""
    for call in list(run.ledger.open):
        entry = run.ledger[call.id]
        if entry.status == "started":
            await close_sub_agent(run, call.id, INTERRUPTED.why)
            for run_id in entry.asked:
                await _close_asked(run, call.id, run_id)
            await _fail(run, call, "cancelled", f"The call was interrupted. {UNKNOWN}", began=True)
        elif entry.status == "decided" and entry.decision and not entry.decision.approved:
            await _fail(run, call, "denied", denial(entry.decision))


async def close_calls(run: Run, reason: FailureReason, why: str) -> None:
    """Give every open call a result, so that history stays valid."""
    await settle_calls(run)
    for call in list(run.ledger.open):
        if run.ledger.has_ended(call):
            continue
        if run.ledger[call.id].status == "delegated" and await close_sub_agent(run, call.id, why):
            await _fail(run, call, "cancelled", f"{why} {UNKNOWN}", began=True)
        else:
            await _fail(run, call, reason, f"{why} {NOT_RUN}")


async def close_sub_agent(run: Run, call_id: str, why: str) -> bool:
    """End the run that this call started, if any. True if it had begun a write."""
    if (state := await close_stored(run.runtime, child_run_id(call_id), Ending(why), run)) is None:
        return False
    _adopt(run, call_id, state)
    return state.wrote


async def _close_asked(run: Run, call_id: str, run_id: str) -> None:
    """A run that the call's tool asked for has died with it, unless someone has taken it up."""
    state = await run.runtime.runs.load(run_id)
    if state and state.status == "running":
        with suppress(RunConflictError):
            async with hold(run.runtime, state.info, 0):
                state = await close_stored(run.runtime, run_id, INTERRUPTED)
    if state:
        _adopt(run, call_id, state)


def _adopt(run: Run, call_id: str, state: RunState) -> None:
    """What a run that this call started has done, perhaps in a process that then died."""
    run.ledger.note_sub_agent(call_id, state.calls_so_far())
    run.ledger.writes.adopt(state.calls_so_far(), state.messages)
    run.state.wrote |= state.wrote


async def close_stored(
    runtime: Runtime, run_id: str, ending: Ending, parent: Run | None = None
) -> RunState | None:
    """End a paused or crashed run, and those that it started. The caller holds its lock."""
    if (state := await runtime.runs.claim(run_id)) is None:
        return None
    if parent and state.info.parent_run_id != parent.state.info.run_id:
        return None
    state.withdrawn |= ending.on_purpose
    if state.status not in UNFINISHED:
        if state.has_key:
            await runtime.runs.save(state)
        return state
    # If its own agent is gone, any other can close it.
    agent = runtime.agents.get(state.info.agent) or next(iter(runtime.agents.values()))
    history = await runtime.history_of(state)
    run = Run(Job(runtime, agent, state.info), state, history, parent)
    run.ledger.decide(decisions_for(state, parent.state.decisions if parent else {}))
    needs_note = ending.needs_note or state.status != "paused"
    await close_calls(run, "denied", ending.why)
    if needs_note and state.messages[-1].role != "assistant":
        run.ledger.add(run.history.closing_note("", None))
    was_answered = state.joined == len(state.messages) and state.answer and not state.error
    await save_as(run, "completed" if was_answered else "cancelled")
    return state


async def save_as(run: Run, status: RunStatus) -> None:
    """In this order, a crash between the steps loses no message and adds none twice."""
    state = run.state
    if run.joins_conversation and status not in UNFINISHED:
        state.joined = len(state.messages)
        if not run.shared_store:
            await run.save()
            await run.runtime.memory.append(state.info, state.messages)
    before, state.status = state.status, status
    try:
        await run.save()
    except BaseException:
        state.status = before
        raise


def decisions_for(state: RunState, decisions: Mapping[str, Decision]) -> dict[str, Decision]:
    """Those that are about calls for which this run waits."""
    waiting = (entry.shown.id for entry in state.waiting if entry.shown)
    return {call_id: decisions[call_id] for call_id in waiting if call_id in decisions}


async def _fail(
    run: Run, call: ToolCall, reason: FailureReason, message: str, *, began: bool = False
) -> None:
    entry = run.ledger[call.id]
    outcome: Outcome = "unknown" if began else reason
    result = for_model(f"Error: {message}", outcome, run.redactor, _MAX_MESSAGE_CHARS)
    run.ended(call, result)
    if call.name not in run.toolbox.tools:  # as one given for that run alone: it may take secrets
        call = replace(call, arguments=dict.fromkeys(call.arguments, MASK), raw=None)
    shown = entry.shown or run.as_written(call)
    await run.emit(ToolFailed(shown, reason, result.content, 0.0, entry.decision, began))
