"""Secret arguments, masked wherever else a run or its sub-agents repeat them."""

import json
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from mainspring.messages.events import (
    Event,
    ToolAnnounced,
    ToolEvent,
    ToolFailed,
    ToolPaused,
    ToolRemasked,
    ToolStarted,
    ToolSucceeded,
)
from mainspring.messages.message import Message, calls_in, ended_calls
from mainspring.messages.parts import ToolCall
from mainspring.support.redaction import MASK, Redactor
from mainspring.support.text import well_formed
from mainspring.tools.managed import ManagedTool
from mainspring.tools.masking import mask_copies, secret_arguments
from mainspring.tools.values import spelling

MAX_DOUBTFUL = 1000


class _Reported:
    """A run's ended calls as one text, which is far quicker to search than they are."""

    def __init__(self) -> None:
        self._text, self._read = "", 0
        self._calls: dict[str | None, ToolCall] = {}

    def up_to_date(self, messages: Sequence[Message]) -> str:
        added: list[object] = []
        for message in messages[self._read :]:
            self._calls.update((call.id, call) for call in message.tool_calls)
            if call := self._calls.pop(message.tool_call_id, None):
                added += [call.arguments, call.raw, message.content]
                added += [[c.call.arguments, c.call.raw, c.result] for c in message.delegated]
        self._text += well_formed(json.dumps(added, ensure_ascii=False, default=str))
        self._read = len(messages)
        return self._text


class SecretArguments:
    """One for a run and all its sub-agents. It is false if no tool takes a secret."""

    def __init__(self) -> None:
        self._tools: dict[str, ManagedTool] = {}
        self._reported: defaultdict[str, _Reported] = defaultdict(_Reported)  # by run
        self.used = Redactor()

    def __bool__(self) -> bool:
        return bool(self._tools)

    def watch(self, tools: Mapping[str, ManagedTool]) -> None:
        self._tools |= tools

    def recall(self, messages: Iterable[Message]) -> None:
        if self._tools:
            self.learn(calls_in(messages))

    def learn(self, calls: Iterable[ToolCall]) -> list[str]:
        """Only declared fields count: a misplaced order number must not vanish from approvals."""
        return self.used.learn_in_use(secret_arguments(calls, self._tools, misplaced=False))

    def calls_with_secrets(
        self, messages: Iterable[Message], known: Container[str]
    ) -> tuple[ToolCall, ...]:
        """One for each set of secrets. A tool that is not `known` now may have taken some too."""
        declared, doubtful = {}, {}
        for call in calls_in(messages):
            if call.name in self._tools:
                declared[tuple(secret_arguments([call], self._tools))] = call
            elif call.name not in known:
                doubtful[call.name, spelling(call.arguments)] = call
        return (*declared.values(), *list(doubtful.values())[-MAX_DOUBTFUL:])

    def earlier_copies(
        self, new: list[str], run_id: str, messages: Sequence[Message]
    ) -> Iterator[ToolRemasked]:
        """The calls that were reported before anyone could know that they held these secrets."""
        fresh = Redactor().including(new)
        if not fresh.may_be_in(self._reported[run_id].up_to_date(messages)):
            return
        for ended in ended_calls(messages):
            if (
                mask_copies(ended.call, fresh) != ended.call
                or fresh.text(ended.result) != ended.result
            ):
                yield ToolRemasked(ended.call, ended.result)

    def masked(self, event: Event, tools: Mapping[str, ManagedTool]) -> Event:
        if not isinstance(event, ToolEvent):
            return event
        call = mask_copies(event.call, self.used)
        tool = tools.get(call.name)
        if (
            tool
            and tool.relays_secrets
            and isinstance(event, ToolAnnounced | ToolStarted | ToolPaused)
        ):
            # Which words of the task are secret shows only when the sub-agent uses them.
            call = replace(call, arguments=dict.fromkeys(call.arguments, MASK))
        if isinstance(event, ToolStarted | ToolSucceeded | ToolFailed) and event.decision:
            reason = event.decision.reason and self.used.text(event.decision.reason)
            event = replace(event, decision=replace(event.decision, reason=reason))
        if isinstance(event, ToolSucceeded):
            return replace(event, call=call, result=self.used.text(event.result))
        if isinstance(event, ToolFailed | ToolRemasked):
            return replace(event, call=call, message=self.used.text(event.message))
        return replace(event, call=call)
