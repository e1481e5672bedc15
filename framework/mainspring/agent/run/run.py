"""A run in progress: its state, and the host of its tool calls."""

import asyncio
import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from itertools import chain
from typing import Any

from mainspring.agent.queued import QueuedRecords
from mainspring.agent.run.history import History
from mainspring.agent.run.job import Job
from mainspring.agent.run.ledger import Ledger
from mainspring.agent.run.limits import check_budget
from mainspring.agent.run.requests import Model, Requests
from mainspring.agent.run.runtime import ChosenClient
from mainspring.agent.run.secrets import SecretArguments
from mainspring.agent.run.writes import Writes
from mainspring.messages.errors import InputError
from mainspring.messages.events import Event, ToolEvent, ToolPaused
from mainspring.messages.json_data import json_object
from mainspring.messages.message import EndedCall, Message
from mainspring.messages.parts import ToolCall
from mainspring.messages.runs import Decision
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.messages.usage import Usage
from mainspring.models.chat_client import OnDelta
from mainspring.models.typed_output import output_type
from mainspring.stores.run_state import UNFINISHED, RunState
from mainspring.support.redaction import Redactor
from mainspring.tools.call_context import CallHost, ToolContext, ToolResult
from mainspring.tools.invoker import current_call
from mainspring.tools.managed import ManagedTool
from mainspring.tools.masking import mask, mask_copies
from mainspring.tools.values import Clearance

_COPY_IS_MASKED = "An argument repeats a secret of another call, and is masked here."

current_run: ContextVar["Run | None"] = ContextVar("mainspring_run", default=None)


