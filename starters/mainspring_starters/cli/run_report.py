"""A stored run as a person may see it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Self

from mainspring import Runs, RunState, ToolCall
from mainspring.agent import Masker
from mainspring.stores import RunOverview
from mainspring.support import to_json
from mainspring_starters.cli.terminal import spelled_out

Line = tuple[str, str]  # a label and its text

HEADINGS = ("run", "status", "began", "agent", "principal", "conversation", "waiting for")


async def summary(runs: Runs, run: RunOverview) -> tuple[str, ...]:
    """One value for each of `HEADINGS`."""
    info = run.info
    return (
        info.run_id,
        await runs.status(run),
        f"{datetime.fromtimestamp(run.created_at):%Y-%m-%d %H:%M:%S}",
        info.agent,
        info.owner or "-",
        info.conversation_id or "-",
        ", ".join(entry.shown.name for entry in run.waiting if entry.shown) or "-",
    )


class RunReport:
    def __init__(self, state: RunState, masker: Masker) -> None:
        self.state, self._masker = state, masker

    @classmethod
    async def of(cls, runs: Runs, run_id: str) -> Self:
        state = await runs.get(run_id)
        return cls(state, await runs.masker(state.messages, state.info.conversation_id))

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


def _described(call: ToolCall) -> str:
    return spelled_out(f"{call.id} {call.name} {to_json(call.arguments)}")
