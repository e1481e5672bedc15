"""The caller's conversations. Someone else's is not found."""

from mainspring import Conversation, NotFoundError, Principal
from mainspring.stores import UNFINISHED
from mainspring_starters.web.endpoints.inputs import Cursor, Limit
from mainspring_starters.web.service import Caller, Served, Service
from mainspring_starters.web.views import (
    ConversationSummary,
    MessageView,
    RunView,
    message_views,
    run_view,
)


class ConversationView(ConversationSummary):
    messages: list[MessageView]
    unfinished: RunView | None  # its messages join the others when it ends


async def list_conversations(
    service: Served, caller: Caller, limit: Limit = 100, cursor: Cursor = None
) -> list[ConversationSummary]:
    """The most recently used first."""
    found = await service.runs.conversations(of=caller, cursor=cursor, limit=limit)
    return [
        ConversationSummary.of(each, await service.runs.masker(conversation_id=each.id))
        for each in found
    ]


async def get_conversation(id: str, service: Served, caller: Caller) -> ConversationView:
    """Its messages, and the run that is in progress or paused, if any."""
    conversation = await _own(id, service, caller)
    messages = await service.memory.messages(id)
    found = await service.runs.find(statuses=UNFINISHED, conversation_id=id, limit=1)
    masker = await service.runs.masker(messages, id)
    return ConversationView(
        **dict(ConversationSummary.of(conversation, masker)),
        messages=message_views(messages, masker),
        unfinished=await run_view(found[0].info, found[0].result(), service) if found else None,
    )


async def delete_conversation(id: str, service: Served, caller: Caller) -> None:
    """Delete its messages and runs, after the run in progress, if any."""
    await _own(id, service, caller)
    await service.runs.delete_conversation(id)


async def _own(id: str, service: Service, caller: Principal) -> Conversation:
    conversation = await service.memory.get(id) if id.isprintable() else None
    if conversation is None or conversation.owner != caller.key:
        raise NotFoundError("You have no conversation with this id.")
    return conversation
