"""A stored run as a person may see it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Self

from mainspring import RunConflictError, RunState, ToolCall
from mainspring.agent import Masker, Runtime, hold
from mainspring.support import to_json
from mainspring_starters.cli.terminal import spelled_out

Line = tuple[str, str]  # a label and its text

HEADINGS = ("run", "status", "began", "agent", "principal", "conversation", "waiting for")


class RunReport:
    def __init__(self, runtime: Runtime, state: RunState) -> None:
        self._runtime, self.state = runtime, state
        agent = runtime.agents.get(state.info.agent)
        tools = agent.toolbox().tools if agent else {}
        self._masker = Masker(tools, runtime.redactor, state.messages)

    async def recalled(self) -> Self:
        await self._masker.recall(self._runtime.memory, self.state.info.conversation_id)
        return self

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
            text = self._masker.text(message.content) + " [image]" * len(message.images)
            if message.role == "tool":
                yield str(message.outcome), text
            elif text:
                yield message.role, text
            yield from (
                ("call", _described(self._masker.call(call))) for call in message.tool_calls
            )
        if self.state.error:
            yield "error", self._masker.text(self.state.error)

    def waiting(self) -> Iterator[Line]:
        for call in self.state.pending:
            entry = self.state.calls[call.id]
            yield "waiting", _described(call)
            if entry.warning:
                yield "warning", entry.warning
            if entry.preview:
                yield "preview", entry.preview.removesuffix("\n")

    def outcome(self) -> Iterator[Line]:
        yield "status", self.state.status
        if self.state.answer:
            yield "assistant", self._masker.text(self.state.answer)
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


def _described(call: ToolCall) -> str:
    return spelled_out(f"{call.id} {call.name} {to_json(call.arguments)}")
