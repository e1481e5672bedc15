"""The writes that a run, its sub-agents and its conversation have made, found by their values."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from mainspring.messages.message import EndedCall, Message, ended_calls
from mainspring.messages.parts import ToolCall
from mainspring.tools.managed import ManagedTool
from mainspring.tools.values import Validated, spelling

Identity = tuple[str, str]  # a tool's name, and one form of a call's values


class WriteIndex:
    """A stored call is validated again only when its tool is next called."""

    def __init__(self) -> None:
        self._by_identity: dict[Identity, EndedCall] = {}
        self._unindexed: defaultdict[str, list[EndedCall]] = defaultdict(list)

    def add(self, ended: EndedCall, identities: Iterable[str]) -> None:
        for identity in identities:
            known = self._by_identity.get(key := (ended.call.name, identity))
            if known is None or ended.outcome == "unknown":
                self._by_identity[key] = ended

    def add_stored(self, calls: Iterable[EndedCall]) -> None:
        for ended in calls:
            self._unindexed[ended.call.name].append(ended)

    def find(self, tool: ManagedTool, identities: Iterable[str]) -> EndedCall | None:
        for ended in self._unindexed.pop(tool.name, ()):
            validated = None
            with suppress(Exception):  # the tool may have changed since
                validated = tool.check(ended.call.arguments)
            self.add(ended, identities_of(ended.call, validated))
        found = (self._by_identity.get((tool.name, identity)) for identity in identities)
        return next(filter(None, found), None)


class Writes:
    """One for a run and all its sub-agents, so that delegating repeats nothing."""

    def __init__(self, conversation: Sequence[Message]) -> None:
        self._conversation = conversation
        self.in_run = WriteIndex()  # those that had their effect, or may have
        self._stand_ins: set[str] = set()

    def adopt(self, messages: Sequence[Message]) -> None:
        """Take in what a run did before it was stored."""
        self.in_run.add_stored(c for c in ended_calls(messages) if c.may_have_acted)
        self._stand_ins.update(text for message in messages for text in message.stand_ins)

    @cached_property
    def unknown_in_earlier_runs(self) -> WriteIndex:
        """Those of earlier runs whose outcome nobody was told."""
        index = WriteIndex()
        if any(m.outcome == "unknown" or m.delegated for m in self._conversation):
            index.add_stored(c for c in ended_calls(self._conversation) if c.outcome == "unknown")
            for message in self._conversation:
                if message.outcome == "unknown":
                    index.add_stored(c for c in message.delegated if c.may_have_acted)
        return index

    def note_stand_ins(self, made: Iterable[str], result: str) -> tuple[str, ...]:
        """Those in a result: made for it, or repeated by a sub-agent."""
        self._stand_ins.update(made)
        return tuple(sorted(text for text in self._stand_ins if text in result))

    def stand_in_within(self, value: Any) -> str | None:
        """Text of ours that the model read in place of the real text, and has copied."""
        known = sorted(self._stand_ins | self._earlier_stand_ins)
        return next((text for text in known if _holds(value, text)), None)

    @cached_property
    def _earlier_stand_ins(self) -> set[str]:
        return {text for message in self._conversation for text in message.stand_ins}


def identities_of(call: ToolCall, validated: Validated | None) -> list[str]:
    return [spelling(call.arguments), *(validated.identities() if validated else ())]


def _holds(value: Any, text: str) -> bool:
    if isinstance(value, dict | list):
        return any(_holds(v, text) for v in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and text in value
