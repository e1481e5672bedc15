"""`POST /ask`."""

from typing import Annotated, Any

from fastapi import Header, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from pydantic import Field, ValidationError

from mainspring import RunInfo
from mainspring.agent import MAX_ID_CHARS, RunOptions
from mainspring_starters.web.endpoints.inputs import Body, Name, accepts
from mainspring_starters.web.events import relay
from mainspring_starters.web.guards import BoundedRequest
from mainspring_starters.web.service import Caller, Served
from mainspring_starters.web.views import RunView, run_view
from mainspring_starters.web.working import EVENT_STREAM, EventWriter, Working

JSON = "application/json"

Key = Annotated[str | None, Header(alias="Idempotency-Key", min_length=1, max_length=MAX_ID_CHARS)]


class Question(Body):
    question: str = Field(min_length=1)
    agent: str | None = Field(None, examples=["default"])
    conversation: str | None = Field(None, min_length=1, max_length=MAX_ID_CHARS)


REQUEST_BODY: dict[str, Any] = {
    "required": True,
    "content": {
        JSON: {"schema": Question.model_json_schema()},
        "text/plain": {"schema": {"type": "string", "minLength": 1}},
    },
}


async def ask(
    request: Request,
    service: Served,
    caller: Caller,
    agent: Name = None,
    conversation: Name = None,
    key: Key = None,
) -> Response:
    """A text body gets the answer as text, and a JSON body the whole result.

    Without a conversation nothing is remembered. A dropped connection cancels the run, unless it
    has an `Idempotency-Key`: asking again with that joins the run, or gives its result.
    """
    assert isinstance(request, BoundedRequest)
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    asked = await _question(request, media_type)
    chosen = service.served[asked.agent or agent or "default"]
    conversation = asked.conversation or conversation
    options = RunOptions(conversation_id=conversation, principal=caller, idempotency_key=key)

    async def work(writer: EventWriter) -> Response | None:
        if accepts(request, EVENT_STREAM):
            await relay(chosen.stream(asked.question, **options), writer, service)
            return None
        result = await chosen.run(asked.question, **options)
        info = RunInfo(result.run_id, chosen.name, caller, conversation)
        run = await run_view(info, result, service)
        return as_json(run) if media_type == JSON or accepts(request, JSON) else _as_text(run)

    return Working(service, work, outlives_client=key is not None)


def as_json(run: RunView) -> Response:
    return Response(run.model_dump_json(), media_type=JSON)


async def _question(request: BoundedRequest, media_type: str) -> Question:
    """Any other type is taken as text, since `curl -d` calls its text a form."""
    if media_type.startswith("multipart/"):
        raise HTTPException(415, "Send the question as the body itself, or as JSON.")
    given = await request.json() if media_type == JSON else {"question": await request.text()}
    try:
        return Question.model_validate(given)
    except ValidationError as invalid:
        problems = [{**p, "loc": ("body", *p["loc"])} for p in invalid.errors()]
        raise RequestValidationError(problems) from None


def _as_text(run: RunView) -> Response:
    headers = {"Location": f"runs/{run.run_id}"}
    if run.status != "paused":
        return PlainTextResponse(run.text, headers=headers)
    waiting = ", ".join(f"{call.name} ({call.id})" for call in run.pending)
    return PlainTextResponse(f"Run {run.run_id} waits for approval of {waiting}.\n", 202, headers)