class Run(CallHost):
    def __init__(
        self,
        job: Job,
        state: RunState,
        conversation: Sequence[Message],
        parent: "Run | None",
        model: Model | None = None,
    ) -> None:
        self.job, self.state, self.agent = job, state, job.agent
        self.settings, self.runtime = job.agent.settings, job.runtime
        self.model = model = model or Model(ChosenClient(job.agent.client))
        self.joins_conversation = bool(state.info.conversation_id) and not self.awaits_advice
        self.task, self.is_over = asyncio.current_task(), False
        self.deadline = asyncio.timeout(self.settings.timeout - state.elapsed)
        self.toolbox = job.agent.toolbox(job.tools)
        self.output = output_type(job.output, state.output_schema)
        state.output_schema = self.output.schema if self.output else None

        # Other runs. It is a sub-agent of those in its lineage.
        self.lineage: list[Run] = [*parent.lineage, parent] if parent else []
        self.caller = live_run()  # the run whose tool or advisor asked for this one
        self.children: dict[str, list[Run]] = {}  # by the open call that started them
        self.abandoned_calls: tuple[str, ...] = ()  # their threads may go on
        above = parent or (self.caller if self.caller and self.caller.shares_with(job) else None)

        # What it shares with them.
        shared = above.ledger.writes if above else None
        writes = parent.ledger.writes if parent else Writes(conversation, shared)
        self.ledger: Ledger = Ledger(state, self.toolbox.tools, writes)
        self.secrets: SecretArguments = above.secrets if above else SecretArguments()
        own_key = [model.chosen.key] if model.chosen.key else []
        self.keys: list[str] = [*(above.keys if above else ()), *own_key]
        self.redactor = self.widened(self.runtime.redactor)
        # A pause is announced once the outermost run has saved it.
        self.unannounced: deque[tuple[Run, ToolPaused]] = parent.unannounced if parent else deque()
        is_watched = bool(job.sink or self.runtime.listeners.members)
        self.is_observed: bool = is_watched or bool(parent and parent.is_observed)

        # Its turns.
        self.history = History(conversation, state)
        instructions = [model.system, self.output.instruction if self.output else ""]
        system = self.redactor.text("\n\n".join(filter(None, instructions)))
        bound = self.settings.history.max_tokens
        self.requests = Requests(
            model, state, self.history, self.toolbox, system=system, bound=bound
        )
        self.early: dict[str, asyncio.Task[ToolResult]] = {}
        self.shown: list[str] = []  # the text that was streamed, of a reply that is not yet whole
        self._unread: Sequence[Message] | None = None

        # Its saves.
        self.shared_store = self.runtime.shared_store if state.info.conversation_id else None
        self.saved_moves, self._queued = 0, QueuedRecords(self.save)
        self._saving, self._clock = asyncio.Lock(), time.monotonic()

        for toolbox in (self.toolbox, *(a.toolbox() for a in self.runtime.agents.values())):
            self.secrets.watch(toolbox.with_secrets)
        self.secrets.recall(self.history.whole())

    @property
    def awaits_advice(self) -> bool:
        """Until `before_run` has passed a question, it must not reach a model by any way."""
        state = self.state
        return self.agent.advisors.judge_questions and state.context is None and not state.steps

    def enclosing(self) -> Iterator["Run"]:
        """This run, and those in progress that wait for it."""
        run: Run | None = self
        while run and not run.is_over:
            yield run
            run = run.caller

    def calls_so_far(self) -> Iterator[EndedCall]:
        """Its own, and those of the runs that its calls have started."""
        yield from self.state.calls_so_far()
        for child in chain(*self.children.values()):
            yield from child.calls_so_far()

    def shares_with(self, job: Job) -> bool:
        """Whether a run that this one asks for counts as part of it, for writes and secrets.

        A write for someone else is another write, whatever its arguments.
        """
        return job.runtime is self.runtime and job.info.owner == self.state.info.owner

    async def unread_messages(self) -> Sequence[Message]:
        """Those of its conversation that a summary made it needless to read."""
        known, key = self.history.conversation, self.state.info.conversation_id
        if self._unread is None and key and any(message.summary for message in known):
            self._unread = (await self.runtime.memory.messages(key))[: -len(known)]
        return self._unread or ()

    def charge(self, usage: Usage) -> None:
        for run in (*self.lineage, self):
            run.state.usage += usage

    async def ask_model(self, request: ChatRequest, on_delta: OnDelta | None) -> ChatResponse:
        token = current_run.set(None)  # the client may wrap an injected one, which also charges
        try:
            response = await self.model.chosen.client.call(request, on_delta)
        finally:
            current_run.reset(token)
        self.charge(response.usage)
        return response

    def check_budgets(self) -> None:
        for run in (*self.lineage, self):
            check_budget(run.state, run.settings)

    async def execute(self, call: ToolCall) -> ToolResult:
        context = ToolContext(call.id, self.state.info, self.toolbox.tools, self)
        token = current_run.set(self)  # a call that starts early does so inside a model turn
        try:
            result = await self.runtime.executor.execute(call, context)
        finally:
            current_run.reset(token)
        if not (result.pending or self.ledger.has_ended(call)):  # another executor answered it
            self.ended(call, result)
        return result

    def runs_freely(self, call: ToolCall) -> bool:
        tool = self.toolbox.tools.get(call.name)
        return tool is not None and tool.runs_freely and not call.error

    def as_written(self, call: ToolCall) -> ToolCall:
        """For an event about a call that has not been validated."""
        return mask(call, self.toolbox.tools, self.redactor)

    async def save(self) -> None:
        async with self._saving:
            now = time.monotonic()
            self.state.elapsed += now - self._clock
            self._clock = now
            if self.state.info.notes:
                _check_notes(self.state.info.notes)
            store, moves = self.shared_store, self.ledger.moves
            save = store.save_with_conversation if store else self.runtime.runs.save
            try:
                await save(self.state)
                self.saved_moves = moves
            finally:
                if self._queued:
                    await self._queued.wait()

    # What the executor asks of its host.

    def clear(self, call: ToolCall, tool: ManagedTool) -> Clearance:
        return self.ledger.clear(call, tool)

    def widened(self, redactor: Redactor) -> Redactor:
        return redactor.including(self.keys) if self.keys else redactor

    def masked(self, shown: ToolCall) -> ToolCall:
        return mask_copies(shown, self.secrets.used) if self.secrets else shown

    def without_secrets(self, text: str) -> str:
        return self.secrets.used.text(text)

    async def emit(self, event: Event) -> None:
        if not self.is_observed:
            return
        if self.secrets:
            event = self.secrets.masked(event, self.toolbox.tools)
        event.run = self.state.info
        await self.runtime.listeners.notify(event, self._queued)
        if self.job.sink:
            await self.job.sink(event)
        # A parent's stream shows its sub-agents' calls, but only its own text and result.
        elif self.lineage and isinstance(event, ToolEvent) and (sink := self.lineage[0].job.sink):
            await sink(event)

    async def paused(self, shown: ToolCall, terms: Clearance | None) -> None:
        if terms:
            preview = terms.preview and self.secrets.used.text(terms.preview)
            masked = self.masked(shown)
            warnings = (terms.warning, _COPY_IS_MASKED if masked != shown else None)
            terms = replace(
                terms, preview=preview, warning=" ".join(filter(None, warnings)) or None
            )
            self.ledger.pause(masked, terms)
        self.unannounced.append((self, ToolPaused(shown, terms.warning if terms else None)))

    async def starting(self, call: ToolCall, decision: Decision | None) -> None:
        self.ledger.start(call, decision)
        if self.toolbox.tools[call.name].writes:
            for run in (*self.lineage, *self.enclosing()):
                run.state.wrote = True
        await self.save()
        self._queued.check_start(call.id)

    def ended(self, call: ToolCall, result: ToolResult) -> None:
        if result.outcome == "unknown":
            self.abandoned_calls += (call.id,)
        for child in self.children.pop(call.id, ()):
            if child.state.status in UNFINISHED and not child.lineage:
                self.state.relatives += (child.state.info.run_id,)
            self.ledger.note_sub_agent(call.id, child.calls_so_far())
            if result.outcome == "unknown" and child.task and not child.is_over:
                child.task.cancel()  # as in a thread that has timed out: it must not write on
        self.ledger.end(call, result)

    def reveal(self, tool_names: Collection[str]) -> None:
        self.requests.reveal(tool_names)

    @contextmanager
    def waiting_for_approval(self) -> Iterator[None]:
        """The time that a person takes to decide is a pause, for this run and those above it."""
        deadlines = [(run, run.deadline.when()) for run in (*self.lineage, self)]
        began = time.monotonic()
        for run, _ in deadlines:
            if not run.deadline.expired():
                run.deadline.reschedule(None)
        try:
            yield
        finally:
            waited = time.monotonic() - began
            for run, when in deadlines:
                run._clock += waited
                if when is not None and not run.deadline.expired():
                    run.deadline.reschedule(when + waited)


def live_run() -> Run | None:
    """The run that this code is part of. A task that outlasts its tool call is part of none."""
    run, call = current_run.get(), current_call.get(None)
    if run is None or run.is_over:
        return None
    call_is_over = call and call.host is run and run.ledger[call.call_id].status != "started"
    return None if call_is_over else run


def asking_call(job: Job) -> tuple[Run, str] | None:
    """The run and the id of the call that asks for this job, if the job counts as part of them."""
    caller, call = live_run(), current_call.get(None)
    if caller and call and call.host is caller and caller.shares_with(job):
        return caller, call.call_id
    return None


def _check_notes(notes: dict[str, Any]) -> None:
    try:
        json_object(notes, "A run's notes")
    except TypeError as error:
        notes.clear()  # so that the run can be saved as failed
        raise InputError(str(error)) from None
