"""A client's request as a `ChatRequest`, with history as valid as a run's own."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from mainspring import ChatRequest, Image, InputError, Message, ToolCall, ToolSpec
from mainspring.messages import Schema
from mainspring.models import CallDraft
from mainspring.support import to_json
from mainspring_starters.web.gateway.wire import (
    CompletionRequest,
    Function,
    ImagePart,
    NamedChoice,
    Sampling,
    TextPart,
    WireCall,
    WireMessage,
)


def chat_request(body: CompletionRequest) -> ChatRequest:
    messages = list(_in_call_order([_message(message) for message in body.messages]))
    if schema := _output_schema(body):
        messages = _instructed(messages, schema)
    params = body.model_dump(include=set(Sampling.model_fields), exclude_none=True)
    if body.max_completion_tokens:
        params["max_tokens"] = body.max_completion_tokens
    choice = "required" if isinstance(body.tool_choice, NamedChoice) else body.tool_choice
    return ChatRequest(messages, _tools(body), choice or "auto", schema, params)


def _tools(body: CompletionRequest) -> tuple[ToolSpec, ...]:
    tools = {tool.function.name: tool.function for tool in body.tools or ()}
    if len(tools) < len(body.tools or ()):
        raise InputError("tools: two have the same name.")
    if isinstance(body.tool_choice, NamedChoice):
        if (name := body.tool_choice.function.name) not in tools:
            raise InputError(f"tool_choice: '{name}' is not among the tools.")
        return (_spec(tools[name]),)
    if body.tool_choice == "required" and not tools:
        raise InputError("tool_choice: a call is required, but there are no tools.")
    return tuple(map(_spec, tools.values()))


def _spec(function: Function) -> ToolSpec:
    parameters = {"type": "object", "properties": {}, **(function.parameters or {})}
    return ToolSpec(function.name, function.description or "", parameters)


def _output_schema(body: CompletionRequest) -> Schema | None:
    wanted = body.response_format
    return wanted.json_schema.definition if wanted and wanted.type != "text" else None


def _instructed(messages: list[Message], schema: Schema) -> list[Message]:
    """Asked for in words too, since few servers can hold an answer to a schema."""
    instruction = f"Answer with JSON alone, matching this JSON Schema:\n{to_json(schema)}"
    if messages[0].role != "system":
        return [Message("system", instruction), *messages]
    return [Message("system", f"{messages[0].content}\n\n{instruction}"), *messages[1:]]


def _message(given: WireMessage) -> Message:
    content = given.content or ""
    parts = [TextPart(type="text", text=content)] if isinstance(content, str) else content
    text = "\n".join(part.text for part in parts if isinstance(part, TextPart))
    images = tuple(Image(part.image_url.url) for part in parts if isinstance(part, ImagePart))
    if given.role == "assistant":
        return Message("assistant", text, tool_calls=tuple(map(_call, given.tool_calls or ())))
    if given.role == "tool":
        return Message("tool", text, images, tool_call_id=given.tool_call_id, outcome="success")
    return Message("user", text, images) if given.role == "user" else Message("system", text)


def _call(given: WireCall) -> ToolCall:
    return CallDraft(given.function.name, fragments=[given.function.arguments], id=given.id).call()


def _in_call_order(messages: Sequence[Message]) -> Iterator[Message]:
    """Clients send results as their tools finish."""
    waiting: list[str] = []
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        if are_results:
            yield from _answers(waiting, list(group))
            waiting = []
            continue
        for message in group:
            _answers(waiting, [])
            waiting = [call.id for call in message.tool_calls]
            yield message
    _answers(waiting, [])


def _answers(waiting: list[str], results: list[Message]) -> list[Message]:
    by_id = {result.tool_call_id: result for result in results}
    if not (len(waiting) == len(results) == len(by_id) and by_id.keys() == set(waiting)):
        raise InputError(
            "messages: an assistant message with tool_calls must be followed by one tool message "
            "for each call, with that call's id, and a tool message can stand nowhere else."
        )
    return [by_id[call_id] for call_id in waiting]
