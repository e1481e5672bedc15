"""The `ChatClient` wrapper that makes every model look as if it had function calling."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache, partial

from mainspring.messages.errors import ModelError, ToolsUnsupportedError
from mainspring.messages.events import Delta, TextDelta, TextReset
from mainspring.messages.message import Message
from mainspring.messages.parts import Reasoning
from mainspring.messages.turn import ChatRequest, ChatResponse, Schema, ToolSpec
from mainspring.models.chat_client import ChatClient, OnDelta
from mainspring.models.provider import ModelProfile
from mainspring.prompted.confirmation import asking_to_confirm, needs_confirming, settled
from mainspring.prompted.dialects.dialect import Dialect
from mainspring.prompted.prompting import Prompter
from mainspring.prompted.scan import Expectations
from mainspring.prompted.scanner import Formats, Scanned, Scanner
from mainspring.prompted.text_format import TextFormat
from mainspring.support.log import Log

log = Log(__name__)

_WRITTEN_AS_TEXT = "The call was written as text. Use function calling."

# A reply, and if its calls are held back until they are confirmed, the prose in front of them.
_Reply = tuple[ChatResponse, str | None]


class ToolCallSimulator(ChatClient):
    """Native replies are scanned too, since calls and thinking leak into their text."""

    def __init__(
        self,
        inner: ChatClient,
        provider: ModelProfile,
        dialect: Dialect,
        formats: Sequence[TextFormat] = (),
    ) -> None:
        self._inner, self._provider, self._dialect = inner, provider, dialect
        self._prompted = provider.tool_calling == "prompted"
        self._prompter = Prompter(dialect, provider)
        always = [*formats, *dialect.formats]
        self._formats = {False: Formats(always), True: Formats([*dialect.prose_formats, *always])}
        self._harmony = _is_among(provider.model, provider.harmony_models)
        self._markerless = _is_among(provider.model.rpartition("/")[2], provider.markerless_models)

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        first, remark = await self._turn(request, on_delta)
        if remark is None or not request.tools or first.finish_reason == "length":
            return first
        second, _ = await self._turn(asking_to_confirm(request, first.message), None)
        return settled(first, second, remark=remark)

    async def _turn(self, request: ChatRequest, on_delta: OnDelta | None) -> _Reply:
        if not self._prompted:
            try:
                return await self._asked(request, request, on_delta, taught=False)
            except ToolsUnsupportedError:
                if self._provider.tool_calling == "native":
                    raise
                self._prompted = True
                log.info("switched_to_prompted_tools", provider=self._provider.name)
        if request.tool_choice == "none":
            request = replace(request, tools=())
        sent = self._prompter.rewrite(request, constrain=self._provider.constrained_decoding)
        return await self._asked(request, sent, on_delta, taught=bool(request.tools))

    async def _asked(
        self, request: ChatRequest, sent: ChatRequest, on_delta: OnDelta | None, *, taught: bool
    ) -> _Reply:
        try:
            return await self._scanned(request, sent, on_delta, taught)
        except ModelError as error:
            # A server's grammar engine takes only some schemas, and the prompt works without it.
            refused = type(error) is ModelError and error.status in (400, 422, 500)
            if not (refused and self._provider.constrained_decoding and sent.output_schema):
                raise
            log.warning("grammar_refused", provider=self._provider.name, error=str(error))
        return await self._scanned(request, replace(sent, output_schema=None), on_delta, taught)

    async def _scanned(
        self, request: ChatRequest, sent: ChatRequest, on_delta: OnDelta | None, taught: bool
    ) -> _Reply:
        if on_delta:
            relay = _Relay(partial(self._scanner, request, taught), on_delta)
            response = await self._inner.call(sent, relay.receive)
            scanned = await relay.finish(response.message.content)
        else:
            response = await self._inner.call(sent)
            text = response.message.content
            if not (text and (taught or self._formats[taught].openings.whole.search(text))):
                return response, None
            scanner = self._scanner(request, taught)
            scanner.feed(text, last=True)
            scanned = scanner.result()
        remark = None
        if not response.message.tool_calls and needs_confirming(scanned, request, taught=taught):
            remark, scanned = scanned.text, scanned.without_calls()
        message = self._merged(response.message, scanned, taught)
        if message is not response.message:
            response = replace(response, message=message)
        return response, remark

    def _scanner(self, request: ChatRequest, taught: bool) -> Scanner:
        expects = Expectations(
            taught=taught,
            labelled_answer=taught and self._dialect.write_answer is not str,
            data=request.output_schema is not None,
            bare_channels=self._harmony,
            reasoning_markers=not self._markerless,
            was_corrected=any(last.outcome == "invalid" for last in request.messages[-1:]),
        )
        return Scanner(self._formats[taught], _schemas(request.tools), expects)

    def _merged(self, message: Message, scanned: Scanned, taught: bool) -> Message:
        if scanned.text == message.content and not taught:
            return message
        calls = scanned.calls
        if self._provider.tool_calling == "native":
            calls = tuple(replace(call, error=_WRITTEN_AS_TEXT) for call in calls)
        merged = message.with_text(scanned.text)
        if not message.tool_calls:  # a server that parsed the calls may have left their text in too
            merged = merged.with_calls(calls)
        thinking = [Reasoning(scanned.reasoning)] if scanned.reasoning else []
        return replace(
            merged,
            parts=(*thinking, *merged.parts),
            provider=self._provider.name,
            transcript=scanned.transcript if taught and not message.tool_calls else None,
        )


class _Relay:
    """Passes a stream's text through the scanner, and everything else around it.

    A call in the text is not announced: until the reply ends, prose can still follow it.
    """

    def __init__(self, new_scanner: Callable[[], Scanner], on_delta: OnDelta) -> None:
        self._new_scanner, self._on_delta = new_scanner, on_delta
        self._scanner = new_scanner()

    async def receive(self, delta: Delta) -> None:
        if isinstance(delta, TextDelta):
            return await self._send(self._scanner.feed(delta.text))
        if isinstance(delta, TextReset):
            self._scanner = self._new_scanner()
        return await self._on_delta(delta)

    async def finish(self, content: str) -> Scanned:
        if not content.startswith(self._scanner.text):
            await self.receive(TextReset())
        await self._send(self._scanner.feed(content[len(self._scanner.text) :], last=True))
        return self._scanner.result()

    async def _send(self, deltas: list[Delta]) -> None:
        for delta in deltas:
            await self._on_delta(delta)


def _is_among(model: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(model.lower(), each.lower()) for each in patterns)


@lru_cache(maxsize=64)
def _schemas(tools: tuple[ToolSpec, ...]) -> dict[str, Schema]:
    return {tool.name: tool.parameters for tool in tools}
