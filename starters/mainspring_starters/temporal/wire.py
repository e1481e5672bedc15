"""What a client and a worker say to each other, as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self, cast, get_type_hints

from typing_extensions import TypedDict

import mainspring
from mainspring import (
    ChatRequest,
    Decision,
    Event,
    InputError,
    MainspringError,
    Message,
    NotFoundError,
    RunConflictError,
    RunInfo,
    RunResult,
    RunState,
    TurnStarted,
)
from mainspring.agent import Job, Runtime
from mainspring.stores import RunRequest
from mainspring_starters.sql import Codec
from mainspring_starters.temporal.references import guards, refer_to, resolve


@dataclass(frozen=True)
class Request:
    """A `Job`, with its code by reference."""

    info: RunInfo
    question: Message | None
    decisions: dict[str, Decision]
    tools: list[Any]
    guards: list[str]
    output: Any
    streamed: bool
    trace: dict[str, str] = field(default_factory=dict)
    by_key: bool = False
    options: RunRequest = field(default_factory=RunRequest)

    @classmethod
    def of(cls, job: Job, trace: dict[str, str] | None = None) -> Self:
        tools = [refer_to(tool, "tools") for tool in job.tools]
        output = None if job.output is None else refer_to(job.output, "output")
        asked = (job.info, job.question, dict(job.decisions))
        streamed = job.sink is not None
        return cls(
            *asked, tools, guards(job.tools), output, streamed, trace or {}, job.by_key, job.request
        )

    def job(self, runtime: Runtime) -> Job:
        if (agent := runtime.agents.get(self.info.agent)) is None:
            raise NotFoundError(f"The worker has no agent '{self.info.agent}'.")
        tools = [resolve(tool, "tools") for tool in self.tools]
        if (found := guards(tools)) != self.guards:
            raise InputError(
                f"tools=: the caller has {', '.join(self.guards)}, but the worker has "
                f"{', '.join(found)}. Put @tool on the definition, and deploy the same code."
            )
        output = self.output and resolve(self.output, "output")
        asked = (self.info, self.question, self.decisions)
        return Job(runtime, agent, *asked, tools, output, self.options, by_key=self.by_key)


@dataclass(frozen=True)
class Outcome:
    """How a job ended. The result has no `output`: the client parses the text again."""

    result: RunResult[Any] | None = None
    error_type: str | None = None
    message: str = ""
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_result(cls, result: RunResult[Any]) -> Self:
        return cls(replace(result, output=None))

    @classmethod
    def of_error(cls, error: MainspringError) -> Self:
        kind = next(base for base in type(error).__mro__ if base.__name__ in mainspring.__all__)
        names = ("retryable", "status", "retry_after")
        details = {name: getattr(error, name) for name in names if hasattr(error, name)}
        return cls(error.result, kind.__name__, str(error), details)

    @classmethod
    def of_state(cls, state: RunState) -> Self:
        """For a run whose worker died between saving it and saying so."""
        if state.status == "cancelled":
            return cls.cancelled(state.info.run_id, state)
        kind = MainspringError.__name__ if state.status == "failed" else None
        return cls(state.result(), kind, state.error or "")

    @classmethod
    def cancelled(cls, run_id: str, state: RunState | None = None) -> Self:
        result = state.result() if state else None
        return cls(result, RunConflictError.__name__, f"Run {run_id} was cancelled.")

    def error(self) -> MainspringError | None:
        if self.error_type is None:
            return None
        error: MainspringError = getattr(mainspring, self.error_type, MainspringError)(self.message)
        vars(error).update(self.details, result=self.result)
        return error


REQUEST, OUTCOME = Codec(Request), Codec(Outcome)


def encode_event(event: Event) -> str:
    """One line. A turn's request, which repeats all history, and exceptions stay on the worker."""
    name = type(event).__name__
    names, codec = _fields(name)
    return f"{name} {codec.encode({key: getattr(event, key) for key in names})}"


def decode_events(lines: str) -> Iterator[Event]:
    for line in lines.split("\n"):
        name, _, text = line.partition(" ")
        values = _fields(name)[1].decode(text)
        if name == TurnStarted.__name__:
            values["request"] = ChatRequest([], run=values["run"])
        yield getattr(mainspring, name)(**values)


@cache
def _fields(name: str) -> tuple[list[str], Codec[dict[str, Any]]]:
    hints = get_type_hints(getattr(mainspring, name))
    carried = {key: hint for key, hint in hints.items() if key not in ("request", "error")}
    # Not total: an event that an earlier release stored lacks the fields added since.
    return list(carried), Codec(cast(Any, TypedDict)(name, carried, total=False))
