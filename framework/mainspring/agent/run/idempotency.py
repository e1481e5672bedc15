"""One idempotency key, for one principal, is one run: the key decides the run's id."""

import hashlib

from mainspring.agent.run.job import Job
from mainspring.messages.errors import InputError, RunConflictError
from mainspring.messages.events import Event, RunFinished, RunStarted, TextDelta, ToolPaused
from mainspring.messages.message import Message
from mainspring.messages.runs import Principal, RunInfo, RunResult
from mainspring.models.typed_output import output_type
from mainspring.stores.run_state import RunState
from mainspring.support.text import to_json, well_formed


def run_id_for(key: str, principal: Principal | None) -> str:
    owner = well_formed(principal.key) if principal else None
    return f"run_{hashlib.sha256(to_json([owner, key]).encode()).hexdigest()[:32]}"


def check_same_request(job: Job, state: RunState) -> None:
    run_id = state.info.run_id
    if state.withdrawn and state.status != "completed":
        raise RunConflictError(f"This idempotency key's run, {run_id}, was cancelled or deleted.")
    output = output_type(job.output, None)
    comparisons = {
        "question": (job.question, state.messages[0]),
        "set of roles or claims": (_rights(job.info), _rights(state.info)),
        "agent": (job.info.agent, state.info.agent),
        "conversation": (job.info.conversation_id, state.info.conversation_id),
        "set of variables": (job.info.variables, state.info.variables),
        "set of options": (job.request, state.request),
        "output type": (output and output.schema, state.output_schema),
    }
    for name, (now, before) in comparisons.items():
        if now != before:
            raise InputError(f"This idempotency key was used with another {name}, in run {run_id}.")


def _rights(run: RunInfo) -> object:
    return run.principal and (set(run.principal.roles), run.principal.claims)


async def replay(job: Job, state: RunState) -> RunResult:
    """The result of a completed or paused run. Listeners hear nothing, since nothing happens."""
    answer, output = state.answer, output_type(job.output, state.output_schema)
    result = state.result(output.parse(answer) if output and answer else answer)
    if job.sink:
        events: list[Event] = [RunStarted(resumed=True), *([TextDelta(answer)] if answer else [])]
        events += [ToolPaused(entry.shown, entry.warning) for entry in state.waiting if entry.shown]
        for event in [*events, RunFinished(result)]:
            event.run = state.info
            await job.sink(event)
    return result


def going_on(question: Message) -> Message:
    """Other questions may have come since the run's note said that its request was closed."""
    text = f"I ask again: go on with this request from where it stopped.\n\n{question.content}"
    return Message("user", text, outcome="invalid")
