"""Giving a result to calls that will not run, and saving a run as it ends."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from mainspring.agent.run.job import Job
from mainspring.agent.run.run import Run
from mainspring.messages.events import ToolFailed
from mainspring.messages.message import FailureReason, Outcome, ToolCall
from mainspring.messages.runs import Decision, RunStatus
from mainspring.stores.run_state import UNFINISHED, RunState, child_run_id
from mainspring.support.redaction import MASK
from mainspring.tools.executor import NOT_RUN, UNKNOWN, denial
from mainspring.tools.results import for_model

if TYPE_CHECKING:
    from mainspring.agent.agent import Agent

CANCELLED = "The run was cancelled."
SUPERSEDED = "The user sent a new message instead."

_MAX_MESSAGE_CHARS = 100_000


async def settle_calls(run: Run) -> None:
    """End the calls that can no longer run: those denied, and those cut short by a crash."""
    for call in list(run.ledger.open):
        entry = run.ledger[call.id]
        if entry.status == "started":
            await close_sub_agent(run, call.id, "The run was interrupted.")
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
    job = Job(run.agent, run.state.info, decisions=run.state.decisions, parent=run)
    if (state := await _close_stored(job, child_run_id(call_id), why)) is None:
        return False
    run.ledger.note_sub_agent(call_id, state.messages)
    run.state.wrote |= state.wrote
    return state.wrote


async def close_stored(agent: "Agent", state: RunState, why: str, *, for_good: bool = True) -> None:
    """End a paused or crashed run, and those that it started. The caller holds its lock."""
    await _close_stored(Job(agent, state.info), state.info.run_id, why, for_good=for_good)


async def save_as(run: Run, status: RunStatus) -> None:
    """In this order, a crash between the steps loses no message and adds none twice."""
    state = run.state
    if run.joins_conversation and status not in UNFINISHED:
        state.joined = len(state.messages)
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


async def _close_stored(
    job: Job, run_id: str, why: str, *, for_good: bool = True
) -> RunState | None:
    runtime = job.agent.runtime
    if (state := await runtime.runs.claim(run_id)) is None:
        return None
    state.withdrawn |= for_good
    if state.status not in UNFINISHED:
        if state.has_key:
            await runtime.runs.save(state)
        return state
    agent = runtime.agents.get(state.info.agent, job.agent)
    conversation = state.info.conversation_id
    history = await runtime.memory.messages(conversation) if conversation else ()
    run = Run(Job(agent, state.info, parent=job.parent), state, history)
    run.ledger.decide(decisions_for(state, job.decisions))
    says_why = why == SUPERSEDED and state.status == "paused"  # in the results of its calls
    await close_calls(run, "denied", why)
    if not (says_why or state.messages[-1].role == "assistant"):
        run.ledger.add(run.history.closing_note("", None))
    await save_as(run, "cancelled")
    return state


async def _fail(
    run: Run, call: ToolCall, reason: FailureReason, message: str, *, began: bool = False
) -> None:
    entry = run.ledger[call.id]
    outcome: Outcome = "unknown" if began else reason
    result = for_model(f"Error: {message}", outcome, run.runtime.redactor, _MAX_MESSAGE_CHARS)
    run.ledger.end(call, result)
    if call.name not in run.toolbox.tools:  # as one given for that run alone: it may take secrets
        call = replace(call, arguments=dict.fromkeys(call.arguments, MASK), raw=None)
    shown = entry.shown or run.as_written(call)
    await run.emit(ToolFailed(shown, reason, result.content, 0.0, entry.decision, began))
