"""One model turn, with what is streamed and what may start before it ends."""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace
from itertools import islice

from mainspring.agent.run.cutting import cut_after_overflow, fit_history
from mainspring.agent.run.run import Run
from mainspring.agent.run.withholding import is_rejection
from mainspring.messages.errors import ContextOverflowError, InputError, ModelError
from mainspring.messages.events import (
    Delta,
    TextDelta,
    TextReset,
    ToolAnnounced,
    ToolRemasked,
    TurnFinished,
    TurnStarted,
)
from mainspring.messages.message import Message
from mainspring.messages.parts import ToolCall, new_id
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.chat_client import OnDelta
from mainspring.models.middleware.trimming import HistoryTooLong
from mainspring.support.tasks import cancel_and_wait

MAX_CONCURRENT_CALLS = 64

CUT_OFF = "The reply was cut off at the length limit."
HIDDEN = "This tool is not on offer in this turn."


async def take_turn(run: Run) -> ChatResponse:
    await fit_history(run)
    run.state.steps += 1
    request = run.requests.next()
    await run.emit(TurnStarted(run.state.steps, request))
    relay = _Relay(run)
    response = await _ask(run, request, relay)
    if response.finish_reason == "length":
        calls = tuple(replace(call, error=CUT_OFF) for call in response.message.tool_calls)
        response = replace(response, message=response.message.with_calls(calls))
    if run.secrets:
        await _learn_secrets(run, response.message.tool_calls)
    if run.is_observed:
        await relay.reconcile(response)
        await run.emit(TurnFinished(run.state.steps, response))
    return response


async def advise_question(run: Run) -> str | None:
    """Keeps the context that advisors add. If one refuses, its reply is the run's answer."""
    if not run.awaits_advice:
        return None
    request = run.requests.next()
    # After a retry by key, the loop's own notes follow the question.
    end = len(request.messages) - len(run.state.messages) + 1
    given = await run.agent.advisors.before_run(replace(request, messages=request.messages[:end]))
    if isinstance(given, str):
        run.state.context, run.joins_conversation = given, bool(run.state.info.conversation_id)
        return None
    text = given.message.content
    if run.output:
        raise InputError(f"An advisor refused the question: {text}")
    run.ledger.add(Message("assistant", text))
    if run.job.sink:
        await run.emit(TextDelta(text))
    return text


async def _ask(run: Run, request: ChatRequest, relay: "_Relay") -> ChatResponse:
    try:
        return await _fitting(run, request, relay)
    except ModelError as error:
        if not is_rejection(error):
            raise
        for _ in run.history.withhold_suspects():
            await relay.receive(TextReset())
            try:
                return await _fitting(run, run.requests.next(), relay)
            except ModelError as again:
                if not is_rejection(again):
                    raise again from None
        raise


async def _fitting(run: Run, request: ChatRequest, relay: "_Relay") -> ChatResponse:
    confirm = None
    while True:
        try:
            response = await _asked(run, request, relay)
            break
        except ContextOverflowError as overflow:
            if not run.history.can_be_cut:
                raise
            confirm = overflow.confirm if isinstance(overflow, HistoryTooLong) else None
        await relay.receive(TextReset())
        await cut_after_overflow(run)
        request = run.requests.next()
    if confirm:
        confirm()
    return response


def _asked(run: Run, request: ChatRequest, relay: "_Relay") -> Awaitable[ChatResponse]:
    advisors = run.agent.advisors
    on_delta = relay.receive if run.job.sink and not advisors.hold_replies else None
    return _advised(run, request, relay, on_delta) if advisors else run.ask_model(request, on_delta)


