"""What `ask` and `chat` share.

The application runs on a thread of its own. The main thread, which is the one that gets Ctrl-C,
reads the keyboard and waits for the turn.
"""

import asyncio
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

import click

from mainspring import (
    ApprovalRequest,
    Approver,
    Decision,
    Principal,
    Redactor,
    RunFinished,
    RunResult,
    bean,
)
from mainspring.support import cancel_and_wait
from mainspring_starters import AgentStarter
from mainspring_starters.cli.application import Launcher
from mainspring_starters.cli.approval import ask_person
from mainspring_starters.cli.transcript import Transcript, describe


@dataclass
class Parties:
    """Who talks to whom, and in which conversation."""

    agent: str
    principal: Principal | None
    conversation_id: str | None


def party_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and passes the command their values as `parties`."""

    @click.option("--agent", "-a", default="default", help="The agent to talk to.")
    @click.option("--conversation", "-c", metavar="ID", help="Begin or continue this conversation.")
    @click.option("--principal", "-u", metavar="ID", help="The user on whose behalf it acts.")
    @click.option("--role", "-r", "roles", multiple=True, help="A role of that user. Repeatable.")
    @functools.wraps(command)
    def gather(
        *arguments: Any,
        agent: str,
        conversation: str | None,
        principal: str | None,
        roles: tuple[str, ...],
        **options: Any,
    ) -> Any:
        if roles and principal is None:
            raise click.UsageError("--role needs --principal.")
        user = None if principal is None else Principal(principal, roles)
        return command(*arguments, parties=Parties(agent, user, conversation), **options)

    return gather


class _Inbox:
    """What the main thread waits for: requests for approval, and then None as the turn ends."""

    def __init__(self) -> None:
        self.queue: SimpleQueue[tuple[ApprovalRequest, Future[Decision]] | None] = SimpleQueue()


class _TerminalApprover(Approver):
    asks_a_person = True

    def __init__(self, inbox: _Inbox) -> None:
        self._inbox = inbox

    async def approve(self, request: ApprovalRequest) -> Decision:
        await asyncio.sleep(0)  # the events before this call are shown first
        answer: Future[Decision] = Future()
        self._inbox.queue.put((request, answer))
        return await asyncio.wrap_future(answer)


class _Attended(AgentStarter):
    @bean
    def terminal_approver(self, own: Approver | None, inbox: _Inbox) -> Approver:
        return own or _TerminalApprover(inbox)


class Dialogue:
    def __init__(self, app: AgentStarter, parties: Parties, inbox: _Inbox) -> None:
        self.parties = parties
        self.redactor = app.get(Redactor)
        self.durable = app.runs.durable
        self._app, self._inbox = app, inbox
        self._agent = app.agents[parties.agent]
        self._turns: list[asyncio.Task[RunResult]] = []

    def say(self, question: str, key: str | None = None) -> RunResult:
        """Ctrl-C is raised from here once the run has been cancelled and saved."""
        transcript = Transcript(self.redactor)
        try:
            self._app.wait_for(self._begin(question, key, transcript))
            while waiting := self._inbox.queue.get():
                request, answer = waiting
                if answer.set_running_or_notify_cancel():
                    answer.set_result(ask_person(request))
            return self._turns[0].result()
        finally:
            self._app.wait_for(self._end())
            transcript.close()

    def pause_notice(self, result: RunResult) -> str:
        calls = ", ".join(map(describe, result.pending))
        if self.durable:
            remedy = f"Run `mainspring runs approve {result.run_id}` or `deny` on this application."
        else:
            remedy = "It ends with this process: SqlStarter would keep it for `mainspring runs`."
        return f"The run waits for approval of {calls}. {remedy}"

    async def _begin(self, question: str, key: str | None, transcript: Transcript) -> None:
        # A queue for each turn, so that nothing left by a cancelled one reaches the next.
        self._inbox.queue = SimpleQueue()
        queue = self._inbox.queue
        self._turns = [asyncio.create_task(self._follow(question, key, transcript))]
        self._turns[0].add_done_callback(lambda _: queue.put(None))

    async def _end(self) -> None:
        await cancel_and_wait(self._turns)

    async def _follow(self, question: str, key: str | None, transcript: Transcript) -> RunResult:
        who = self.parties
        events = self._agent.stream(
            question,
            conversation_id=who.conversation_id,
            principal=who.principal,
            idempotency_key=key,
        )
        async with aclosing(events):
            async for event in events:
                transcript.show(event)
        assert isinstance(event, RunFinished)
        return event.result


@contextmanager
def open_dialogue(launcher: Launcher, parties: Parties, *, attended: bool) -> Iterator[Dialogue]:
    """If `attended`, the terminal is the approver of an application that has none."""
    inbox = _Inbox()
    launcher = launcher.adding(_Attended) if attended else launcher
    with launcher.create(beans={_Inbox: inbox} if attended else {}) as app:
        yield Dialogue(app, parties, inbox)
