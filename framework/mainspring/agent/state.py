"""A run as plain data: all that another process needs to carry it on."""

import time
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

from mainspring.core.messages import Message, ToolCall, Usage
from mainspring.core.runs import Decision, RunInfo, RunResult, RunStatus

UNFINISHED: tuple[RunStatus, ...] = ("running", "paused")


@dataclass(slots=True)
class RunState:
    info: RunInfo
    messages: list[Message]  # this run's own; only ever appended to
    status: RunStatus = "running"
    epoch: int = 0  # raised by each claim, so that an earlier holder can no longer save
    steps: int = 0
    calls_made: int = 0
    corrections: int = 0
    usage: Usage = field(default_factory=Usage)
    elapsed: float = 0.0  # seconds, pauses aside
    started: list[str] = field(default_factory=list)  # calls that began and have no result yet
    pending: list[ToolCall] = field(default_factory=list)  # with their secrets masked
    decisions: dict[str, Decision] = field(default_factory=dict)
    previews: dict[str, str] = field(default_factory=dict)  # what each decision was about
    found_tools: list[str] = field(default_factory=list)
    output_schema: dict[str, Any] | None = None  # outlasts the type, which is code
    error: str | None = None
    created_at: float = field(default_factory=time.time)

    def open_calls(self) -> tuple[ToolCall, ...]:
        """The calls of the last turn that have no result yet."""
        for results, message in enumerate(reversed(self.messages)):
            if message.role != "tool":
                return message.tool_calls[results:]
        return ()

    def calls_with_unknown_outcome(self) -> list[ToolCall]:
        unknown = {m.tool_call_id for m in self.messages if m.outcome == "unknown"}
        return [call for m in self.messages for call in m.tool_calls if call.id in unknown]

    @property
    def answer(self) -> str | None:
        last = self.messages[-1]
        return last.content if last.role == "assistant" and not last.tool_calls else None

    def result(self, output: Any = None) -> RunResult:
        return RunResult(
            run_id=self.info.run_id,
            status=self.status,
            text=self.answer or "",
            output=output,
            messages=list(self.messages),
            tool_calls=[call for message in self.messages for call in message.tool_calls],
            pending=list(self.pending),
            usage=self.usage,
            steps=self.steps,
        )

    def copy(self) -> "RunState":
        """Its lists and dicts are its own. What they hold is immutable."""
        return RunState(*[v.copy() if type(v) in (list, dict) else v for v in _values_of(self)])


_values_of = attrgetter(*(each.name for each in fields(RunState)))


def child_run_id(call_id: str) -> str:
    """The run that a call to a sub-agent starts, found again without a look-up table."""
    return "run_" + call_id.removeprefix("call_")
