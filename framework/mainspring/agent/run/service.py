"""What can be done to runs, whichever agent began them."""

import sys
from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, Self, Unpack

from mainspring.agent.masker import Masker
from mainspring.agent.run.closing import CANCELLED, DELETED, close_stored
from mainspring.agent.run.job import Dispatcher, Job, Sink
from mainspring.agent.run.lifecycle import RESUME_WAIT, perform
from mainspring.agent.run.nesting import check_nesting
from mainspring.agent.run.options import Decisions, ResumeOptions, checked_decisions, listed_tools
from mainspring.agent.run.run import asking_call
from mainspring.agent.run.runtime import Runtime, hold
from mainspring.agent.run.streaming import EventStream
from mainspring.messages.errors import InputError, NotFoundError, RunConflictError
from mainspring.messages.message import Message
from mainspring.messages.runs import Principal, RunInfo, RunResult, RunStatus
from mainspring.stores.contracts import Conversation, RunStore, no_such_run
from mainspring.stores.in_process import InProcessRunStore
from mainspring.stores.listing import Place, RunFilter, RunOverview
from mainspring.stores.run_state import UNFINISHED, RunState, child_run_id
from mainspring.stores.shortcuts import page_of_conversations, page_of_runs, recent_messages
from mainspring.tools.managed import ManagedTool


