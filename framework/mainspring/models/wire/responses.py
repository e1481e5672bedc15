"""OpenAI's Responses API, which some models need for tools. Nothing is stored on the server."""

from collections.abc import Iterator
from typing import Any

from mainspring.messages.message import Message
from mainspring.messages.parts import File, Image, Part, Reasoning, Text, ToolCall
from mainspring.messages.turn import ChatRequest
from mainspring.messages.usage import Usage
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

RESPONSE_ITEMS = "response_items"  # the `origin` of its reasoning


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
        if message.attachments:
            yield {"role": message.role, "content": [*filter(None, map(_content, message.parts))]}
        elif message.role == "assistant":
            yield from self._output(message, iter(ids.assign(message)))
        elif message.content:
            yield {"role": message.role, "content": message.content}

    def _output(self, message: Message, call_ids: Iterator[str]) -> Iterator[dict[str, Any]]:
        for part in message.parts:
            if isinstance(part, ToolCall):
                name, arguments = sendable_name(part.name), to_json(part.arguments)
                call = {"call_id": next(call_ids), "name": name, "arguments": arguments}
                yield {"type": "function_call", **call}
            elif isinstance(part, Text):
                phase = "commentary" if message.tool_calls else "final_answer"
                yield {"role": "assistant", "content": part.text, "phase": phase}
            elif isinstance(part, Reasoning) and part.origin == RESPONSE_ITEMS:
                yield from [part.signature] if message.provider == self._provider.name else ()


def _content(part: Part) -> dict[str, Any] | None:
    if isinstance(part, Image):
        return {"type": "input_image", "image_url": part.url, "detail": "auto"}
    if isinstance(part, File):
        return {"type": "input_file", "filename": part.name, "file_data": part.url}
    return {"type": "input_text", "text": part.text} if isinstance(part, Text) else None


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
        self._order: list[Reasoning | type] = []  # each item, or the kind of part that it gives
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

    def parts(self, text: list[Text], calls: list[ToolCall]) -> list[Part]:
        """All the text stands where its first item did."""
        waiting: dict[type, Iterator[Part]] = {Text: iter(text), ToolCall: iter(calls)}
        placed = (next(waiting[it], None) if isinstance(it, type) else it for it in self._order)
        return [*filter(None, placed), *waiting[Text], *waiting[ToolCall]]

    def _read_item(self, item: dict[str, Any]) -> None:
        streamed = self._item_streamed
        self._items += 1
        if item["type"] == "reasoning" and item.get("encrypted_content"):
            summary = "".join(each.get("text", "") for each in item.get("summary") or ())
            self._order.append(Reasoning(summary, RESPONSE_ITEMS, item))
        elif item["type"] == "function_call":
            self._order.append(ToolCall)
            self.drafts.append(CallDraft(item["name"], item.get("call_id")))
            self.drafts[-1].add(item.get("arguments") or "{}")
        elif item["type"] == "message":
            self._order.append(Text)
            for part in item["content"]:
                if part["type"] == "refusal":
                    self.refusal.append(part["refusal"])
                    continue
                if not streamed:
                    self.text.append(part["text"])
                if item.get("phase") == "final_answer":
                    self._final_answer.append(part["text"])
            self._item_streamed = False
