"""Runs and history as the API shows them. Stored text is not masked, so all of it passes here."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel

from mainspring import (
    Conversation,
    Message,
    RunInfo,
    RunResult,
    RunState,
    StoreError,
    ToolCall,
    Usage,
)
from mainspring.agent import Masker
from mainspring.messages import Outcome, Role, RunStatus
from mainspring.stores import CallEntry, RunOverview
from mainspring_starters.web.service import Service


class CallView(BaseModel):
    id: str
    name: str
    arguments: dict[str, Any]
    outcome: Outcome | None = None

    @classmethod
    def of(cls, masked: ToolCall, outcome: Outcome | None = None) -> Self:
        return cls(id=masked.id, name=masked.name, arguments=masked.arguments, outcome=outcome)


class PendingCall(BaseModel):
    id: str
    name: str
    arguments: dict[str, Any]
    preview: str | None  # what the tool says that it would do, such as a diff
    warning: str | None  # why a person must decide, whatever the tool's rule says


class MessageView(BaseModel):
    role: Role
    content: str
    tool_calls: list[CallView]
    tool_call_id: str | None
    outcome: Outcome | None


class RunView(BaseModel):
    run_id: str
    agent: str
    conversation: str | None
    status: RunStatus
    text: str
    messages: list[MessageView]
    tool_calls: list[CallView]
    pending: list[PendingCall]
    usage: Usage
    steps: int


class RunSummary(BaseModel):
    run_id: str
    agent: str
    principal: str | None
    status: RunStatus
    created_at: datetime
    pending: list[PendingCall]
    tenant: str | None
    cursor: str

    @classmethod
    def of(cls, run: RunOverview) -> Self:
        return cls(
            run_id=run.info.run_id,
            agent=run.info.agent,
            principal=run.info.principal.id if run.info.principal else None,
            status=run.status,
            created_at=datetime.fromtimestamp(run.created_at, UTC),
            pending=[_pending_call(entry.shown, entry) for entry in run.waiting if entry.shown],
            tenant=run.info.tenant,
            cursor=run.cursor,
        )


class ConversationSummary(BaseModel):
    id: str
    title: str
    updated_at: datetime
    cursor: str

    @classmethod
    def of(cls, conversation: Conversation, masker: Masker) -> Self:
        return cls(
            id=conversation.id,
            title=masker.title(conversation),
            updated_at=datetime.fromtimestamp(conversation.updated_at, UTC),
            cursor=conversation.cursor,
        )


def message_views(messages: Sequence[Message], masker: Masker) -> list[MessageView]:
    outcomes = {message.tool_call_id: message.outcome for message in messages}
    return [
        MessageView(
            role=message.role,
            content=masker.text(message.content),
            tool_calls=[
                CallView.of(masker.call(c), outcomes.get(c.id)) for c in message.tool_calls
            ],
            tool_call_id=message.tool_call_id,
            outcome=message.outcome,
        )
        for message in messages
    ]


async def run_view(info: RunInfo, result: RunResult, service: Service) -> RunView:
    try:
        state = await service.runs.get(result.run_id) if result.pending else None
        masker = await service.runs.masker(result.messages, info.conversation_id)
    except StoreError as error:
        error.attach(result, has_key=False)
        raise
    messages = message_views(result.messages, masker)
    return RunView(
        run_id=result.run_id,
        agent=info.agent,
        conversation=info.conversation_id,
        status=result.status,
        text=messages[-1].content if result.text else "",
        messages=messages,
        tool_calls=[call for message in messages for call in message.tool_calls],
        pending=_pending(result.pending, state),
        usage=result.usage,
        steps=result.steps,
    )


async def delegated_calls(calls: Iterable[CallView], service: Service) -> list[CallView]:
    """Those made by the sub-agents that `calls` started, at any depth."""
    found: list[CallView] = []
    for call in calls:
        if call.name in service.agents and (run := await service.runs.sub_run(call.id)):
            views = message_views(run.messages, await service.runs.masker(run.messages))
            made = [each for message in views for each in message.tool_calls]
            found += [*made, *await delegated_calls(made, service)]
    return found


def for_approver(run: RunView, decided: Collection[str]) -> RunView:
    """Someone else's run: what came of the decisions and what still waits, and nothing said."""
    calls = [call for call in run.tool_calls if call.id in decided]
    hidden = {"conversation": None, "text": "", "messages": [], "tool_calls": calls}
    return run.model_copy(update=hidden)


def _pending(masked: Iterable[ToolCall], state: RunState | None) -> list[PendingCall]:
    entries = state.calls if state else {}
    return [_pending_call(call, entries.get(call.id, CallEntry())) for call in masked]


def _pending_call(call: ToolCall, entry: CallEntry) -> PendingCall:
    asked = {"preview": entry.preview, "warning": entry.warning}
    return PendingCall(id=call.id, name=call.name, arguments=call.arguments, **asked)
