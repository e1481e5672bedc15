"""`TracingStarter`."""

from collections.abc import AsyncIterator

from opentelemetry.metrics import MeterProvider
from opentelemetry.trace import TracerProvider

from mainspring import Config, Provider, Redactor, RunInfo, ToolExecutor, bean
from mainspring_starters import AgentStarter
from mainspring_starters.agent import Agents, Providers
from mainspring_starters.tracing.calls import TracedExecutor
from mainspring_starters.tracing.incoming import IncomingTrace
from mainspring_starters.tracing.providers import open_providers
from mainspring_starters.tracing.runs import RunTracer
from mainspring_starters.tracing.telemetry import Telemetry

CAPTURE_CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


class TracingStarter(AgentStarter):
    """Spans and metrics for runs, turns and tool calls, set up by OpenTelemetry's variables."""

    # Listed, and so ahead of the application's listeners, which may be slow or be cancelled.
    listeners = [RunTracer]

    @bean
    async def telemetry(
        self, config: Config, tracers: TracerProvider | None, meters: MeterProvider | None
    ) -> AsyncIterator[Telemetry]:
        async with open_providers(config.variables, tracers, meters) as providers:
            yield Telemetry(*providers)

    @bean
    def run_tracer(
        self, telemetry: Telemetry, providers: Providers, config: Config, redactor: Redactor
    ) -> RunTracer:
        def find_provider(run: RunInfo, name: str | None) -> Provider | None:
            agent = self.get(Agents).get(run.agent)  # late, since agents need their listeners
            return providers.declared.get(name or (agent and agent.settings.provider) or "")

        return RunTracer(telemetry, find_provider=find_provider, content=_content(config, redactor))

    @bean
    def traced_executor(
        self, executor: ToolExecutor, telemetry: Telemetry, config: Config, redactor: Redactor
    ) -> ToolExecutor:
        return TracedExecutor(executor, telemetry, content=_content(config, redactor))

    @bean
    def incoming_trace(self) -> IncomingTrace:
        return IncomingTrace()


def _content(config: Config, redactor: Redactor) -> Redactor | None:
    wanted = config.variables.get(CAPTURE_CONTENT, "").strip().lower()
    return redactor if wanted in ("true", "span_only", "span_and_event") else None
