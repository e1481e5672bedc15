"""One turn for a client, asked again until the reply is one that it can act on."""

from dataclasses import replace

from mainspring import (
    ChatClient,
    ChatRequest,
    ChatResponse,
    Message,
    OnDelta,
    OutputError,
    TextReset,
    ToolCall,
    Usage,
)
from mainspring.messages import suggest
from mainspring.models import MAX_CORRECTIONS
from mainspring.support import InvalidArguments
from mainspring.tools import NOT_RUN
from mainspring_starters.web.gateway.schemas import check_of


class Turn:
    def __init__(self, request: ChatRequest) -> None:
        self._request = request
        checks = {t.name: check_of(t.parameters, f"tools: {t.name}") for t in request.tools}
        if request.output_schema:
            check_of(request.output_schema, "response_format")
        self._checks = {} if request.tool_choice == "none" else checks

    async def take(self, client: ChatClient, on_delta: OnDelta | None = None) -> ChatResponse:
        """The usage counts every try."""
        request, usage = self._request, Usage()
        for _ in range(1 + MAX_CORRECTIONS):
            response = await client.call(request, on_delta)
            usage += response.usage
            cut_off = response.finish_reason == "length"
            calls = () if cut_off else tuple(map(self._vetted, response.message.tool_calls))
            problem = None if cut_off else self._problem(response.message.content, calls)
            if problem is None:
                message = response.message.with_calls(calls)
                return replace(response, message=message, usage=usage)
            feedback = _feedback(response.message, calls, problem)
            request = replace(request, messages=[*request.messages, *feedback])
            if on_delta:
                await on_delta(TextReset())
        tries = 1 + MAX_CORRECTIONS
        raise OutputError(f"The model gave no usable reply in {tries} tries. {problem}")

    def _vetted(self, call: ToolCall) -> ToolCall:
        if call.error:
            return call
        if call.name not in self._checks:
            hint = suggest(call.name, self._checks)
            return replace(call, error=f"There is no tool named '{call.name[:80]}'. {hint}")
        try:
            return replace(call, arguments=self._checks[call.name].checked(call.arguments))
        except InvalidArguments as invalid:
            return replace(call, error=f"Invalid arguments for {call.name}: {invalid}.")

    def _problem(self, text: str, calls: tuple[ToolCall, ...]) -> str | None:
        if calls:
            return next((call.error for call in calls if call.error), None)
        if self._request.tool_choice == "required":
            return "The reply must be a tool call."
        return None if text.strip() else "The reply was empty."


def _feedback(reply: Message, calls: tuple[ToolCall, ...], problem: str) -> list[Message]:
    if not calls:
        said = [reply] if reply.content.strip() else []
        return [*said, Message("user", f"{problem} Answer again.", outcome="invalid")]
    # The client gets a turn's calls together or not at all.
    told = (call.error or "Another call of this reply was invalid." for call in calls)
    return [
        reply,
        *(
            Message(
                "tool",
                f"Error: {why} {NOT_RUN} Write the whole call again.",
                tool_call_id=call.id,
                outcome="invalid",
            )
            for call, why in zip(calls, told, strict=True)
        ),
    ]
