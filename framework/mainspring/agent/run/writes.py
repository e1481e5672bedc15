"""The writes that a run, its sub-agents and its conversation have made, found by their values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from mainspring.messages.message import EndedCall, Message, ended_calls
from mainspring.messages.parts import ToolCall
from mainspring.tools.managed import ManagedTool
from mainspring.tools.values import Validated, spelling

Identity = tuple[str, str]  # a tool's name, and one form of a call's values


class WriteIndex:
    """Calls are compared only when their tool is called again, which most never are."""

    def __init__(self) -> None:
        self._by_tool: defaultdict[str, dict[str, EndedCall]] = defaultdict(dict)
        self._unindexed: defaultdict[str, list[tuple[EndedCall, Validated | None]]]
        self._unindexed = defaultdict(list)
        self._claimed: dict[str, tuple[ToolCall, Validated]] = {}

    def claim(self, call: ToolCall, validated: Validated) -> bool:
        """False if a run beside this one is making the same write right now."""
        for other, values in self._claimed.values():
            if other.name == call.name and {*identities_of(other, values)} & {
                *identities_of(call, validated)
            }:
                return False
        self._claimed[call.id] = call, validated
        return True

    def release(self, call_id: str) -> None:
        self._claimed.pop(call_id, None)

    def add(self, ended: EndedCall, validated: Validated | None = None) -> None:
        self._unindexed[ended.call.name].append((ended, validated))

    def add_stored(self, calls: Iterable[EndedCall]) -> None:
        for ended in calls:
            self.add(ended)

    def find(self, tool: ManagedTool, call: ToolCall, validated: Validated) -> EndedCall | None:
        known = self._by_tool[tool.name]
        for ended, values in self._unindexed.pop(tool.name, ()):
            for identity in identities_of(ended.call, values or _checked_again(tool, ended.call)):
                if identity not in known or ended.outcome == "unknown":
                    known[identity] = ended
        found = map(known.get, identities_of(call, validated)) if known else ()
        return next(filter(None, found), None)


class Writes:
    """One for a run and all its sub-agents, so that delegating repeats nothing."""

    def __init__(self, conversation: Sequence[Message], callers: "Writes | None") -> None:
        """`callers` are those of the run whose tool asked for this one."""
        self._conversation, self._callers = conversation, callers
        # Those that had their effect, or may have.
        self.in_run: WriteIndex = callers.in_run if callers else WriteIndex()
        self._stand_ins: set[str] = set()

    def adopt(self, calls: Iterable[EndedCall], messages: Sequence[Message]) -> None:
        """Take in what a run did before it was stored."""
        self.in_run.add_stored(c for c in calls if c.may_have_acted)
        self._stand_ins.update(stand_ins_in(messages))

    def adopt_conversation(self, messages: Sequence[Message]) -> None:
        self._unknown_in_earlier_runs.add_stored(calls_in_doubt(messages))
        self._stand_ins.update(stand_ins_in(messages))

    def is_in_doubt(self, tool: ManagedTool, call: ToolCall, validated: Validated) -> bool:
        if self._unknown_in_earlier_runs.find(tool, call, validated):
            return True
        return bool(self._callers and self._callers.is_in_doubt(tool, call, validated))

    @cached_property
    def _unknown_in_earlier_runs(self) -> WriteIndex:
        """Those of earlier runs whose outcome nobody was told."""
        index = WriteIndex()
        index.add_stored(calls_in_doubt(self._conversation))
        return index

    def note_stand_ins(self, made: Iterable[str], result: str) -> tuple[str, ...]:
        """Those in a result: made for it, or repeated by a sub-agent."""
        self._stand_ins.update(made)
        return tuple(sorted(text for text in self._stand_ins if text in result))

    def stand_in_within(self, value: Any) -> str | None:
        """Text of ours that the model read in place of the real text, and has copied."""
        known = sorted(self._stand_ins | self._earlier_stand_ins)
        found = next((text for text in known if _holds(value, text)), None)
        return found or (self._callers.stand_in_within(value) if self._callers else None)

    @cached_property
    def _earlier_stand_ins(self) -> set[str]:
        return stand_ins_in(self._conversation)


def calls_in_doubt(messages: Sequence[Message]) -> Iterator[EndedCall]:
    """Those of unknown outcome, and all that such a call's sub-agent may have done."""
    for message in messages:
        yield from message.summary.in_doubt if message.summary else ()
    if any(m.outcome == "unknown" or m.delegated for m in messages):
        yield from (c for c in ended_calls(messages) if c.outcome == "unknown")
        for message in messages:
            if message.outcome == "unknown":
                yield from (c for c in message.delegated if c.may_have_acted)


def stand_ins_in(messages: Sequence[Message]) -> set[str]:
    carriers = (message.summary for message in messages if message.summary)
    own = {text for message in messages for text in message.stand_ins}
    return own.union(*(summary.stand_ins for summary in carriers))


def identities_of(call: ToolCall, validated: Validated | None) -> list[str]:
    return [spelling(call.arguments), *(validated.identities if validated else ())]


def _checked_again(tool: ManagedTool, call: ToolCall) -> Validated | None:
    with suppress(Exception):  # the tool may have changed since
        return tool.check(call.arguments)
    return None


def _holds(value: Any, text: str) -> bool:
    if isinstance(value, dict | list):
        return any(_holds(v, text) for v in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and text in value
