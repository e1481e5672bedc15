"""Secret arguments, masked wherever else a run or its sub-agents repeat them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from mainspring.tools.managed import ManagedTool
from mainspring.tools.masking import mask_copies, secret_arguments


class SecretArguments:
    """One for a run and all its sub-agents. It is false if no tool takes a secret."""

    def __init__(self) -> None:
        self._tools: dict[str, ManagedTool] = {}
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

    def earlier_copies(self, new: list[str], messages: Sequence[Message]) -> Iterator[ToolRemasked]:
        """The calls that were reported before anyone could know that they held these secrets."""
        fresh = Redactor().including(new)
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
        if isinstance(event, ToolSucceeded):
            return replace(event, call=call, result=self.used.text(event.result))
        if isinstance(event, ToolFailed | ToolRemasked):
            return replace(event, call=call, message=self.used.text(event.message))
        return replace(event, call=call)
