"""A run as plain data: all that another process needs to carry it on."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, Literal

from mainspring.messages.message import EndedCall, Message, ended_calls
from mainspring.messages.parts import ToolCall
from mainspring.messages.runs import Decision, Principal, RunInfo, RunResult, RunStatus
from mainspring.messages.usage import Usage

UNFINISHED: tuple[RunStatus, ...] = ("running", "paused")

CallStatus = Literal["open", "waiting", "decided", "started", "delegated", "ended", "recorded"]


@dataclass(frozen=True, slots=True)
class CallEntry:
    """What is known of one call. Only the `Ledger` makes these."""

    status: CallStatus = "open"
    decision: Decision | None = None
    result: Message | None = None  # until its turn in history

    # What was put to approval.
    shown: ToolCall | None = None  # with its validated values, and its secrets masked
    digest: str | None = None  # of those values
    preview: str | None = None
    warning: str | None = None
    caller: str | None = None  # for a sub-agent's call, the call of this run that led to it
    asked: tuple[str, ...] = ()  # the ids of the runs that its tool has asked for


@dataclass(frozen=True, slots=True)
class RunRequest:
    """The options that a run was asked with. They never change, so a store can write them once."""

    system: str | None = None
    provider: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    history: tuple[Message, ...] = ()


@dataclass(slots=True)
class RunState:
    """A run as a `RunStore` keeps it."""

    info: RunInfo
    messages: list[Message]  # this run's own; only ever appended to
    status: RunStatus = "running"
    epoch: int = 0  # raised by each claim, so that an earlier holder can no longer save
    steps: int = 0
    calls_made: int = 0
    corrections: int = 0
    usage: Usage = field(default_factory=Usage)
    elapsed: float = 0.0  # seconds, pauses aside
    calls: dict[str, CallEntry] = field(default_factory=dict)  # the ledger's entries, by call id
    wrote: bool = False  # a tool that is not read-only has begun, here or in a sub-agent
    joined: int = 0  # how many of the messages belong to the conversation by now
    has_key: bool = False  # its id comes from an idempotency key
    withdrawn: bool = False  # someone ended it on purpose, so its key does not go on with it
    found_tools: list[str] = field(default_factory=list)
    output_schema: dict[str, Any] | None = None  # outlasts the type, which is code
    error: str | None = None
    created_at: float = field(default_factory=time.time)
    request: RunRequest = field(default_factory=RunRequest)
    context: str | None = None  # what `before_run` added to the question, once it has been asked
    # The run whose tool asked for this one, and those that outlasted a tool of this one's.
    relatives: tuple[str, ...] = ()

    def open_calls(self) -> tuple[ToolCall, ...]:
        """The calls of the last turn that have no result yet."""
        for results, message in enumerate(reversed(self.messages)):
            if message.role != "tool":
                return message.tool_calls[results:]
        return ()

    def calls_so_far(self) -> Iterator[EndedCall]:
        """Those that have ended, and with an unknown outcome those that have begun."""
        yield from ended_calls(self.messages)
        for call in self.open_calls():
            entry = self.calls.get(call.id, CallEntry())
            if entry.result or entry.status == "started":
                result = entry.result or Message("tool")
                yield from result.delegated
                yield EndedCall(call, result.outcome or "unknown", result.content)

    @property
    def waiting(self) -> list[CallEntry]:
        """The entries of the calls that wait for a decision."""
        return [entry for entry in self.calls.values() if entry.status == "waiting"]

    @property
    def pending(self) -> list[ToolCall]:
        """Those calls, as they are shown, while the run is paused."""
        return [e.shown for e in self.waiting if e.shown] if self.status == "paused" else []

    @property
    def decisions(self) -> dict[str, Decision]:
        return {key: entry.decision for key, entry in self.calls.items() if entry.decision}

    @property
    def answer(self) -> str | None:
        last = self.messages[-1]
        is_answer = last.role == "assistant" and not (last.tool_calls or last.outcome)
        return last.content if is_answer else None

    def result(self, output: Any = None) -> RunResult:
        return RunResult(
            run_id=self.info.run_id,
            status=self.status,
            text=self.answer or "",
            output=output,
            messages=list(self.messages),
            tool_calls=[call for message in self.messages for call in message.tool_calls],
            pending=self.pending,
            usage=self.usage,
            steps=self.steps,
            wrote=self.wrote,
            agent=self.info.agent,
            notes=dict(self.info.notes),
        )

    def spent(self) -> "RunState":
        """What stays of a deleted run with a key, so that a late retry does not begin it afresh."""
        owner = self.info.owner
        info = RunInfo(
            self.info.run_id, self.info.agent, None if owner is None else Principal(owner)
        )
        return RunState(info, [Message("user")], "cancelled", has_key=True, withdrawn=True)

    def copy(self, messages: list[Message] | None = None) -> "RunState":
        """What a run changes in place is its own, but for given `messages`."""
        own = self.messages.copy() if messages is None else messages
        copy = RunState(self.info, own, *_after_messages(self))
        copy.calls, copy.found_tools = self.calls.copy(), self.found_tools.copy()
        return copy


_after_messages = attrgetter(*(each.name for each in fields(RunState)[2:]))


def child_run_id(call_id: str) -> str:
    """The run that a call to a sub-agent starts, found again without a look-up table."""
    return "run_" + call_id.removeprefix("call_")
