"""What an application talks to."""

from collections.abc import Iterable
from typing import Any, TypeVar, Unpack, overload

from mainspring.agent.advisors import Advisors
from mainspring.agent.run.options import (
    Decisions,
    ResumeOptions,
    RunOptions,
    first_job,
    listed_tools,
)
from mainspring.agent.run.runtime import AgentParts, ClientChooser
from mainspring.agent.run.service import Runs
from mainspring.agent.run.streaming import EventStream
from mainspring.agent.settings import AgentSettings
from mainspring.agent.templates import SystemPrompt
from mainspring.messages.runs import RunResult
from mainspring.models.chat_client import ChatClient
from mainspring.tools.catalog import ToolSelection
from mainspring.tools.toolbox import Toolbox

T = TypeVar("T")


class Agent:
    """Answers questions with a model and tools. One serves any number of concurrent runs.

    An application injects one, or takes it from `app.agent`. It can also be built by hand.
    """

    def __init__(
        self,
        client: ChatClient,
        *,
        name: str = "default",
        tools: Iterable[Any] | ToolSelection = (),
        advisors: Iterable[Any] = (),
        settings: AgentSettings | None = None,
        runs: Runs | None = None,
        choose_client: ClientChooser | None = None,
    ) -> None:
        settings = settings or AgentSettings()
        if not isinstance(tools, ToolSelection):
            tools = ToolSelection(
                Toolbox(max_tools=settings.max_tools).including(listed_tools(tools))
            )
        system = SystemPrompt(settings.system, settings.system_template)
        self.parts = AgentParts(
            name, settings, client, choose_client, tools, Advisors(advisors), system
        )
        self.runs = runs or Runs()
        self.runs.runtime.agents[name] = self.parts

    @property
    def name(self) -> str:
        return self.parts.name

    @property
    def settings(self) -> AgentSettings:
        return self.parts.settings

    @property
    def client(self) -> ChatClient:
        return self.parts.client

    def toolbox(self) -> Toolbox:
        """The tools that it has now."""
        return self.parts.toolbox()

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
        job = first_job(self.runs.runtime, self.parts, question, output, options)
        return await self.runs.dispatch(job)

    def stream(
        self, question: str, *, output: object = None, **options: Unpack[RunOptions]
    ) -> EventStream:
        """`run`, with its events as they happen."""
        job = first_job(self.runs.runtime, self.parts, question, output, options)
        return EventStream(lambda sink: self.runs.dispatch(job, sink))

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
        return await self.runs.resume(run_id, decisions, output=output, **options)

    def stream_resume(
        self,
        run_id: str,
        decisions: Decisions | None = None,
        *,
        output: object = None,
        **options: Unpack[ResumeOptions],
    ) -> EventStream:
        """`resume`, with its events as they happen."""
        return self.runs.stream_resume(run_id, decisions, output=output, **options)

    async def cancel(self, run_id: str) -> None:
        """End a paused or crashed run. One that is running here ends with its task or stream."""
        await self.runs.cancel(run_id)

    async def delete_conversation(self, conversation_id: str) -> None:
        """Delete its messages and its runs, after the run in progress, if any."""
        await self.runs.delete_conversation(conversation_id)
