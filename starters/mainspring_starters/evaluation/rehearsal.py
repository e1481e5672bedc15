"""Running a case so that only the tools which the file names have any effect."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from mainspring import Agent, Runs, ToolCall, ToolContext, ToolExecutor, ToolResult
from mainspring.agent import Runtime
from mainspring.tools import CallHost, GuardedExecutor, ManagedTool, ToolOptions
from mainspring_starters.evaluation.judging import fits
from mainspring_starters.evaluation.suite import Case, ExpectedCall


def understudy(agent: Agent, case: Case, executed: Collection[str]) -> Agent:
    """The agent with stores of its own and no dispatcher, so no other process sees its run."""
    real = agent.runs.runtime
    executor = _Rehearsal(real, case, executed)
    runtime = Runtime(executor=executor, listeners=real.listeners, redactor=real.redactor)
    return Agent(
        agent.client,
        name=agent.name,
        tools=agent.parts.tools,
        advisors=agent.parts.advisors,
        settings=agent.settings,
        runs=Runs(runtime),
        choose_client=agent.parts.choose_client,
    )


class _Rehearsal(ToolExecutor):
    def __init__(self, real: Runtime, case: Case, executed: Collection[str]) -> None:
        self._real, self._executed = real.executor, executed
        self._pretend = GuardedExecutor(redactor=real.redactor)
        self._unused = list(case.calls or ())

    async def execute(self, call: ToolCall, context: ToolContext) -> ToolResult:
        if call.name in self._executed:
            return await self._real.execute(call, context)
        tools = {
            name: _StandIn(tool, lambda: self._result(call, context))
            for name, tool in context.tools.items()
        }
        # A host that tells no listener: an audit must not record a refund that never was.
        return await self._pretend.execute(call, replace(context, tools=tools, host=CallHost()))

    def _result(self, call: ToolCall, context: ToolContext) -> Any:
        fitting = [expected for expected in self._unused if fits(expected, call, context.tools)]
        if not fitting:
            return ExpectedCall(tool=call.name).result
        self._unused.remove(closest := max(fitting, key=lambda each: len(each.arguments)))
        return closest.result


class _StandIn(ManagedTool):
    """Refuses what the real tool would refuse, and needs no approval, as it does nothing."""

    def __init__(self, real: ManagedTool, result: Callable[[], Any]) -> None:
        options = ToolOptions(real.name, roles=real.roles)
        super().__init__(None, options, real.spec.parameters, self.invoke)
        self._real, self._result = real, result

    async def invoke(self, values: dict[str, Any], context: ToolContext, beans: Any) -> Any:
        return self._result()

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return self._real.validate(arguments)
