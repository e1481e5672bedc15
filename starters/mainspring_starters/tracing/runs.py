"""Spans for runs and their model turns.

A run reports its start and end from one task, so its trace lives in a context variable. The tasks
and threads of its calls inherit that, and a sub-agent's run nests inside it.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

from mainspring import (
    ChatRequest,
    ChatResponse,
    Event,
    Provider,
    Redactor,
    RunFailed,
    RunFinished,
    RunInfo,
    RunStarted,
    ToolCallListener,
    TurnFinished,
    TurnStarted,
    Usage,
)
from mainspring_starters.tracing.content import Transcript, finish_reason
from mainspring_starters.tracing.telemetry import Attributes, Operation, Telemetry, given

# The provider of that name; without one, the agent's first choice.
FindProvider = Callable[[RunInfo, str | None], Provider | None]

_WELL_KNOWN = {"gemini": "gcp.gemini", "mistral": "mistral_ai", "xai": "x_ai"}


class RunTrace:
    def __init__(self, run_id: str, operation: Operation) -> None:
        self.run_id, self.operation = run_id, operation
        self.turn: tuple[Operation, ChatRequest] | None = None
        self.usage = Usage()
        self.token = _current.set(self)


_current: ContextVar[RunTrace | None] = ContextVar("mainspring.run_trace", default=None)


def trace_of(run: RunInfo) -> RunTrace | None:
    found = _current.get()
    return found if found and found.run_id == run.run_id else None


def run_details(run: RunInfo) -> Attributes:
    return {"mainspring.run.id": run.run_id, "gen_ai.conversation.id": run.conversation_id}


class RunTracer(ToolCallListener):
    def __init__(
        self, telemetry: Telemetry, *, find_provider: FindProvider, content: Redactor | None
    ) -> None:
        self._telemetry, self._find_provider = telemetry, find_provider
        self._content = content  # None leaves content out
        self._handlers: dict[type[Event], Callable[[RunTrace, Any], None]] = {
            TurnStarted: self._begin_turn,
            TurnFinished: self._finish_turn,
            RunFinished: self._end_run,
            RunFailed: self._end_run,
        }

    def on_event(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            self._begin_run(event)
        elif (handle := self._handlers.get(type(event))) and (trace := trace_of(event.run)):
            handle(trace, event)

    def _begin_run(self, event: RunStarted) -> None:
        run = event.run
        provider = _provider_labels(self._find_provider(run, None))
        operation = Operation(
            self._telemetry,
            "invoke_agent",
            run.agent,
            labels={"gen_ai.agent.name": run.agent},
            details=run_details(run) | provider | {"mainspring.run.resumed": event.resumed},
        )
        RunTrace(run.run_id, operation)

    def _end_run(self, trace: RunTrace, event: RunFinished | RunFailed) -> None:
        error = type(event.error).__name__ if isinstance(event, RunFailed) else None
        try:
            self._end_turn(trace, None, error)
        finally:
            trace.operation.label({"mainspring.run.status": event.result.status})
            trace.operation.span.set_attributes(_usage_details(trace.usage))
            _current.reset(trace.token)
            trace.operation.end(error)

    def _begin_turn(self, trace: RunTrace, event: TurnStarted) -> None:
        labels = _provider_labels(self._find_provider(event.run, None))
        details = run_details(event.run) | {"mainspring.step": event.step}
        model = labels.get("gen_ai.request.model")
        turn = Operation(self._telemetry, "chat", model, labels=labels, details=details)
        trace.turn = turn, event.request

    def _finish_turn(self, trace: RunTrace, event: TurnFinished) -> None:
        assert trace.turn
        (turn, _), response = trace.turn, event.response
        answered = self._find_provider(event.run, response.message.provider)  # maybe a fallback
        if answered and answered is not self._find_provider(event.run, None):
            turn.span.update_name(f"chat {answered.model}")
            turn.label(_provider_labels(answered))
        turn.label({"gen_ai.response.model": response.model})
        turn.span.set_attribute("gen_ai.response.finish_reasons", [finish_reason(response)])
        self._count(turn, response.usage)
        trace.usage += response.usage
        self._end_turn(trace, response, None)

    def _count(self, turn: Operation, usage: Usage) -> None:
        turn.span.set_attributes(_usage_details(usage))
        if usage.total_tokens:  # else the server did not say
            for kind, count in (("input", usage.input_tokens), ("output", usage.output_tokens)):
                self._telemetry.tokens.record(count, turn.labels | {"gen_ai.token.type": kind})

    def _end_turn(self, trace: RunTrace, response: ChatResponse | None, error: str | None) -> None:
        if trace.turn is None:
            return
        (turn, request), trace.turn = trace.turn, None
        try:
            if self._content and turn.span.is_recording():
                turn.span.set_attributes(Transcript(request, response, self._content).attributes())
        finally:
            turn.end(error)


def _provider_labels(provider: Provider | None) -> Attributes:
    if provider is None:
        return {"gen_ai.provider.name": "custom"}
    name, address = provider.preset or provider.name, urlsplit(provider.base_url)
    port = address.port or {"http": 80, "https": 443}.get(address.scheme)
    return {
        "gen_ai.provider.name": _WELL_KNOWN.get(name, name),
        "gen_ai.request.model": provider.model,
        "server.address": address.hostname,
        "server.port": port,
    }


def _usage_details(usage: Usage) -> Attributes:
    return given(
        {
            "gen_ai.usage.input_tokens": usage.input_tokens or None,
            "gen_ai.usage.output_tokens": usage.output_tokens or None,
            "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens or None,
            "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens or None,
            "mainspring.cost": usage.cost or None,
        }
    )
