"""One model turn, with what is streamed and what may start before it ends."""

import asyncio
from dataclasses import replace

from mainspring.agent.run import Run
from mainspring.core.chat import ChatResponse
from mainspring.core.events import (
    Delta,
    TextDelta,
    TextReset,
    ToolAnnounced,
    TurnFinished,
    TurnStarted,
)
from mainspring.core.messages import ToolCall
from mainspring.core.tasks import cancel_and_wait

MAX_CONCURRENT_CALLS = 64

CUT_OFF = "The reply was cut off at the length limit."


async def take_turn(run: Run) -> ChatResponse:
    run.state.steps += 1
    request = run.request()
    await run.emit(TurnStarted(run.state.steps, request))
    relay = _Relay(run)
    response = await run.agent.client.call(request, relay.receive if run.job.sink else None)
    if response.finish_reason == "length":
        calls = tuple(replace(call, error=CUT_OFF) for call in response.message.tool_calls)
        response = replace(response, message=replace(response.message, tool_calls=calls))
    await relay.reconcile(response)
    await run.emit(TurnFinished(run.state.steps, response))
    return response


async def drop_early_calls(run: Run) -> None:
    """Stop the calls that started early. The results of those that did not become real go."""
    early, run.early = run.early, {}
    await cancel_and_wait(early.values())
    for call_id in early.keys() - {call.id for call in run.open_calls}:
        run.results.pop(call_id, None)
        run.clear_started(call_id)


class _Relay:
    """Passes deltas on, so that what was streamed adds up to the turn's final message."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._text: list[str] = []
        self._calls: list[ToolCall] = []

    async def receive(self, delta: Delta) -> None:
        if isinstance(delta, TextDelta):
            self._text.append(delta.text)
        elif isinstance(delta, ToolAnnounced):
            self._start_early(delta.call)
            self._calls.append(delta.call)
            delta = ToolAnnounced(self._run.masked(delta.call))
        elif isinstance(delta, TextReset):
            if not (self._text or self._calls):
                return
            self._text, self._calls = [], []
            await drop_early_calls(self._run)
        await self._run.emit(delta)

    async def reconcile(self, response: ChatResponse) -> None:
        """An advisor may have changed the reply, or given one without the model."""
        message = response.message
        streamed = "".join(self._text)
        if not message.content.startswith(streamed) or not _begins(message.tool_calls, self._calls):
            await self.receive(TextReset())
            streamed = ""
        if self._run.job.sink and (rest := message.content[len(streamed) :]):
            await self.receive(TextDelta(rest))
        for call in message.tool_calls[len(self._calls) :]:
            await self._run.emit(ToolAnnounced(self._run.masked(call)))

    def _start_early(self, call: ToolCall) -> None:
        run, settings = self._run, self._run.settings
        budget = settings.max_tool_calls
        if (
            len(run.early) == len(self._calls) < MAX_CONCURRENT_CALLS
            and run.runs_freely(call)
            and not run.agent.advised
            and run.state.steps < settings.max_steps
            and (budget is None or run.state.calls_made + len(self._calls) < budget)
        ):
            run.early[call.id] = asyncio.create_task(run.execute(call))


def _begins(calls: tuple[ToolCall, ...], announced: list[ToolCall]) -> bool:
    def essence(call: ToolCall) -> object:  # a provider's own fields can arrive later
        return call.id, call.name, call.arguments, call.error

    return list(map(essence, calls[: len(announced)])) == list(map(essence, announced))
