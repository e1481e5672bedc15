"""A `ChatClient` on a model in this process. Nothing is fetched or loaded until it is needed."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from importlib.util import find_spec
from typing import Any, Self

from mainspring import (
    ChatRequest,
    ChatResponse,
    ConfigurationError,
    Message,
    ModelError,
    ModelUnavailableError,
    OnDelta,
    Provider,
    ReasoningDelta,
    TextDelta,
    ToolsUnsupportedError,
    Usage,
)
from mainspring.models import with_files_as_text
from mainspring.support import well_formed
from mainspring_starters.local.engine import Engine, Job
from mainspring_starters.local.grammar import as_lark
from mainspring_starters.local.settings import Options, Sampling, checked


class LocalChatClient:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._where = f"providers.{provider.name}"
        self._options = checked(Options, provider.options, where=f"{self._where}.options")
        self._engine: Engine | None = None
        self._sampling({})
        if not provider.model:
            raise ConfigurationError(f"{self._where}.model: give a hub id or a folder.")
        if not all(map(find_spec, ("mistralrs", "huggingface_hub"))):
            raise ConfigurationError(
                f"{self._where} runs a model in process, which needs the extra 'local'. "
                "In Mainspring's folder, run: pip install '.[local]'"
            )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if engine := self._engine:
            self._engine = None
            engine.close()

    async def prepare(self) -> None:
        """Download, quantise and load now. Once begun, that goes on even if this is cancelled."""
        async for _ in self._chunks(None):
            pass

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        fields = self._fields(request)
        await self.prepare()
        try:
            async with asyncio.timeout(self._provider.timeout) as limit:
                return await self._reply(fields, on_delta)
        except TimeoutError:
            if not limit.expired():
                raise
            raise ModelUnavailableError(
                f"The local model did not finish within {self._where}.timeout "
                f"({self._provider.timeout:g} s)."
            ) from None

    async def _reply(self, fields: dict[str, Any], on_delta: OnDelta | None) -> ChatResponse:
        parts: list[str] = []
        async with aclosing(self._chunks(fields)) as chunks:
            async for chunk in chunks:
                delta = chunk.choices[0].delta
                parts.append(delta.content or "")
                if on_delta and delta.reasoning_content:
                    await on_delta(ReasoningDelta(delta.reasoning_content))
                if on_delta and delta.content:
                    await on_delta(TextDelta(delta.content))
        return self._response("".join(parts), chunk)

    def _response(self, text: str, last: Any) -> ChatResponse:
        reason = last.choices[0].finish_reason
        if reason not in ("stop", "length"):
            raise ModelUnavailableError(f"The local model stopped part way ({reason}).")
        return ChatResponse(
            Message("assistant", text, provider=self._provider.name),
            finish_reason=reason,
            usage=Usage(last.usage.prompt_tokens, last.usage.completion_tokens),
            model=self._provider.model,
        )

    async def _chunks(self, fields: dict[str, Any] | None) -> AsyncGenerator[Any]:
        loop = asyncio.get_running_loop()
        arrived: asyncio.Queue[Any] = asyncio.Queue()  # holds at most `max_tokens` chunks

        def emit(item: Any) -> None:
            with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
                loop.call_soon_threadsafe(arrived.put_nowait, item)

        job = Job(fields, emit)
        self._engine = self._engine or Engine(self._provider.model, self._options)
        self._engine.submit(job)
        try:
            while (item := await arrived.get()) is not None:
                if isinstance(item, ModelError):
                    raise item
                yield item
        finally:
            job.abandoned.set()

    def _fields(self, request: ChatRequest) -> dict[str, Any]:
        if request.tools:
            raise ToolsUnsupportedError(
                f"The local model has no function calling. Set {self._where}.tool_calling: prompted"
            )
        messages = [with_files_as_text(message) for message in request.messages]
        if any(message.attachments for message in messages):
            raise ModelError(
                "The local model reads text only, and the request holds an image or a file."
            )
        fields = self._sampling(request.params)
        fields["messages"] = [
            {"role": message.role, "content": well_formed(message.content)} for message in messages
        ]
        if request.output_schema is not None:
            fields.update(grammar_type="lark", grammar=as_lark(request.output_schema))
        return fields

    def _sampling(self, params: dict[str, Any]) -> dict[str, Any]:
        merged = self._provider.params | params
        return checked(Sampling, merged, where=f"{self._where}.params").model_dump(by_alias=True)
