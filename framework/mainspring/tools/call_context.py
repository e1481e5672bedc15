"""What a tool is told about its call, and what the executor needs from whoever makes it."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from mainspring.messages.errors import MainspringError
from mainspring.messages.events import Event
from mainspring.messages.message import Outcome
from mainspring.messages.parts import Image, ToolCall
from mainspring.messages.runs import NO_RUN, Decision, Principal, RunInfo
from mainspring.support.redaction import Redactor
from mainspring.tools.managed import ManagedTool
from mainspring.tools.values import Clearance


@dataclass(frozen=True, slots=True)
class ToolResult:
    """What came of a call."""

    content: str  # as the model sees it
    outcome: Outcome = "success"
    images: tuple[Image, ...] = ()
    pending: tuple[ToolCall, ...] = ()  # if there are any, this is no result yet
    stand_ins: tuple[str, ...] = ()  # masks and escapes that `content` has in place of real text


class CallHost:
    """What a call needs from whoever makes it. A run is one; this one keeps no record."""

    def clear(self, call: ToolCall, tool: ManagedTool) -> Clearance:
        """Raises if the arguments are invalid."""
        return Clearance(tool.check(call.arguments))

    def widened(self, redactor: Redactor) -> Redactor:
        """The redactor, and any secrets that only this host knows of."""
        return redactor

    def masked(self, shown: ToolCall) -> ToolCall:
        """The call less the secrets of other calls, too."""
        return shown

    def without_secrets(self, text: str) -> str:
        """The same for text."""
        return text

    async def emit(self, event: Event) -> None:
        """Pass an event on to listeners."""

    async def paused(self, shown: ToolCall, terms: Clearance | None) -> None:
        """The call waits for approval or, without `terms`, for a sub-agent that does."""

    async def starting(self, call: ToolCall, decision: Decision | None) -> None:
        """The last step before the tool runs. If this raises, the tool does not."""

    def ended(self, call: ToolCall, result: ToolResult) -> None:
        """Told before any listener is, so that a cancellation cannot lose a known outcome."""

    def waiting_for_approval(self) -> AbstractContextManager[object]:
        """Entered while an `Approver` decides."""
        return nullcontext()

    def reveal(self, tool_names: Collection[str]) -> None:
        """Show these tools to the model from the next turn on."""


@dataclass(frozen=True, slots=True)
class ToolContext:
    """A tool gets this by declaring a parameter of this type. The model never sees it."""

    call_id: str = ""  # unique to the call, so a good idempotency key
    run: RunInfo = NO_RUN
    tools: Mapping[str, ManagedTool] = field(default_factory=dict, repr=False)  # all that may run
    host: CallHost = field(default_factory=CallHost, repr=False)
    preview: str | None = None  # what was approved, so that the tool can refuse if it is stale

    @property
    def principal(self) -> Principal | None:
        return self.run.principal

    @property
    def variables(self) -> Mapping[str, Any]:
        return self.run.variables

    @property
    def run_id(self) -> str:
        return self.run.run_id

    @property
    def conversation_id(self) -> str | None:
        return self.run.conversation_id


class Paused(Exception):
    """These calls wait for approval: the call itself, on `terms`, or those of its sub-agent."""

    def __init__(self, pending: Collection[ToolCall], terms: Clearance | None = None) -> None:
        self.pending, self.terms = tuple(pending), terms


class RequiredListenerError(MainspringError):
    """A required listener could not record a call's start."""
