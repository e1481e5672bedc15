"""The caller's runs, and for an approver the calls that anyone's runs wait on."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field

from mainspring import Decision, RunConflictError
from mainspring.messages import RunStatus
from mainspring_starters.web.endpoints.ask import as_json
from mainspring_starters.web.endpoints.inputs import Body, Cursor, Limit, Name, accepts
from mainspring_starters.web.events import relay
from mainspring_starters.web.service import Caller, Served, Service
from mainspring_starters.web.views import (
    RunSummary,
    RunView,
    delegated_calls,
    for_approver,
    run_view,
)
from mainspring_starters.web.working import EVENT_STREAM, EventWriter, Working


class Verdict(Body):
    approved: bool
    reason: str | None = Field(None, max_length=2000, description="The model sees it.")


class Decisions(Body):
    decisions: dict[str, bool | Verdict] = Field(min_length=1, description="By call id.")


async def list_runs(
    service: Served,
    caller: Caller,
    status: Annotated[list[RunStatus] | None, Query()] = None,
    conversation: Name = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> list[RunSummary]:
    """The newest first."""
    found = await service.runs.page(
        statuses=status, conversation_id=conversation, of=caller, cursor=cursor, limit=limit
    )
    return [RunSummary.of(state) for state in found]


async def get_run(run_id: str, service: Served, caller: Caller) -> RunView:
    """The run as it was last saved."""
    state = await service.runs.get(run_id, of=caller)
    return await run_view(state.info, state.result(), service)


async def cancel_run(run_id: str, service: Served, caller: Caller) -> RunView:
    """End a paused or crashed run. One that is running ends with its connection."""
    await service.runs.get(run_id, of=caller)
    await service.runs.cancel(run_id)
    return await get_run(run_id, service, caller)


async def list_approvals(
    service: Served, caller: Caller, limit: Limit = 100, cursor: Cursor = None
) -> list[RunSummary]:
    """The paused runs of the caller's tenant or, without one, everyone's. The newest first."""
    found = await service.runs.page(
        statuses=["paused"], tenant=caller.tenant, cursor=cursor, limit=limit
    )
    return [RunSummary.of(run) for run in found]


async def decide(
    run_id: str, body: Decisions, request: Request, service: Served, caller: Caller
) -> Response:
    """Approve or deny pending calls. The run goes on even if this connection drops.

    Only the run's owner gets its text, messages and events.
    """
    state = await service.runs.get(run_id, tenant=caller.tenant)
    if state.status != "paused":
        raise RunConflictError(f"Run {run_id} is {state.status}, and waits for no decision.")
    decisions = {call_id: _decision(given, service) for call_id, given in body.decisions.items()}
    runs, is_owner = service.runs, state.info.owner == caller.key

    async def work(writer: EventWriter) -> Response | None:
        streamed = accepts(request, EVENT_STREAM)
        if streamed and is_owner:
            await relay(runs.stream_resume(run_id, decisions, by=caller), writer, service)
            return None
        result = await runs.resume(run_id, decisions, by=caller)
        run = await run_view(state.info, result, service)
        run.tool_calls += [
            c for c in await delegated_calls(run.tool_calls, service) if c.id in decisions
        ]
        run = run if is_owner else for_approver(run, decisions)
        if not streamed:
            return as_json(run)
        await writer.event({"type": "run_finished", "result": run}, "run_finished")
        return None

    return Working(service, work, outlives_client=True)


def _decision(given: bool | Verdict, service: Service) -> Decision:
    if isinstance(given, bool):
        return Decision(given)
    return Decision(given.approved, given.reason and service.redactor.text(given.reason))
