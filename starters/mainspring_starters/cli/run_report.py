"""A stored run as a person may see it. The store holds secret arguments; no report does."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from mainspring import Redactor, RunConflictError, RunState, ToolCall
from mainspring.agent.job import Runtime
from mainspring.agent.lifecycle import hold
from mainspring.core.text import to_json

Line = tuple[str, str]  # a label and its text

HEADINGS = ("run", "status", "began", "agent", "principal", "conversation", "waiting for")


class RunReport:
    def __init__(self, runtime: Runtime, state: RunState) -> None:
        self._runtime, self.state = runtime, state
        agent = runtime.agents.get(state.info.agent)
        self._tools = agent.toolbox().tools if agent else {}

    async def summary(self) -> tuple[str, ...]:
        """One value for each of `HEADINGS`."""
        info = self.state.info
        return (
            info.run_id,
            await self._status(),
            f"{datetime.fromtimestamp(self.state.created_at):%Y-%m-%d %H:%M:%S}",
            info.agent,
            info.owner or "-",
            info.conversation_id or "-",
            ", ".join(call.name for call in self.state.pending) or "-",
        )

    def transcript(self) -> Iterator[Line]:
        for message in self.state.messages:
            text = self._redactor.text(message.content) + " [image]" * len(message.images)
            if message.role == "tool":
                yield str(message.outcome), text
            elif text:
                yield message.role, text
            yield from (("call", self._masked(call)) for call in message.tool_calls)
        if self.state.error:
            yield "error", self._redactor.text(self.state.error)

    def waiting(self) -> Iterator[Line]:
        for call in self.state.pending:
            yield "waiting", _described(call)
            if preview := self.state.previews.get(call.id):
                yield "preview", preview.removesuffix("\n")

    def outcome(self) -> Iterator[Line]:
        yield "status", self.state.status
        if self.state.answer:
            yield "assistant", self._redactor.text(self.state.answer)
        yield from self.waiting()

    async def _status(self) -> str:
        """A run that says "running" while nobody holds it has crashed."""
        if self.state.status != "running":
            return self.state.status
        try:
            async with hold(self._runtime, self.state.info, 0):
                status = (
                    await self._runtime.runs.load(self.state.info.run_id) or self.state
                ).status
        except RunConflictError:
            return "running"
        return "crashed" if status == "running" else status

    def _masked(self, call: ToolCall) -> str:
        if tool := self._tools.get(call.name):
            return _described(tool.masked(call, self._redactor))
        # Such as a tool given for that run alone: any of its arguments could be a secret.
        return f"{call.id} {self._redactor.text(call.name)} (not a tool of this agent)"

    @cached_property
    def _redactor(self) -> Redactor:
        """Knows the run's secret arguments too, which its question or answer may quote."""
        redactor = self._runtime.redactor
        for call in self.state.result().tool_calls:
            if tool := self._tools.get(call.name):
                redactor = tool.redactor_for(call, redactor)
        return redactor


def _described(call: ToolCall) -> str:
    return f"{call.id} {call.name} {to_json(call.arguments)}"
