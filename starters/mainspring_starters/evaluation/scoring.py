"""One agent's marks on a suite."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from mainspring import Agent, MainspringError, Principal, RunResult, ToolCall
from mainspring.agent import Masker
from mainspring.messages import NO_RUN
from mainspring_starters.cli import describe, one_line
from mainspring_starters.evaluation.judging import calls_agree, missing_texts, valid_calls
from mainspring_starters.evaluation.rehearsal import understudy
from mainspring_starters.evaluation.suite import Case, Suite


@dataclass(frozen=True, slots=True)
class Mark:
    case: Case
    faults: list[str]
    steps: int
    tokens: int
    seconds: float


class Examiner:
    def __init__(self, agent: Agent, suite: Suite) -> None:
        self._agent, self._suite = agent, suite
        self._principal = Principal(suite.principal, suite.roles) if suite.principal else None
        toolbox = agent.toolbox()
        # Searching a large toolbox is the framework's own step, and no part of the answer.
        self._own = {"search_tools"} if toolbox.searchable else set()
        self.tools = {
            name: tool
            for name, tool in toolbox.tools.items()
            if tool.allows(self._principal) and name not in self._own
        }

    async def examine(self, *, jobs: int, on_mark: Callable[[Mark], None]) -> list[Mark]:
        await self._agent.parts.client_for(NO_RUN, None)  # loading a model is on no case's clock
        waiting, marks = iter(self._suite.cases), []

        async def work() -> None:
            for case in waiting:
                marks.append(mark := await self._mark(case))
                on_mark(mark)

        async with asyncio.TaskGroup() as group:
            for _ in range(jobs):
                group.create_task(work())
        return marks

    async def _mark(self, case: Case) -> Mark:
        agent = understudy(self._agent, case, {*self._suite.execute, *self._own})
        began = time.perf_counter()
        result: RunResult | None
        try:
            result = await agent.run(case.question, principal=self._principal)
            faults = list(self._faults(case, result))
        except MainspringError as error:
            result, faults = error.result, [f"{type(error).__name__}: {error}"]
        steps, tokens = (result.steps, result.usage.total_tokens) if result else (0, 0)
        return Mark(case, faults, steps, tokens, time.perf_counter() - began)

    def _faults(self, case: Case, result: RunResult) -> Iterator[str]:
        calls = valid_calls(result, self.tools)
        masker = Masker(self.tools, self._agent.runs.runtime.redactor, result.messages)
        if not calls_agree(case, calls, self.tools):
            wanted = (ToolCall(each.tool, each.arguments) for each in case.calls or ())
            yield f"expected {_listed(wanted, masker)}"
            yield f"but got {_listed(calls, masker)}"
        if missing := ", ".join(map(repr, missing_texts(case, result.text))):
            said = "The run paused for approval." if result.pending else result.text
            yield f"no {missing} in: {one_line(masker.text(said))}"


def _listed(calls: Iterable[ToolCall], masker: Masker) -> str:
    return ", ".join(describe(masker.call(call)) for call in calls) or "no call"
