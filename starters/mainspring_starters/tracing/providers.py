"""Where telemetry goes when the application has no provider of its own.

The SDK's exporters default to a collector on localhost. Here nothing is sent unless a variable
names an endpoint or an exporter.
"""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from functools import lru_cache
from operator import methodcaller
from typing import Any, cast

from opentelemetry import metrics, trace
from opentelemetry.sdk import metrics as sdk_metrics
from opentelemetry.sdk import trace as sdk_trace
from opentelemetry.sdk.metrics.export import ConsoleMetricExporter, PeriodicExportingMetricReader
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

from mainspring import ConfigurationError


@asynccontextmanager
async def open_providers(
    variables: Mapping[str, str],
    tracers: trace.TracerProvider | None,
    meters: metrics.MeterProvider | None,
) -> AsyncIterator[tuple[trace.TracerProvider, metrics.MeterProvider]]:
    """For each signal: the one given, or the user's global one, or one made from `variables`."""
    made: list[sdk_trace.TracerProvider | sdk_metrics.MeterProvider] = []
    try:
        with _in_environment(variables):
            if tracers is None and _global_tracers_unset() and (kinds := _exporters("TRACES")):
                made.append(tracers := _tracer_provider(kinds))
                _GLOBAL.lend(tracers)
            if meters is None and _global_meters_unset() and (kinds := _exporters("METRICS")):
                made.append(meters := _meter_provider(kinds))
        yield tracers or trace.get_tracer_provider(), meters or metrics.get_meter_provider()
    finally:
        _GLOBAL.lent = [provider for provider in _GLOBAL.lent if provider not in made]
        await asyncio.gather(*(asyncio.to_thread(provider.shutdown) for provider in made))


def _exporters(signal: str) -> set[str]:
    def otlp(setting: str) -> str | None:
        general = os.getenv(f"OTEL_EXPORTER_OTLP_{setting}")
        return os.getenv(f"OTEL_EXPORTER_OTLP_{signal}_{setting}") or general

    chosen = os.getenv(f"OTEL_{signal}_EXPORTER") or ("otlp" if otlp("ENDPOINT") else "none")
    kinds = {kind.strip().lower() for kind in chosen.split(",")} - {"none"}
    remedy = "For anything else, declare your own TracerProvider and MeterProvider beans."
    if os.getenv("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return set()
    if not kinds <= {"otlp", "console"}:
        raise ConfigurationError(f"OTEL_{signal}_EXPORTER is otlp, console or none. {remedy}")
    if "otlp" in kinds and otlp("PROTOCOL") not in (None, "", "http/protobuf"):
        raise ConfigurationError(f"OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf. {remedy}")
    if "otlp" in kinds and not (otlp("ENDPOINT") or "http://").startswith(("http://", "https://")):
        raise ConfigurationError("OTEL_EXPORTER_OTLP_ENDPOINT must begin with http:// or https://.")
    return kinds


def _tracer_provider(kinds: set[str]) -> sdk_trace.TracerProvider:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    provider = sdk_trace.TracerProvider()
    for kind in kinds:
        exporter = OTLPSpanExporter() if kind == "otlp" else ConsoleSpanExporter(out=sys.stderr)
        provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider


def _meter_provider(kinds: set[str]) -> sdk_metrics.MeterProvider:
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter

    exporters = (
        OTLPMetricExporter() if kind == "otlp" else ConsoleMetricExporter(out=sys.stderr)
        for kind in kinds
    )
    return sdk_metrics.MeterProvider([PeriodicExportingMetricReader(each) for each in exporters])


def _global_tracers_unset() -> bool:
    return isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider | _LentProvider)


def _global_meters_unset() -> bool:
    return type(metrics.get_meter_provider()).__name__ == "_ProxyMeterProvider"  # not exported


@contextmanager
def _in_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """The SDK reads only the process's environment, and the variables may come from `.env`."""
    added = {k: v for k, v in variables.items() if k.startswith("OTEL_") and k not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


class _LentProvider(trace.TracerProvider):
    """Makes an open application's provider the global one, so that its tools' spans are exported.

    The global provider can be set only once, and applications open and close.
    """

    def __init__(self) -> None:
        self.lent: list[trace.TracerProvider] = []

    def lend(self, provider: trace.TracerProvider) -> None:
        self.lent.append(provider)
        if trace.get_tracer_provider() is not self:
            trace.set_tracer_provider(self)

    def get_tracer(self, *scope: Any, **options: Any) -> trace.Tracer:
        return cast(trace.Tracer, _LentTracer(methodcaller("get_tracer", *scope, **options)))


class _LentTracer:
    def __init__(self, tracer_of: Callable[[trace.TracerProvider], trace.Tracer]) -> None:
        self._tracer_of = lru_cache(maxsize=1)(tracer_of)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tracer_of(_GLOBAL.lent[-1] if _GLOBAL.lent else _NOWHERE), name)


_GLOBAL = _LentProvider()
_NOWHERE = trace.NoOpTracerProvider()
