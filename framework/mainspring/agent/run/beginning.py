"""From a job to a run in progress: a new one, a stored one, or the one that a key names.

The caller holds the run's lock.
"""

from collections.abc import Sequence

from mainspring.agent.run.closing import SUPERSEDED, close_stored, decisions_for
from mainspring.agent.run.idempotency import check_same_request, going_on
from mainspring.agent.run.job import Job
from mainspring.agent.run.limits import check_budget, check_steps
from mainspring.agent.run.requests import Model
from mainspring.agent.run.run import Run, asking_call
from mainspring.agent.run.runtime import AgentParts, Runtime
from mainspring.messages.errors import InputError, LimitError, RunConflictError
from mainspring.messages.message import Message
from mainspring.models.typed_output import output_type
from mainspring.stores.contracts import TITLE_CHARS, Conversation, check_owner, no_such_run
from mainspring.stores.run_state import UNFINISHED, RunState, child_run_id
from mainspring.stores.shortcuts import recent_messages


async def run_for(job: Job, parent: Run | None) -> Run | RunState:
    """A state in place of a run says that the job's key has its result already."""
    if job.question is None:
        return await _resume(job, parent)
    # First, so that bad input disturbs nothing.
    output_type(job.output, None)
    job.agent.toolbox(job.tools)
    if job.by_key and (state := await job.runtime.runs.load(job.info.run_id)):
        check_same_request(job, state)
        return state if state.status in ("completed", "paused") else await _go_on(job)
    state = RunState(job.info, [job.question], has_key=job.by_key, request=job.request)
    if parent is None and (asking := asking_call(job)):
        state.relatives = (asking[0].state.info.run_id,)
    model = await _model_for(job.agent, state)
    run = Run(job, state, await _open_conversation(job, state), parent, model)
    if run.toolbox.searchable:
        run.reveal(run.toolbox.find(job.question.content, job.info.principal))
    return run


async def _open_conversation(job: Job, state: RunState) -> Sequence[Message]:
    """For a new run, which takes the place of any that is unfinished."""
    if job.info.conversation_id and (store := job.runtime.shared_store):
        opening = await store.opening(job.info.conversation_id)
        if opening.conversation:
            check_owner(opening.conversation, job.info.owner)
        if not opening.has_unfinished_run:
            return opening.recent
    for left in await _unfinished_in_conversation(job, state.messages[0]):
        await close_stored(job.runtime, left.info.run_id, SUPERSEDED)
    return await _conversation_of(job, state)


async def _resume(job: Job, parent: Run | None) -> Run:
    state, run_id = await _claim(job), job.info.run_id
    if state.status not in UNFINISHED:
        raise RunConflictError(f"Run {run_id} is already {state.status}.")
    if stale := job.decisions.keys() - decisions_for(state, job.decisions):
        raise RunConflictError(f"Run {run_id} is not waiting for {', '.join(sorted(stale))}.")
    run = await _taken_up(job, state, parent)
    for call in run.ledger.open:
        approved = call.id in job.decisions and job.decisions[call.id].approved
        if approved and call.name not in run.toolbox.tools:
            raise InputError(f"This agent has no tool '{call.name}'. Pass it again in tools=.")
    if parent is None:
        await _check_sub_agents_can_go_on(job.runtime, state)
    run.ledger.decide(job.decisions)
    state.status = "running"
    return run


async def _go_on(job: Job) -> Run:
    """With a run that crashed, failed or lost its caller. It keeps its record of writes."""
    state = await _claim(job)
    if state.status != "running":
        try:
            check_budget(state, job.agent.settings)
            check_steps(state, job.agent.settings)
        except LimitError as error:
            error.attach(state.result(), has_key=True)
            raise
        for newer in await _unfinished_in_conversation(job, state.messages[0]):
            raise RunConflictError(
                f"The conversation has moved on to run {newer.info.run_id}, which is unfinished."
            )
        state.status, state.error, state.elapsed, state.corrections = "running", None, 0.0, 0
    return await _taken_up(job, state, None)


async def _taken_up(job: Job, state: RunState, parent: Run | None) -> Run:
    model = await _model_for(job.agent, state)
    run = Run(job, state, await _conversation_of(job, state), parent, model)
    await _recall_relatives(run)
    if state.messages[-1].role == "assistant" and state.messages[-1].outcome:
        run.ledger.add(going_on(state.messages[0]))
    return run


async def _recall_relatives(run: Run) -> None:
    """They shared their writes and secrets in memory, until one of them paused or was lost."""
    runtime, waiting = run.runtime, list(run.state.relatives)
    seen = {each.state.info.run_id for each in (*run.lineage, run)}
    while waiting:
        if (run_id := waiting.pop()) in seen or not (state := await runtime.runs.load(run_id)):
            continue
        seen.add(run_id)
        waiting += [*state.relatives, *filter(None, [state.info.parent_run_id])]
        waiting += [key for entry in state.calls.values() for key in entry.asked]
        waiting += [child_run_id(call.id) for call in state.open_calls()]
        conversation = await runtime.history_of(state)
        run.ledger.writes.adopt(state.calls_so_far(), state.messages)
        run.ledger.writes.adopt_conversation(conversation)
        run.secrets.recall([*conversation, *state.messages])


async def _model_for(agent: AgentParts, state: RunState) -> Model:
    request = state.request
    system = agent.system.for_run(state.info) if request.system is None else request.system
    chosen = await agent.client_for(state.info, request.provider)
    return Model(chosen, system, agent.settings.params | request.params)


async def _check_sub_agents_can_go_on(runtime: Runtime, state: RunState) -> None:
    """Before any decision is spent: their failure would end the calls that were approved."""
    for call_id, entry in state.calls.items():
        child = entry.status == "delegated" and await runtime.runs.load(child_run_id(call_id))
        if child and (agent := runtime.agents.get(child.info.agent)):
            await _model_for(agent, child)
            await _check_sub_agents_can_go_on(runtime, child)


async def _claim(job: Job) -> RunState:
    if state := await job.runtime.runs.claim(job.info.run_id):
        return state
    raise no_such_run(job.info.run_id)


async def _unfinished_in_conversation(job: Job, question: Message) -> list[RunState]:
    """Opens the conversation, and checks its owner."""
    runtime, info = job.runtime, job.info
    if (conversation_id := info.conversation_id) is None:
        return []
    unfinished = await runtime.runs.find(statuses=UNFINISHED, conversation_id=conversation_id)
    for left in unfinished:  # it can outlast a conversation that memory has forgotten
        check_owner(Conversation(conversation_id, left.info.owner, "", 0), info.owner)
    title = question.content[:TITLE_CHARS]
    check_owner(await runtime.memory.open(conversation_id, info.owner, title), info.owner)
    return unfinished


async def _conversation_of(job: Job, state: RunState) -> Sequence[Message]:
    memory, conversation_id = job.runtime.memory, state.info.conversation_id
    if conversation_id is None:
        return state.request.history
    if state.joined:  # a crash may have come before they were added
        await memory.append(state.info, state.messages[: state.joined])
    return await recent_messages(memory, conversation_id)
