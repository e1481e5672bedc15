"""`/v1/models` and `/v1/chat/completions`."""

from functools import partial

from fastapi import Response

from mainspring_starters.web.gateway.failures import openai_failure_of
from mainspring_starters.web.gateway.replies import Chunks, completion
from mainspring_starters.web.gateway.requests import chat_request
from mainspring_starters.web.gateway.turn import Turn
from mainspring_starters.web.gateway.wire import CompletionRequest, Model, ModelList
from mainspring_starters.web.service import Caller, Served
from mainspring_starters.web.working import EventWriter, Working


async def list_models(service: Served) -> ModelList:
    """The configured providers."""
    return ModelList(data=[Model(id=name) for name in service.models.names])


async def complete(body: CompletionRequest, service: Served, caller: Caller) -> Response:
    """One model turn. `model` is a provider's name, and the client runs its own tools."""
    models = service.models
    client = await models.client(body.model, caller)
    turn = Turn(chat_request(body))

    async def work(writer: EventWriter) -> Response | None:
        if not body.stream:
            whole = completion(body, await turn.take(client))
            return Response(whole.model_dump_json(), media_type="application/json")
        # Where a call is required, text is likely to be an answer that must be asked for again.
        live = models.streams_steadily(body.model) and body.tool_choice in (None, "auto", "none")
        retracted = partial(models.note_retraction, body.model)
        chunks = Chunks(body, writer, live=live, on_retraction=retracted)
        await chunks.finish(await turn.take(client, chunks.receive))
        return None

    return Working(service, work, failure_of=openai_failure_of)
