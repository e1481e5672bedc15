"""Spans for tool calls, refused ones included."""

from mainspring import Redactor, ToolCall, ToolContext, ToolExecutor, ToolResult
from mainspring.support import to_json
from mainspring.tools import mask
from mainspring_starters.tracing.content import shortened
from mainspring_starters.tracing.runs import run_details, trace_of
from mainspring_starters.tracing.telemetry import Operation, Telemetry


class TracedExecutor(ToolExecutor):
    def __init__(
        self, executor: ToolExecutor, telemetry: Telemetry, *, content: Redactor | None
    ) -> None:
        self._executor, self._telemetry = executor, telemetry
        self._content = content  # None leaves content out

    async def execute(self, call: ToolCall, context: ToolContext) -> ToolResult:
        operation = self._begin(call, context)
        error: str | None = None
        try:
            result = await self._executor.execute(call, context)
            outcome = "paused" if result.pending else result.outcome
            error = None if outcome in ("success", "paused") else outcome
            operation.label({"mainspring.tool.outcome": outcome})
            if self._content and not result.pending:
                operation.span.set_attribute("gen_ai.tool.call.result", shortened(result.content))
            return result
        except BaseException as failure:
            error = type(failure).__name__
            raise
        finally:
            operation.end(error)

    def _begin(self, call: ToolCall, context: ToolContext) -> Operation:
        tool, run = context.tools.get(call.name), trace_of(context.run)
        name = tool.name if tool else "unknown"  # an unknown name is whatever the model wrote
        details = {"gen_ai.tool.call.id": call.id, "gen_ai.tool.type": "function"}
        if self._content:
            masked = context.host.masked(
                mask(call, context.tools, context.host.widened(self._content))
            )
            details["gen_ai.tool.call.arguments"] = shortened(to_json(masked.arguments))
        return Operation(
            self._telemetry,
            "execute_tool",
            name,
            labels={"gen_ai.tool.name": name, "gen_ai.agent.name": context.run.agent},
            details=run_details(context.run) | details,
            # A call that starts early would otherwise be a child of the turn that still streams.
            parent=run.operation.context if run else None,
        )
