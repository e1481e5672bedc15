"""What an application talks to."""

import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, TypeVar, Unpack, overload

from mainspring.agent.advisors import AdvisedChatClient, Advisor
from mainspring.agent.run.closing import CANCELLED, close_stored
from mainspring.agent.run.idempotency import run_id_for, spent_key
from mainspring.agent.run.job import Job, Runtime, Sink
from mainspring.agent.run.lifecycle import RESUME_WAIT, hold, perform
from mainspring.agent.run.streaming import EventStream
from mainspring.agent.settings import AgentSettings
from mainspring.messages.errors import InputError, NotFoundError
from mainspring.messages.message import Image, Message, new_id
from mainspring.messages.runs import Decision, Principal, RunInfo, RunResult
from mainspring.models.chat_client import ChatClient
from mainspring.stores.contracts import no_such_run
from mainspring.stores.run_state import UNFINISHED, RunState
from mainspring.support.text import well_formed
from mainspring.tools.toolbox import Toolbox

T = TypeVar("T")

MAX_ID_CHARS = 200

Decisions = Mapping[str, bool | Decision]


class RunOptions(TypedDict, total=False):
    conversation_id: str | None  # without one, nothing is remembered
    principal: Principal | None
    tools: Sequence[Any]  # offered for this run, beside the agent's own
    images: Sequence[Image]
    idempotency_key: str | None  # asking again with it gives the same run


class ResumeOptions(TypedDict, total=False):
    by: Principal | None  # who decided
    tools: Sequence[Any]  # code, which a store cannot keep


