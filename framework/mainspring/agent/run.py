"""A run in progress: its state, and the host of its tool calls."""

import asyncio
import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from mainspring.agent.job import Job
from mainspring.agent.limits import is_same_call, objection_to
from mainspring.agent.output import output_type
from mainspring.agent.state import RunState
from mainspring.agent.toolbox import MAX_FOUND
from mainspring.core.chat import ChatRequest
from mainspring.core.events import Event, ToolEvent
from mainspring.core.messages import Message, ToolCall
from mainspring.core.runs import Decision
from mainspring.tools.masking import mask
from mainspring.tools.tool import CallHost, ToolContext, ToolResult


class Run(CallHost):
    def __init__(self, job: Job, state: RunState) -> None:
        self.job, self.state, self.agent = job, state, job.agent
        self.settings, self.runtime = job.agent.settings, job.agent.runtime
        self.joins_conversation = state.info.conversation_id is not None
        self.history: Sequence[Message] = ()
        self.output = output_type(job.output, state.output_schema)
        state.output_schema = self.output.schema if self.output else None
        self.toolbox = job.agent.toolbox(job.tools)
        self.open_calls = deque(state.open_calls())
        self.results: dict[str, ToolResult] = {}  # of open calls, until their turn in history
        self.early: dict[str, asyncio.Task[ToolResult]] = {}
        self.deadline = asyncio.timeout(self.settings.timeout - state.elapsed)
        self.lineage: list[Run] = [*job.parent.lineage, job.parent] if job.parent else []
        # One list for a run and its sub-agents, so that delegating again repeats nothing.
        self._unknown: list[ToolCall] = job.parent._unknown if job.parent else []
        self._unknown += state.calls_with_unknown_outcome()
        self._saving = asyncio.Lock()
        self._clock = time.monotonic()
        self._specs = self.toolbox.specs(state.info.principal, state.found_tools)
        instructions = [self.settings.system, self.output.instruction if self.output else ""]
        system = self.runtime.redactor.text("\n\n".join(filter(None, instructions)))
        self._opening = [Message("system", system)] if system else []

    def request(self) -> ChatRequest:
        return ChatRequest(
            [*self._opening, *self.history, *self.state.messages],
            self._specs,
            output_schema=self.state.output_schema,
            run=self.state.info,
        )

    def add(self, message: Message) -> None:
        self.state.messages.append(message)
        self.open_calls.extend(message.tool_calls)

    async def execute(self, call: ToolCall) -> ToolResult:
        context = ToolContext(call.id, self.state.info, self.toolbox.tools, self)
        return await self.runtime.executor.execute(call, context)

    def record_results(self) -> None:
        """Move results into history, which takes them in the order of the calls."""
        while self.open_calls and (result := self.results.pop(self.open_calls[0].id, None)):
            call = self.open_calls.popleft()
            self.add(
                Message(
                    "tool",
                    result.content,
                    result.images,
                    tool_call_id=call.id,
                    outcome=result.outcome,
                )
            )
            self.clear_started(call.id)
            if result.outcome == "unknown":
                self._unknown.append(call)

    def clear_started(self, call_id: str) -> None:
        """A crash from here on leaves no doubt about this call."""
        if call_id in self.state.started:
            self.state.started.remove(call_id)

    def runs_freely(self, call: ToolCall) -> bool:
        tool = self.toolbox.tools.get(call.name)
        return tool is not None and tool.runs_freely and not call.error

    def masked(self, call: ToolCall) -> ToolCall:
        return mask(call, self.toolbox.tools, self.runtime.redactor)

    async def save(self) -> None:
        async with self._saving:
            now = time.monotonic()
            self.state.elapsed += now - self._clock
            self._clock = now
            await self.runtime.runs.save(self.state)

    async def emit(self, event: Event) -> None:
        event.run = self.state.info
        await self.runtime.listeners.notify(event)
        if self.job.sink:
            await self.job.sink(event)
        # A parent's stream shows its sub-agents' calls, but only its own text and result.
        elif self.lineage and isinstance(event, ToolEvent) and (sink := self.lineage[0].job.sink):
            await sink(event)

    async def starting(self, call: ToolCall) -> None:
        self.state.started.append(call.id)
        await self.save()

    def ended(self, call: ToolCall, result: ToolResult) -> None:
        self.results[call.id] = result

    @property
    def previews(self) -> dict[str, str]:
        return self.state.previews

    def decision(self, call: ToolCall) -> Decision | None:
        return self.state.decisions.get(call.id)

    def objection(self, call: ToolCall, values: dict[str, Any]) -> str | None:
        tool = self.toolbox.tools[call.name]
        if tool.read_only:
            return None
        same = partial(is_same_call, tool, call, values)
        return objection_to(same, self.state.messages, self._unknown, self.settings.max_repeats)

    def reveal(self, tool_names: Collection[str]) -> None:
        earlier = [name for name in self.state.found_tools if name not in tool_names]
        self.state.found_tools = [*earlier, *tool_names][-MAX_FOUND:]
        self._specs = self.toolbox.specs(self.state.info.principal, self.state.found_tools)

    @contextmanager
    def waiting_for_approval(self) -> Iterator[None]:
        """The time that a person takes to decide is a pause, for this run and those above it."""
        deadlines = [(run, run.deadline.when()) for run in (*self.lineage, self)]
        began = time.monotonic()
        for run, _ in deadlines:
            if not run.deadline.expired():
                run.deadline.reschedule(None)
        try:
            yield
        finally:
            waited = time.monotonic() - began
            for run, when in deadlines:
                run._clock += waited
                if when is not None and not run.deadline.expired():
                    run.deadline.reschedule(when + waited)
