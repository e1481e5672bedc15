"""One request to an OpenAI-compatible server, plain or streamed."""

import asyncio
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, Self

import orjson

from mainspring.messages.errors import ModelError, ModelUnavailableError
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.chat_client import ChatClient, OnDelta
from mainspring.models.provider import Provider
from mainspring.models.wire.clock import ReplyClock
from mainspring.models.wire.completions import CompletionsApi
from mainspring.models.wire.faults import ReasoningConflictError, fault_of
from mainspring.models.wire.reply import Reply
from mainspring.models.wire.responses import ResponsesApi
from mainspring.models.wire.sse import DONE, EventDecoder
from mainspring.support.log import Log

if TYPE_CHECKING:
    from mainspring.models.wire.transport import Incoming, Transport

log = Log(__name__)

# What reading a payload of the wrong shape raises.
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, OverflowError)

_NO_REASONING = {"reasoning_effort": "none"}


class OpenAIChatClient(ChatClient):
    """Makes no retries. It does learn, once, how the server wants to be asked."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        listed = any(fnmatchcase(provider.model, model) for model in provider.responses_models)
        responses = provider.api == "responses" or (provider.api == "auto" and listed)
        self._api = ResponsesApi(provider) if responses else CompletionsApi(provider)
        self._tool_params: dict[str, Any] = {}
        self._stream_only = provider.stream_only
        self._transport: Transport | None = None
        self._malformed_as_fault = _MalformedAsFault(provider.name)
        self._connecting = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        if self._transport:
            await self._transport.close()

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        while True:
            manner = self._manner()
            try:
                return await self._request(request, on_delta)
            except ModelError as error:
                if manner == self._manner():  # else a concurrent request has learnt it already
                    self._learn(error, request)
                if error.status is None or manner == self._manner():
                    raise

    def _manner(self) -> tuple[object, ...]:
        return self._api, self._tool_params, self._stream_only

    def _learn(self, error: ModelError, request: ChatRequest) -> None:
        provider, text = self._provider, str(error)
        if error.status not in (400, 404):
            return
        if "only support stream mode" in text or "for non-streaming calls" in text:
            self._stream_only = True
        conflict = isinstance(error, ReasoningConflictError)
        can_switch = provider.api == "auto" and isinstance(self._api, CompletionsApi)
        needs_reasoning = self._tool_params and "none" in text.lower()
        wants_reasoning = "reasoning_effort" in provider.params | request.params
        if conflict and not wants_reasoning and not self._tool_params:
            log.warning("reasoning_off_for_tools", provider=provider.name, remedy="api: responses")
            self._tool_params = _NO_REASONING
        elif can_switch and (
            conflict or needs_reasoning or "only supported in v1/responses" in text
        ):
            self._api, self._tool_params = ResponsesApi(provider), {}

    async def _request(self, request: ChatRequest, on_delta: OnDelta | None) -> ChatResponse:
        if self._tool_params and request.tools:
            request = replace(request, params=self._tool_params | request.params)
        stream = on_delta is not None or self._stream_only
        api, transport = self._api, self._transport or await self._connect()
        reply, clock = api.reply(), ReplyClock(self._provider, stream)
        try:
            async with clock.timeout:
                incoming = await transport.post(api.path, api.body(request, stream=stream))
                try:
                    if stream:
                        await self._read_stream(incoming, reply, clock, on_delta)
                    else:
                        self._read_whole(await incoming.read_all(), reply)
                finally:
                    await incoming.close()
        except TimeoutError:
            if not clock.timeout.expired():
                raise
            if not (reply.ended or reply.finish_reason):
                raise clock.error() from None
        with self._malformed_as_fault:
            return reply.response()

    async def _connect(self) -> "Transport":
        async with self._connecting:
            self._transport = self._transport or await asyncio.to_thread(self._new_transport)
        return self._transport

    def _new_transport(self) -> "Transport":
        """The SDK takes 0.3 s to import, which neither `check` nor the event loop should pay."""
        from mainspring.models.wire.transport import Transport

        return Transport(self._provider)

    def _read_whole(self, body: bytes, reply: Reply) -> None:
        if body.lstrip().startswith(b"<"):
            raise fault_of(self._provider, body.decode(errors="replace"))
        with self._malformed_as_fault:
            reply.read_whole(orjson.loads(body))

    async def _read_stream(
        self,
        incoming: "Incoming",
        reply: Reply,
        clock: ReplyClock,
        on_delta: OnDelta | None,
    ) -> None:
        decoder, more = EventDecoder(), True
        while more:
            chunk = await incoming.read()
            more = chunk is not None
            with self._malformed_as_fault:
                for payload in decoder.finish() if chunk is None else decoder.feed(chunk):
                    if payload is DONE:
                        reply.ended = True
                    else:
                        reply.read_event(payload)
                deltas = reply.new_deltas()
            if on_delta:
                for delta in deltas:
                    await on_delta(delta)
            clock.note(reply)
            if chunk and not reply.finish_reason:
                await clock.pace(len(chunk))
        if decoder.other_lines and not (reply.ended or reply.finish_reason or reply.text):
            self._read_whole(b"\n".join(decoder.other_lines), reply)


class _MalformedAsFault:
    """Payloads are read as they should be, and one of any other shape fails here."""

    def __init__(self, provider: str) -> None:
        self._provider = provider

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if isinstance(error, MALFORMED):
            problem = f"the reply is cut off or malformed ({type(error).__name__})"
            raise ModelUnavailableError(f"{self._provider}: {problem}.") from None
