"""An agent as another agent's tool."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mainspring.agent.job import Job
from mainspring.agent.lifecycle import perform
from mainspring.agent.run import Run
from mainspring.agent.state import RunState, child_run_id
from mainspring.core.errors import MainspringError, OutcomeUnknownError, ToolError
from mainspring.core.messages import Message
from mainspring.core.runs import RunInfo
from mainspring.tools.tool import Paused, ToolContext

if TYPE_CHECKING:
    from mainspring.agent.agent import Agent


class AgentTool:
    """The sub-agent acts as the same principal, spends the same budgets, and pauses its caller."""

    timeout = math.inf  # the runs have time-outs of their own
    parameters = {
        "type": "object",
        "properties": {"task": {"type": "string", "description": "The task, with all it needs."}},
        "required": ["task"],
        "additionalProperties": False,
    }

    def __init__(self, name: str, description: str, agents: Mapping[str, "Agent"]) -> None:
        self.name = name
        self.description = description or f"Give a task to the agent '{name}'."
        self._agents = agents  # looked up late, since agents can name each other

    async def execute(self, arguments: dict[str, Any], context: ToolContext) -> str:
        agent = self._agents[self.name]
        parent = context.host if isinstance(context.host, Run) else None
        if parent and len(parent.lineage) >= (parent.lineage or [parent])[0].settings.max_depth:
            raise ToolError("Agents are nested too deeply. Do this task yourself.")
        run_id = child_run_id(context.call_id)
        info = RunInfo(run_id, agent.name, context.principal, parent_run_id=context.run_id)
        job = Job(agent, info, parent=parent)
        if paused := await agent.runtime.runs.load(run_id):
            job.decisions = _decided(paused, parent)
        else:
            job.question = Message("user", arguments["task"])
        try:
            result = await perform(job)
        except MainspringError as error:
            acted = error.result and error.result.tool_calls
            raise (OutcomeUnknownError if acted else ToolError)(str(error)) from error
        if result.pending:
            if waiting := await agent.runtime.runs.load(run_id):
                context.host.previews.update(waiting.previews)
            raise Paused(result.pending)
        return result.text


def _decided(paused: RunState, parent: Run | None) -> dict[str, Any]:
    decisions = parent.state.decisions if parent else {}
    return {call.id: decisions[call.id] for call in paused.pending if call.id in decisions}
