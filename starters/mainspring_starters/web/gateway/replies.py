"""A turn's reply in OpenAI's form, whole or as chunks.

That stream cannot take anything back. So calls wait until the reply is whole, and an answer that
contradicts text already sent ends in an error and is never spliced onto it.
"""

import time
from collections.abc import Callable
from typing import Any

from mainspring import (
    ChatResponse,
    ModelUnavailableError,
    ReasoningDelta,
    TextDelta,
    TextReset,
    Usage,
)
from mainspring.messages import Delta, new_id
from mainspring.support import to_json
from mainspring_starters.web.gateway.wire import (
    Answer,
    Choice,
    Completion,
    CompletionRequest,
    FunctionCall,
    WireCall,
    WireUsage,
)
from mainspring_starters.web.working import EventWriter


def completion(body: CompletionRequest, response: ChatResponse) -> Completion:
    return Completion(
        id=new_id("chatcmpl"),
        created=int(time.time()),
        model=body.model,
        choices=[_choice(body, response)],
        usage=_usage(response.usage),
    )


class Chunks:
    def __init__(
        self,
        body: CompletionRequest,
        writer: EventWriter,
        *,
        live: bool,
        on_retraction: Callable[[], None],
    ) -> None:
        self._body, self._writer = body, writer
        self._live, self._on_retraction = live, on_retraction
        self._sent: list[str] = []
        self._opening = {"role": "assistant"}
        self._head = {
            "id": new_id("chatcmpl"),
            "object": "chat.completion.chunk",
            "created": int(time.time()),
            "model": body.model,
        }

    async def receive(self, delta: Delta) -> None:
        if isinstance(delta, ReasoningDelta):
            await self._send({"reasoning_content": delta.text})
        elif isinstance(delta, TextDelta) and self._live:
            self._sent.append(delta.text)
            await self._send({"content": delta.text})
        elif isinstance(delta, TextReset) and self._sent:
            self._live = False

    async def finish(self, response: ChatResponse) -> None:
        choice = _choice(self._body, response)
        if rest := self._unsent(choice.message):
            await self._send({"content": rest})
        for index, call in enumerate(choice.message.tool_calls or ()):
            await self._send({"tool_calls": [{"index": index, **call.model_dump()}]})
        await self._send({}, choice.finish_reason)
        if self._body.stream_options and self._body.stream_options.include_usage:
            await self._writer.event({**self._head, "choices": [], "usage": _usage(response.usage)})
        await self._writer.write("data: [DONE]\n\n")

    def _unsent(self, answer: Answer) -> str:
        sent, text = "".join(self._sent), answer.content or ""
        if text.startswith(sent):
            return text[len(sent) :]
        self._on_retraction()
        if answer.tool_calls:  # the text was only a remark on the way to them
            return ""
        raise ModelUnavailableError("The model took back text that was already sent. Ask again.")

    async def _send(self, delta: dict[str, Any], finish_reason: str | None = None) -> None:
        choice = {"index": 0, "delta": self._opening | delta, "finish_reason": finish_reason}
        self._opening = {}
        await self._writer.event({**self._head, "choices": [choice]})


def _choice(body: CompletionRequest, response: ChatResponse) -> Choice:
    message = response.message
    calls = [
        WireCall(
            id=call.id, function=FunctionCall(name=call.name, arguments=to_json(call.arguments))
        )
        for call in message.tool_calls[: 1 if body.parallel_tool_calls is False else None]
    ]
    if not calls:
        answer = Answer(content=message.content, tool_calls=None)
        return Choice(message=answer, finish_reason=response.finish_reason)
    answer = Answer(content=message.content or None, tool_calls=calls)
    return Choice(message=answer, finish_reason="tool_calls")


def _usage(usage: Usage) -> WireUsage:
    return WireUsage(
        prompt_tokens=usage.input_tokens,
        completion_tokens=usage.output_tokens,
        total_tokens=usage.total_tokens,
        prompt_tokens_details={"cached_tokens": usage.cached_tokens},
        completion_tokens_details={"reasoning_tokens": usage.reasoning_tokens},
    )