async def _advised(
    run: Run, request: ChatRequest, relay: "_Relay", on_delta: OnDelta | None
) -> ChatResponse:
    """Every call to the model is charged, whatever advisors make of its reply."""
    asked, spent = False, run.state.usage
    offered, from_model = {tool.name for tool in request.tools}, set[str]()

    async def ask_model(sent: ChatRequest) -> ChatResponse:
        nonlocal asked
        if asked:
            run.check_budgets()
            await relay.receive(TextReset())
        asked = True
        kept = () if sent.tool_choice == "none" else sent.tools
        relay.hidden_tools = offered - {tool.name for tool in kept}
        response = await run.ask_model(sent, on_delta)
        from_model.update(call.id for call in response.message.tool_calls)
        return response

    def vetted(call: ToolCall) -> ToolCall:
        if call.id not in from_model:  # as from a cache: an id names one call, in one run
            return replace(call, id=new_id("call"))
        return replace(call, error=HIDDEN) if call.name in relay.hidden_tools else call

    response = await run.agent.advisors.around(ask_model)(request)
    if run.state.usage is spent:  # an advisor asked a client of its own
        run.charge(response.usage)
    calls = response.message.tool_calls
    if (checked := tuple(map(vetted, calls))) == calls:
        return response
    return replace(response, message=response.message.with_calls(checked))


async def _learn_secrets(run: Run, calls: tuple[ToolCall, ...]) -> None:
    if new := run.secrets.learn(calls):
        for owner in (each for each in run.enclosing() if each.secrets is run.secrets):
            run_id, messages = (
                owner.state.info.run_id,
                [*await owner.unread_messages(), *owner.history.whole()],
            )
            asking = [
                call
                for call in islice(owner.ledger.open, MAX_CONCURRENT_CALLS)
                if owner.ledger[call.id].asked
            ]
            for event in (
                *run.secrets.earlier_copies(new, run_id, messages),
                *map(ToolRemasked, asking),
            ):
                await owner.emit(replace(event, call=owner.as_written(event.call)))


async def drop_early_calls(run: Run) -> None:
    """Stop the calls that started early. The results of those that did not become real go."""
    early, run.early = run.early, {}
    await cancel_and_wait(early.values())
    for call_id in early.keys() - {call.id for call in run.ledger.open}:
        run.ledger.discard(call_id)


class _Relay:
    """Passes deltas on, so that what was streamed adds up to the turn's final message."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._calls: list[ToolCall] = []
        self._deferring = False
        self.hidden_tools: set[str] = set()  # those that an advisor left out of the last request

    async def receive(self, delta: Delta) -> None:
        if isinstance(delta, TextDelta):
            self._run.shown.append(delta.text)
        elif isinstance(delta, ToolAnnounced):
            # A later call of this reply can show that an argument of this one is a secret.
            self._deferring |= bool(self._run.secrets and delta.call.arguments)
            if self._deferring:
                return
            self._start_early(delta.call)
            self._calls.append(delta.call)
            delta = ToolAnnounced(self._run.as_written(delta.call))
        elif isinstance(delta, TextReset):
            if not (self._run.shown or self._calls):
                return
            self._run.shown, self._calls = [], []
            await drop_early_calls(self._run)
        await self._run.emit(delta)

    async def reconcile(self, response: ChatResponse) -> None:
        """An advisor may have changed the reply, or given one without the model."""
        message = response.message
        streamed = "".join(self._run.shown)
        if not message.content.startswith(streamed) or not _begins(message.tool_calls, self._calls):
            await self.receive(TextReset())
            streamed = ""
        if self._run.job.sink and (rest := message.content[len(streamed) :]):
            await self.receive(TextDelta(rest))
        for call in message.tool_calls[len(self._calls) :]:
            await self._run.emit(ToolAnnounced(self._run.as_written(call)))

    def _start_early(self, call: ToolCall) -> None:
        run, settings = self._run, self._run.settings
        budget = settings.max_tool_calls
        if (
            len(run.early) == len(self._calls) < MAX_CONCURRENT_CALLS
            and run.runs_freely(call)
            and call.name not in self.hidden_tools
            and not run.agent.advisors.may_change_replies
            and run.state.steps < settings.max_steps
            and (budget is None or run.state.calls_made + len(self._calls) < budget)
        ):
            run.early[call.id] = asyncio.create_task(run.execute(call))


def _begins(calls: tuple[ToolCall, ...], announced: list[ToolCall]) -> bool:
    def essence(call: ToolCall) -> object:  # a provider's own fields can arrive later
        return call.id, call.name, call.arguments, call.error

    return list(map(essence, calls[: len(announced)])) == list(map(essence, announced))
