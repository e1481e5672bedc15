"""What happens in a run, as listeners and streams see it.

The start and end of a run, a turn or a call are reported from the task that does the work, so a
listener can set a context variable at the start and reset it at the end.
"""

from dataclasses import dataclass, field

from mainspring.messages.message import FailureReason
from mainspring.messages.parts import ToolCall
from mainspring.messages.runs import NO_RUN, Decision, Principal, RunInfo, RunResult
from mainspring.messages.turn import ChatRequest, ChatResponse


@dataclass(slots=True)
class Event:
    """Something that happened in a run, as streams and listeners are told."""

    run: RunInfo = field(default=NO_RUN, kw_only=True, repr=False, compare=False)

    @property
    def run_id(self) -> str:
        return self.run.run_id

    @property
    def principal(self) -> Principal | None:
        return self.run.principal


@dataclass(slots=True)
class RunStarted(Event):
    """A run has begun, or is `resumed`."""

    resumed: bool = False


@dataclass(slots=True)
class RunFinished(Event):
    """The run completed or paused."""

    result: RunResult


@dataclass(slots=True)
class RunFailed(Event):
    """The run failed or was cancelled. Listeners get this; a stream raises the error."""

    result: RunResult
    error: BaseException


@dataclass(slots=True)
class TurnStarted(Event):
    """The model is about to be asked."""

    step: int
    request: ChatRequest = field(repr=False)  # this and the next hold arguments unmasked


@dataclass(slots=True)
class TurnFinished(Event):
    """The model's reply is whole."""

    step: int
    response: ChatResponse = field(repr=False)


@dataclass(slots=True)
class TextDelta(Event):
    """A piece of the model's text, as it arrives."""

    text: str


@dataclass(slots=True)
class ReasoningDelta(Event):
    """A piece of the model's reasoning, as it arrives."""

    text: str


@dataclass(slots=True)
class TextReset(Event):
    """The text and calls streamed so far in this turn are void."""


@dataclass(slots=True)
class ToolEvent(Event):
    """An event about one call, whose secrets are masked."""

    call: ToolCall  # with its secrets masked, once it has passed through a run


@dataclass(slots=True)
class ToolAnnounced(ToolEvent):
    """The model has finished writing a call. It may yet be void, invalid or denied."""


@dataclass(slots=True)
class ToolPaused(ToolEvent):
    """The call, or a call of the agent that it started, waits for approval. That is saved."""

    warning: str | None = None  # what whoever decides should know


@dataclass(slots=True)
class ToolStarted(ToolEvent):
    """A call is valid and allowed, and its tool is about to run."""

    decision: Decision | None = None


@dataclass(slots=True)
class ToolSucceeded(ToolEvent):
    """A tool returned, and its call-scoped beans are closed."""

    result: str  # as the model sees it
    duration: float
    decision: Decision | None = None


@dataclass(slots=True)
class ToolFailed(ToolEvent):
    """A call gave no result, whether or not its tool started."""

    reason: FailureReason
    message: str  # as the model sees it
    duration: float = 0.0
    decision: Decision | None = None
    outcome_unknown: bool = False  # the tool began, and may have had its effect
    error: BaseException | None = field(default=None, repr=False)  # not redacted


@dataclass(slots=True)
class ToolRemasked(ToolEvent):
    """An earlier call holds a value that a later one has shown to be a secret."""

    message: str = ""  # its result or error


Delta = TextDelta | ReasoningDelta | TextReset | ToolAnnounced