class Runs:
    """Finds, resumes, cancels and deletes runs. Inject it, or use `app.runs`.

    But for `of=` and `tenant=` it checks no rights: that is for the route or command that calls.
    """

    def __init__(
        self, runtime: Runtime | None = None, dispatcher: Dispatcher | None = None
    ) -> None:
        self.runtime = runtime or Runtime()
        self.dispatcher = dispatcher

    @classmethod
    def over(cls, store: RunStore) -> Self:
        """For `get`, `find`, `page` and `status` alone, where no agent or tool has been built."""
        return cls(Runtime(runs=store))

    @property
    def durable(self) -> bool:
        """Whether runs outlast this process."""
        return not isinstance(self.runtime.runs, InProcessRunStore)

    async def get(
        self, run_id: str, *, of: Principal | None = None, tenant: str | None = None
    ) -> RunState:
        """The run as it was last saved. With `of` or `tenant`, another's is not found."""
        state = await self.runtime.runs.load(run_id) if run_id.isprintable() else None
        if (
            state is None
            or (of and state.info.owner != of.key)
            or tenant not in (None, state.info.tenant)
        ):
            raise no_such_run(run_id)
        return state

    async def find(
        self,
        *,
        statuses: Collection[RunStatus] | None = None,
        conversation_id: str | None = None,
        of: Principal | None = None,
        limit: int = 100,
    ) -> list[RunState]:
        """The newest first. Sub-agents' runs are left out."""
        return await self.runtime.runs.find(
            statuses=statuses, conversation_id=conversation_id, of=of, limit=limit
        )

    async def page(
        self,
        *,
        statuses: Collection[RunStatus] | None = None,
        conversation_id: str | None = None,
        of: Principal | None = None,
        tenant: str | None = None,
        cursor: str | None = None,
        limit: int = 100,
    ) -> list[RunOverview]:
        """`find` without the messages. The last run's `cursor` asks for the next page."""
        where = RunFilter(
            statuses=statuses,
            conversation_id=conversation_id,
            of=of,
            tenant=tenant,
            before=Place.of_cursor(cursor) if cursor else None,
        )
        return await page_of_runs(self.runtime.runs, where, limit)

    async def conversations(
        self, *, of: Principal | None = None, cursor: str | None = None, limit: int = 100
    ) -> list[Conversation]:
        """The most recently used first. The last one's `cursor` asks for the next page."""
        before = Place.of_cursor(cursor) if cursor else None
        return await page_of_conversations(self.runtime.memory, of, before, limit)

    async def status(self, state: RunState | RunOverview) -> RunStatus | Literal["crashed"]:
        """A run that says "running" while nobody holds its lock has crashed."""
        if state.status != "running":
            return state.status
        try:
            async with hold(self.runtime, state.info, 0):
                stored = await self.runtime.runs.load(state.info.run_id)
        except RunConflictError:
            return "running"
        return stored.status if stored and stored.status != "running" else "crashed"

    @property
    def tools(self) -> Mapping[str, ManagedTool]:
        """Every agent's tools, by name."""
        return ChainMap(*(agent.toolbox().tools for agent in self.runtime.agents.values()))

    async def masker(
        self, messages: Sequence[Message] = (), conversation_id: str | None = None
    ) -> Masker:
        """For showing these messages, or this conversation's, to a person.

        It reads the stores only if some tool takes a secret argument.
        """
        masker = Masker(self.tools, self.runtime.redactor)
        if not self._takes_secrets():
            return masker
        history = list(messages)
        if conversation_id:
            # In this order, a run that ends meanwhile is still in one of the two.
            for state in await self.find(statuses=UNFINISHED, conversation_id=conversation_id):
                history += state.messages
            history += await recent_messages(self.runtime.memory, conversation_id)
        masker.learn([*history, *await self._still_delegated(history)])
        return masker

    async def sub_run(self, call_id: str) -> RunState | None:
        """The run that a call to a sub-agent started, if it did."""
        return await self.runtime.runs.load(child_run_id(call_id))

    async def resume(
        self,
        run_id: str,
        decisions: Decisions | None = None,
        *,
        output: object = None,
        **options: Unpack[ResumeOptions],
    ) -> RunResult[Any]:
        """Decide a paused run's pending calls, by id, and go on. Also continues a crashed run."""
        return await self.dispatch(await self._next_job(run_id, decisions, output, **options))

    def stream_resume(
        self,
        run_id: str,
        decisions: Decisions | None = None,
        *,
        output: object = None,
        **options: Unpack[ResumeOptions],
    ) -> EventStream:
        """`resume`, with its events as they happen."""

        async def resume(sink: Sink) -> None:
            await self.dispatch(await self._next_job(run_id, decisions, output, **options), sink)

        return EventStream(resume)

    async def cancel(self, run_id: str) -> None:
        """End a paused or crashed run. One that is running here ends with its task or stream."""
        info = await self._outermost(run_id)
        if self.dispatcher:
            await self.dispatcher.cancel(info)
        async with hold(self.runtime, info, RESUME_WAIT):
            await close_stored(self.runtime, run_id, CANCELLED)

    async def delete_conversation(self, conversation_id: str) -> None:
        """Delete its messages and its runs, after the run in progress, if any."""
        runtime, info = self.runtime, RunInfo("", "", conversation_id=conversation_id)
        wait = max((agent.settings.timeout for agent in runtime.agents.values()), default=0)
        await check_nesting(info)
        async with hold(runtime, info, wait):
            for state in await self.find(
                statuses=UNFINISHED, conversation_id=conversation_id, limit=sys.maxsize
            ):  # so that each of its calls gets a last record
                await close_stored(runtime, state.info.run_id, DELETED)
            await runtime.runs.delete_conversation(conversation_id)
            await runtime.memory.delete(conversation_id)

    async def dispatch(self, job: Job, sink: Sink | None = None) -> RunResult[Any]:
        """Carry out a job here, or wherever the dispatcher sends it."""
        job.sink = sink
        await check_nesting(job.info)
        if asking := asking_call(job):
            caller, call_id = asking
            caller.ledger.note_asked(call_id, job.info.run_id)
            await caller.save()
            return await perform(job)  # in this process, which has the caller's ledger
        return await (self.dispatcher.dispatch(job) if self.dispatcher else perform(job))

    def _takes_secrets(self) -> bool:
        return any(agent.toolbox().with_secrets for agent in self.runtime.agents.values())

    async def _still_delegated(self, messages: Sequence[Message]) -> list[Message]:
        """Sub-agents' messages, at any depth. Their calls reach the caller's only at their end."""
        agents = self.runtime.agents
        started = {call.id for m in messages for call in m.tool_calls if call.name in agents}
        found: list[Message] = []
        for call_id in started - {m.tool_call_id for m in messages if m.delegated}:
            if state := await self.sub_run(call_id):
                found += [*state.messages, *await self._still_delegated(state.messages)]
        return found

    async def _next_job(
        self,
        run_id: str,
        decisions: Decisions | None,
        output: object,
        *,
        by: Principal | None = None,
        tools: Sequence[Any] = (),
    ) -> Job:
        decided = checked_decisions(decisions, by)
        info = await self._outermost(run_id)
        if (agent := self.runtime.agents.get(info.agent)) is None:
            raise NotFoundError(f"Run {run_id} belongs to the agent '{info.agent}', which is gone.")
        return Job(self.runtime, agent, info, None, decided, listed_tools(tools), output)

    async def _outermost(self, run_id: str) -> RunInfo:
        info = (await self.get(run_id)).info
        if info.parent_run_id:
            raise InputError(f"Run {run_id} is part of run {info.parent_run_id}. Use that id.")
        return info
