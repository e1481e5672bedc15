"""Mainspring, through its public agent and the `local` preset. Scored on the calls that ran."""

import json
from typing import Any

from benchmarks.bfcl.cases import Calls, Case
from mainspring import (
    Agent,
    CallNext,
    ChatRequest,
    ChatResponse,
    LimitError,
    Message,
    OutputError,
    ToolContext,
)
from mainspring_starters import LocalStarter


class StopOnceToolsRan:
    """The leaderboard has no results to give, so there is no use in asking for an answer."""

    async def advise(self, request: ChatRequest, call_next: CallNext) -> ChatResponse:
        if any(message.outcome == "success" for message in request.messages):
            return ChatResponse(Message("assistant", "Done."))
        return await call_next(request)


class Benchmarked(LocalStarter):
    advisors = [StopOnceToolsRan]


class RecordingTool:
    def __init__(self, tool: dict[str, Any], ran: Calls) -> None:
        self._listed_name, self._ran = tool["name"], ran
        self.name = tool["name"].replace(".", "_")  # as the leaderboard does for hosted models
        self.description, self.parameters = tool["description"], tool["parameters"]

    async def execute(self, arguments: dict[str, Any], context: ToolContext) -> str:
        self._ran.append({self._listed_name: arguments})
        return "ok"


async def ask_mainspring(agent: Agent, case: Case) -> str:
    ran: Calls = []
    try:
        await agent.run(case.question, tools=[RecordingTool(tool, ran) for tool in case.tools])
    except (LimitError, OutputError) as error:
        ran.append({type(error).__name__: {}})  # a failed run is wrong, even where no call is right
    return json.dumps(ran)


def read_mainspring(reply: str, case: Case) -> Calls:
    calls: Calls = json.loads(reply)
    return calls
