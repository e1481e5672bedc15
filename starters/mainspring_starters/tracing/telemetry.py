"""Operations: a span that is current while it lasts, and a duration when it ends."""

import time
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from opentelemetry import context, metrics, trace
from structlog.contextvars import bind_contextvars, reset_contextvars

# The boundaries that the conventions advise, with room at the top for a run of ten minutes.
_SECONDS = [0.01 * 2**power for power in range(17)]
_TOKENS = [4**power for power in range(14)]

_DURATIONS = {
    "invoke_agent": ("gen_ai.invoke_agent.duration", "A run, up to its end or a pause."),
    "chat": ("gen_ai.client.operation.duration", "A model turn, with its retries."),
    "execute_tool": ("gen_ai.execute_tool.duration", "A tool call."),
}

Attributes = dict[str, Any]


class Telemetry:
    def __init__(self, tracers: trace.TracerProvider, meters: metrics.MeterProvider) -> None:
        scope = ("mainspring", version("mainspring"))
        self.tracer, meter = tracers.get_tracer(*scope), meters.get_meter(*scope)
        self.durations = {
            kind: meter.create_histogram(
                name, "s", about, explicit_bucket_boundaries_advisory=_SECONDS
            )
            for kind, (name, about) in _DURATIONS.items()
        }
        self.tokens = meter.create_histogram(
            "gen_ai.client.token.usage",
            "{token}",
            "The tokens of a model turn.",
            explicit_bucket_boundaries_advisory=_TOKENS,
        )


class Current:
    """Makes a span the current one, for new spans and in logs, until `leave` in the same task."""

    def __init__(self, inside: context.Context) -> None:
        self._token = context.attach(inside)
        ids = trace.get_current_span(inside).get_span_context()
        fields = {"trace_id": f"{ids.trace_id:032x}", "span_id": f"{ids.span_id:016x}"}
        self._log_tokens = bind_contextvars(**fields) if ids.is_valid else {}

    def leave(self) -> None:
        reset_contextvars(**self._log_tokens)
        context.detach(self._token)


class Operation:
    """`labels` go on the span and on metrics, so they take few values; `details` on the span."""

    def __init__(
        self,
        telemetry: Telemetry,
        kind: str,
        subject: str | None,
        *,
        labels: Mapping[str, Any],
        details: Mapping[str, Any],
        parent: context.Context | None = None,
    ) -> None:
        self._duration = telemetry.durations[kind]
        self.labels = given({"gen_ai.operation.name": kind, **labels})
        self.span = telemetry.tracer.start_span(
            f"{kind} {subject}" if subject else kind,
            parent,
            trace.SpanKind.CLIENT if kind == "chat" else trace.SpanKind.INTERNAL,
            self.labels | given(details),
        )
        self.context = trace.set_span_in_context(self.span, parent)
        self._current = Current(self.context)
        self._began = time.perf_counter()

    def label(self, labels: Mapping[str, Any]) -> None:
        self.labels |= given(labels)
        self.span.set_attributes(given(labels))

    def end(self, error_type: str | None = None) -> None:
        """An error's text stays out, since it can quote arguments and replies."""
        if error_type:
            self.label({"error.type": error_type})
            self.span.set_status(trace.StatusCode.ERROR)
        self._duration.record(time.perf_counter() - self._began, self.labels)
        self._current.leave()
        self.span.end()


def given(attributes: Mapping[str, Any]) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None}