class Agent:
    """Serves any number of concurrent runs."""

    def __init__(
        self,
        client: ChatClient,
        *,
        name: str = "default",
        tools: Iterable[Any] | Callable[[], Toolbox] = (),
        advisors: Sequence[Advisor] = (),
        settings: AgentSettings | None = None,
        runtime: Runtime | None = None,
        prepare: Callable[[], Awaitable[object]] | None = None,
    ) -> None:
        self.prepare = prepare  # such as loading a model, which is not on a run's clock
        self.name = name
        self.settings = settings or AgentSettings()
        self.runtime = runtime or Runtime()
        self.runtime.agents[name] = self
        self.advised = bool(advisors)
        self.client = AdvisedChatClient(client, advisors) if advisors else client
        if callable(tools):
            self._toolbox = tools
        else:
            fixed = Toolbox(max_tools=self.settings.max_tools).including(tools)
            self._toolbox = lambda: fixed

    def toolbox(self, extra: Sequence[Any] = ()) -> Toolbox:
        return self._toolbox().including(extra) if extra else self._toolbox()

    @overload
    async def run(self, question: str, **options: Unpack[RunOptions]) -> RunResult[str]: ...
    @overload
    async def run(
        self, question: str, *, output: type[T], **options: Unpack[RunOptions]
    ) -> RunResult[T]: ...
    @overload
    async def run(
        self, question: str, *, output: object, **options: Unpack[RunOptions]
    ) -> RunResult[Any]: ...
    async def run(
        self, question: str, *, output: object = None, **options: Unpack[RunOptions]
    ) -> RunResult[Any]:
        """Answer a question, or pause for approval. `output` is any type pydantic validates."""
        return await self._dispatch(self._opening(question, output, **options))

    def stream(
        self, question: str, *, output: object = None, **options: Unpack[RunOptions]
    ) -> EventStream:
        """`run`, with its events as they happen."""
        job = self._opening(question, output, **options)
        return EventStream(lambda sink: self._dispatch(job, sink))

    @overload
    async def resume(
        self,
        run_id: str,
        decisions: Decisions | None = None,
        *,
        output: type[T],
        **options: Unpack[ResumeOptions],
    ) -> RunResult[T]: ...
    @overload
    async def resume(
        self,
        run_id: str,
        decisions: Decisions | None = None,
        *,
        output: object = None,
        **options: Unpack[ResumeOptions],
    ) -> RunResult[Any]: ...
    async def resume(
        self,
        run_id: str,
        decisions: Decisions | None = None,
        *,
        output: object = None,
        **options: Unpack[ResumeOptions],
    ) -> RunResult[Any]:
        """Decide a paused run's pending calls, by id, and go on. Also continues a crashed run."""
        return await self._resume(run_id, decisions, None, output=output, **options)

    def stream_resume(
        self,
        run_id: str,
        decisions: Decisions | None = None,
        *,
        output: object = None,
        **options: Unpack[ResumeOptions],
    ) -> EventStream:
        """`resume`, with its events as they happen."""
        return EventStream(
            lambda sink: self._resume(run_id, decisions, sink, output=output, **options)
        )

    async def cancel(self, run_id: str) -> None:
        """End a paused or crashed run. One that is running here ends with its task or stream."""
        state = await self._stored(run_id)
        if self.runtime.dispatcher:
            await self.runtime.dispatcher.cancel(state.info)
        async with hold(self.runtime, state.info, RESUME_WAIT):
            await close_stored(self, state, CANCELLED)

    async def delete_conversation(self, conversation_id: str) -> None:
        """Delete its messages and its runs, after the run in progress, if any."""
        info = RunInfo("", self.name, conversation_id=conversation_id)
        async with hold(self.runtime, info, self.settings.timeout):
            runs = self.runtime.runs
            doomed = await runs.find(conversation_id=conversation_id, limit=sys.maxsize)
            for state in doomed:
                if state.status in UNFINISHED:  # so that each of its calls gets a last record
                    await close_stored(self, state, "The conversation was deleted.")
            await runs.delete_conversation(conversation_id)
            for state in doomed:
                if state.has_key:
                    await runs.save(spent_key(state))
            await self.runtime.memory.delete(conversation_id)

    def _opening(
        self,
        question: str,
        output: object,
        *,
        conversation_id: str | None = None,
        principal: Principal | None = None,
        tools: Sequence[Any] = (),
        images: Sequence[Image] = (),
        idempotency_key: str | None = None,
    ) -> Job:
        if not isinstance(question, str) or not (question.strip() or images):
            raise InputError("The question must be text, and not empty.")
        for name, given in (
            ("A conversation id", conversation_id),
            ("An idempotency key", idempotency_key),
        ):
            if given is not None and not _is_id(given):
                raise InputError(f"{name} is 1 to {MAX_ID_CHARS} printable characters.")
        if not isinstance(principal, Principal | None):
            raise InputError(f"Give the principal as Principal({principal!r}).")
        if not all(isinstance(image, Image) for image in images):
            raise InputError("Give images as Image(url), Image.from_path() or Image.from_bytes().")
        run_id = run_id_for(idempotency_key, principal) if idempotency_key else new_id("run")
        info = RunInfo(run_id, self.name, principal, conversation_id)
        message = Message("user", well_formed(question), tuple(images))
        return Job(self, info, message, tools=tools, output=output, has_key=bool(idempotency_key))

    async def _resume(
        self,
        run_id: str,
        decisions: Decisions | None,
        sink: Sink | None,
        *,
        by: Principal | None = None,
        tools: Sequence[Any] = (),
        output: Any = None,
    ) -> RunResult[Any]:
        if not isinstance(decisions, Mapping | None) or not isinstance(by, Principal | None):
            raise InputError("Write resume(run_id, {call_id: True}, by=Principal(name)).")
        decided = {call_id: _decision(given, by) for call_id, given in (decisions or {}).items()}
        info = (await self._stored(run_id)).info
        if (agent := self.runtime.agents.get(info.agent)) is None:
            raise NotFoundError(f"Run {run_id} belongs to the agent '{info.agent}', which is gone.")
        return await self._dispatch(Job(agent, info, None, decided, tools, output), sink)

    async def _stored(self, run_id: str) -> RunState:
        state = await self.runtime.runs.load(run_id)
        if state is None:
            raise no_such_run(run_id)
        if parent := state.info.parent_run_id:
            raise InputError(f"Run {run_id} is part of run {parent}. Use that id.")
        return state

    async def _dispatch(self, job: Job, sink: Sink | None = None) -> RunResult[Any]:
        job.sink = sink
        dispatcher = self.runtime.dispatcher
        return await (dispatcher.dispatch(job) if dispatcher else perform(job))


def _is_id(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= MAX_ID_CHARS and value.isprintable()


def _decision(given: bool | Decision, by: Principal | None) -> Decision:
    if isinstance(given, bool):
        return Decision(given, by=by)
    if isinstance(given, Decision):
        return replace(given, by=given.by or by)
    raise InputError(f"A decision is True, False or Decision(approved, reason), not {given!r}.")
