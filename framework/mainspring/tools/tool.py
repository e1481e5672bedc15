"""What a tool is, and what it is told about its call."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from mainspring.core.errors import ConfigurationError
from mainspring.core.events import Event
from mainspring.core.injection import matched_by
from mainspring.core.messages import Image, Outcome, ToolCall
from mainspring.core.runs import NO_RUN, Decision, Principal, RunInfo
from mainspring.core.schema import Schema
from mainspring.tools.values import Validated

if TYPE_CHECKING:
    from mainspring.tools.managed import ManagedTool

# Gets the validated arguments. Only a clear False skips approval.
ApprovalRule = Callable[[dict[str, Any]], object]


@runtime_checkable
class Tool(Protocol):
    """May also have any of the attributes of `ToolOptions`, and two methods.

    `preview(arguments)` gives text for whoever approves a call. `async ready()` is awaited before
    a call starts. Either can raise `ToolError`, and then the tool does not run.
    """

    name: str
    description: str
    parameters: Schema

    def execute(self, arguments: dict[str, Any], context: "ToolContext") -> Any:
        """Sync or async."""


@dataclass(frozen=True, slots=True)
class ToolOptions:
    """None leaves an option as it was."""

    name: str | None = None
    description: str | None = None
    read_only: bool | None = None
    repeatable: bool | None = None
    approval: bool | ApprovalRule | None = None
    roles: Collection[str] | None = None
    timeout: float | None = None
    retries: int | None = None

    def __post_init__(self) -> None:
        if not (
            isinstance(self.timeout, int | float | None) and isinstance(self.retries, int | None)
        ):
            raise ConfigurationError(
                "A tool's `timeout` is a number of seconds, and `retries` a count."
            )

    @classmethod
    def of(cls, source: object) -> "ToolOptions":
        return cls(**{f.name: getattr(source, f.name, None) for f in fields(cls)})

    def overridden_by(self, other: "ToolOptions") -> "ToolOptions":
        """An override can change the approval rule or the roles, but not shed them."""
        changes = {f.name: v for f in fields(other) if (v := getattr(other, f.name)) is not None}
        changes["approval"] = other.approval or self.approval
        changes["roles"] = other.roles or self.roles
        return replace(self, **changes)


@dataclass(frozen=True, slots=True)
class Clearance:
    """A valid call's values, and the terms on which it may run."""

    validated: Validated
    decision: Decision | None = None  # given while the run was paused
    preview: str | None = None  # taken when approval was first asked for
    warning: str | None = None  # why a person must approve it
    refusal: str | None = None  # why it must not run, as the model is told


class CallHost:
    """What a call needs from whoever makes it. A run is one; this one keeps no record."""

    def clear(self, call: ToolCall, tool: "ManagedTool") -> Clearance:
        """Raises if the arguments are invalid."""
        return Clearance(tool.check(call.arguments))

    def masked(self, shown: ToolCall) -> ToolCall:
        """The call less the secrets of other calls, too."""
        return shown

    async def emit(self, event: Event) -> None:
        """Pass an event on to listeners."""

    async def paused(self, shown: ToolCall, terms: Clearance | None) -> None:
        """The call waits for approval or, without `terms`, for a sub-agent that does."""

    async def starting(self, call: ToolCall, decision: Decision | None) -> None:
        """The last step before the tool runs. If this raises, the tool does not."""

    def ended(self, call: ToolCall, result: "ToolResult") -> None:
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
    tools: Mapping[str, "ManagedTool"] = field(default_factory=dict, repr=False)  # all that may run
    host: CallHost = field(default_factory=CallHost, repr=False)
    preview: str | None = None  # what was approved, so that the tool can refuse if it is stale

    @property
    def principal(self) -> Principal | None:
        return self.run.principal

    @property
    def run_id(self) -> str:
        return self.run.run_id

    @property
    def conversation_id(self) -> str | None:
        return self.run.conversation_id


@dataclass(frozen=True, slots=True)
class ToolResult:
    content: str  # as the model sees it
    outcome: Outcome = "success"
    images: tuple[Image, ...] = ()
    pending: tuple[ToolCall, ...] = ()  # if there are any, this is no result yet
    stand_ins: tuple[str, ...] = ()  # masks and escapes that `content` has in place of real text


class Paused(Exception):
    """These calls wait for approval: the call itself, on `terms`, or those of its sub-agent."""

    def __init__(self, pending: Collection[ToolCall], terms: Clearance | None = None) -> None:
        self.pending, self.terms = tuple(pending), terms


@dataclass(frozen=True, slots=True)
class ApprovalRequest:
    call: ToolCall  # with the validated values as JSON, and its secrets masked
    arguments: dict[str, Any]  # validated: the values that the tool will get
    context: ToolContext
    preview: str | None = None  # from the tool's `preview`, such as a diff
    warning: str | None = None  # why a person must decide, whatever the tool's rule says


@matched_by("declaration")  # many classes have an `approve`, and none may approve by accident
class Approver(Protocol):
    """A call whose earlier outcome is unknown goes only to one that sets `asks_a_person`."""

    def approve(
        self, request: ApprovalRequest
    ) -> bool | Decision | Awaitable[bool | Decision | None] | None:
        """Decide now, or return None to pause the run. A sync approver runs in a thread."""
