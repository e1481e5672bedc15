"""Writing Chat Completions requests."""

from functools import lru_cache
from typing import Any

from mainspring.messages.message import Message
from mainspring.messages.parts import File, Image, Part, Text
from mainspring.messages.turn import ChatRequest, ToolSpec
from mainspring.models.provider import Provider
from mainspring.models.wire.completions_reply import (
    REASONING_DETAILS,
    REASONING_FIELDS,
    CompletionsReply,
)
from mainspring.models.wire.reply import Reply
from mainspring.models.wire.requests import (
    CallIds,
    function_of,
    grammar_for,
    parameters_for,
    sendable,
    sendable_name,
    with_params,
)
from mainspring.support.text import to_json

_REPLAYED = (*REASONING_FIELDS, REASONING_DETAILS)


class CompletionsApi:
    path = "/chat/completions"

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._tools = lru_cache(maxsize=64)(self._encode_tools)

    def reply(self) -> Reply:
        return CompletionsReply(self._provider)

    def body(self, request: ChatRequest, *, stream: bool) -> dict[str, Any]:
        provider, ids = self._provider, CallIds(self._provider)
        messages = [self._message(m, ids) for m in sendable(request.messages, provider)]
        body: dict[str, Any] = {"model": provider.model, "messages": messages}
        if request.tools:
            body["tools"] = self._tools(request.tools)
            if request.tool_choice != "auto":
                body["tool_choice"] = request.tool_choice
        if grammar := grammar_for(request, provider):
            schema = {"name": "answer", "schema": grammar}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if stream:
            body["stream"] = True
            if provider.stream_usage:
                body["stream_options"] = {"include_usage": True}
        return with_params(body, parameters_for(request, provider))

    def _encode_tools(self, tools: tuple[ToolSpec, ...]) -> list[dict[str, Any]]:
        return [{"type": "function", "function": function_of(t, self._provider)} for t in tools]

    def _message(self, message: Message, ids: CallIds) -> dict[str, Any]:
        if message.role == "tool":
            call_id = ids.of_result(message)
            return {"role": "tool", "tool_call_id": call_id, "content": message.content}
        if message.role == "assistant":
            return self._assistant(message, ids)
        if not message.attachments:
            return {"role": message.role, "content": message.content}
        return {"role": message.role, "content": [*filter(None, map(_content, message.parts))]}

    def _assistant(self, message: Message, ids: CallIds) -> dict[str, Any]:
        provider = self._provider
        own = message.provider == provider.name
        encoded: dict[str, Any] = {"role": "assistant", "content": message.content}
        if message.tool_calls:
            encoded["content"] = message.content or None
            encoded["tool_calls"] = [
                {
                    "id": call_id,
                    "type": "function",
                    # Unreadable arguments go back as {}: some servers reject anything else.
                    "function": {
                        "name": sendable_name(call.name),
                        "arguments": to_json(call.arguments),
                    },
                    **(call.provider_fields or {} if own else provider.foreign_call_fields),
                }
                for call, call_id in zip(message.tool_calls, ids.assign(message), strict=True)
            ]
        if own and message.reasoning and provider.replay_reasoning:
            replayed = (part for part in message.reasoning if part.origin in _REPLAYED)
            encoded.update((part.origin, part.signature or part.text) for part in replayed)
        if provider.required_reasoning_field:
            encoded.setdefault(provider.required_reasoning_field, "")
        return encoded


def _content(part: Part) -> dict[str, Any] | None:
    if isinstance(part, Image):
        return {"type": "image_url", "image_url": {"url": part.url}}
    if isinstance(part, File):
        return {"type": "file", "file": {"filename": part.name, "file_data": part.url}}
    return {"type": "text", "text": part.text} if isinstance(part, Text) else None
