"""An agent as another agent's tool."""

import asyncio
import math
from collections.abc import Mapping
from typing import Any

from mainspring.agent.run.closing import close_sub_agent, decisions_for
from mainspring.agent.run.job import Job
from mainspring.agent.run.lifecycle import perform
from mainspring.agent.run.run import Run
from mainspring.agent.run.runtime import AgentParts
from mainspring.messages.errors import MainspringError, OutcomeUnknownError, ToolError
from mainspring.messages.message import Message, ended_calls
from mainspring.messages.runs import RunInfo, RunResult
from mainspring.stores.run_state import child_run_id
from mainspring.support.tasks import uninterrupted
from mainspring.tools.call_context import Paused, ToolContext

MAX_LISTED = 50


class AgentTool:
    """The sub-agent acts as the same principal, spends the same budgets, and pauses its caller."""

    delegates = True
    timeout = math.inf  # the runs have time-outs of their own
    parameters = {
        "type": "object",
        "properties": {"task": {"type": "string", "description": "The task, with all it needs."}},
        "required": ["task"],
        "additionalProperties": False,
    }

    def __init__(self, name: str, description: str, agents: Mapping[str, AgentParts]) -> None:
        self.name = name
        self.description = description or f"Give a task to the agent '{name}'."
        self._agents = agents  # looked up late, since agents can name each other

    def takes_secrets(self) -> bool:
        """Whether the sub-agent, or one below it, has a tool with a secret argument."""
        seen, waiting = set(), [self.name]
        while waiting:
            seen.add(name := waiting.pop())
            toolbox = self._agents[name].toolbox()
            if toolbox.with_secrets:
                return True
            waiting += [n for n, tool in toolbox.tools.items() if tool.delegates and n not in seen]
        return False

    async def execute(self, arguments: dict[str, Any], context: ToolContext) -> str:
        parent = context.host
        if not isinstance(parent, Run):
            raise ToolError("An agent can be called only from a run.")
        if len(parent.lineage) >= (parent.lineage or [parent])[0].settings.max_depth:
            raise ToolError("Agents are nested too deeply. Do this task yourself.")
        try:
            return await self._delegate(arguments["task"], context, parent)
        except (MainspringError, asyncio.CancelledError) as error:
            closing = close_sub_agent(parent, context.call_id, "The run ended first.")
            wrote = await uninterrupted(closing)
            if isinstance(error, asyncio.CancelledError):
                raise
            problem = f"{error}{_what_it_did(error.result)}"
            raise (OutcomeUnknownError if wrote else ToolError)(problem) from error

    async def _delegate(self, task: str, context: ToolContext, parent: Run) -> str:
        agent, run_id = self._agents[self.name], child_run_id(context.call_id)
        variables = context.run.variables
        info = RunInfo(run_id, agent.name, context.principal, None, context.run_id, variables)
        job = Job(parent.runtime, agent, info)
        if paused := await parent.runtime.runs.load(run_id):
            if paused.info.parent_run_id != context.run_id:
                raise ToolError("This call has the id of another run's call. Make it again.")
            job.decisions = decisions_for(paused, parent.state.decisions)
        else:
            job.question = Message("user", task)
        result = await perform(job, parent)
        if result.pending and (paused := await parent.runtime.runs.load(run_id)):
            parent.ledger.wait_for_sub_agent(context.call_id, paused.waiting)
            raise Paused(result.pending)
        return result.text


def _what_it_did(result: RunResult | None) -> str:
    calls = ended_calls(result.messages if result else ())
    made = [f"{c.call.name} ({c.outcome})" for c in calls if c.may_have_acted][-MAX_LISTED:]
    return f" Before that, it called: {', '.join(made)}." if made else ""
