"""OpenAI's Responses API, which some models need for tools. Nothing is stored on the server."""

from collections.abc import Iterator
from typing import Any

from mainspring.messages.message import Message, Usage
from mainspring.messages.turn import ChatRequest
from mainspring.models.provider import Provider
from mainspring.models.wire.faults import fault_of
from mainspring.models.wire.reply import CallDraft, Reply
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

RESPONSE_ITEMS = "response_items"  # the key in `Message.reasoning`


class ResponsesApi:
    path = "/responses"

    def __init__(self, provider: Provider) -> None:
        self._provider = provider

    def reply(self) -> Reply:
        return ResponsesReply(self._provider)

    def body(self, request: ChatRequest, *, stream: bool) -> dict[str, Any]:
        provider, ids = self._provider, CallIds(self._provider)
        params = {"store": False, "include": ["reasoning.encrypted_content"]}
        params |= _translated(parameters_for(request, provider))
        items = [item for m in sendable(request.messages, provider) for item in self._items(m, ids)]
        body: dict[str, Any] = {"model": provider.model, "input": items, "stream": stream}
        if request.tools:
            functions = (function_of(tool, provider) for tool in request.tools)
            body["tools"] = [{"type": "function", "strict": False, **f} for f in functions]
            body["tool_choice"] = request.tool_choice
        if grammar := grammar_for(request, provider):
            schema = {"name": "answer", "schema": grammar, "strict": False}
            body["text"] = {"format": {"type": "json_schema", **schema}}
        return with_params(body, params)

    def _items(self, message: Message, ids: CallIds) -> Iterator[dict[str, Any]]:
        if message.role == "tool":
            call_id = ids.of_result(message)
            yield {"type": "function_call_output", "call_id": call_id, "output": message.content}
            return
        if message.provider == self._provider.name and message.reasoning:
            yield from message.reasoning.get(RESPONSE_ITEMS, ())
        if message.images:
            images = [
                {"type": "input_image", "image_url": image.url, "detail": "auto"}
                for image in message.images
            ]
            text = {"type": "input_text", "text": message.content}
            yield {"role": message.role, "content": [text, *images]}
        elif message.content and message.role == "assistant":
            phase = "commentary" if message.tool_calls else "final_answer"
            yield {"role": "assistant", "content": message.content, "phase": phase}
        elif message.content:
            yield {"role": message.role, "content": message.content}
        for call, call_id in zip(message.tool_calls, ids.assign(message), strict=True):
            name, arguments = sendable_name(call.name), to_json(call.arguments)
            yield {
                "type": "function_call",
                "call_id": call_id,
                "name": name,
                "arguments": arguments,
            }


def _translated(params: dict[str, Any]) -> dict[str, Any]:
    """The same `params` serve both APIs."""
    for name in ("max_tokens", "max_completion_tokens"):
        if name in params:
            params["max_output_tokens"] = params.pop(name)
    if "reasoning_effort" in params:
        params["reasoning"] = {"effort": params.pop("reasoning_effort")} | params.get(
            "reasoning", {}
        )
    return params


class ResponsesReply(Reply):
    def __init__(self, provider: Provider) -> None:
        super().__init__(provider)
        self._reasoning_items: list[Any] = []
        self._final_answer: list[str] = []
        self._events = self._items = 0
        self._item_streamed = False

    def read_whole(self, body: Any) -> None:
        if body.get("error") or body.get("status") not in ("completed", "incomplete"):
            raise fault_of(self.provider, {"error": body.get("error") or "the reply is not whole"})
        for item in (body.get("output") or ())[self._items :]:
            self._read_item(item)
        if self._final_answer:  # commentary that came before it is not part of it
            self.text, self._sent_text = self._final_answer, len(self._final_answer)
        filtered = (body.get("incomplete_details") or {}).get("reason") == "content_filter"
        cut = "content_filter" if filtered else "length"
        self.finish_reason = cut if body["status"] == "incomplete" else "stop"
        self.model = body.get("model")
        usage = body.get("usage") or {}
        self.usage = Usage(
            usage.get("input_tokens") or 0,
            usage.get("output_tokens") or 0,
            (usage.get("input_tokens_details") or {}).get("cached_tokens") or 0,
            (usage.get("output_tokens_details") or {}).get("reasoning_tokens") or 0,
        )

    def read_event(self, payload: Any) -> None:
        self._events += 1
        match payload.get("type"):
            case "response.output_text.delta":
                self.text.append(payload["delta"])
                self._item_streamed = True
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.thoughts.append(payload["delta"])
            case "response.output_item.done":
                self._read_item(payload["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self.read_whole(payload["response"])
            case "error" | None:
                raise fault_of(self.provider, payload)

    def progress(self) -> int:
        return self._events

    def reasoning(self) -> dict[str, Any] | None:
        return {RESPONSE_ITEMS: self._reasoning_items} if self._reasoning_items else None

    def _read_item(self, item: dict[str, Any]) -> None:
        streamed = self._item_streamed
        self._items += 1
        if item["type"] == "reasoning" and item.get("encrypted_content"):
            self._reasoning_items.append(item)
        elif item["type"] == "function_call":
            self.drafts.append(CallDraft(item["name"], item.get("call_id")))
            self.drafts[-1].add(item.get("arguments") or "{}")
        elif item["type"] == "message":
            for part in item["content"]:
                if part["type"] == "refusal":
                    self.refusal.append(part["refusal"])
                    continue
                if not streamed:
                    self.text.append(part["text"])
                if item.get("phase") == "final_answer":
                    self._final_answer.append(part["text"])
            self._item_streamed = False
