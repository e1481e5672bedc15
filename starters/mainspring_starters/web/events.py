"""A run's events on the wire. Only the fields named here leave the process."""

from contextlib import aclosing
from typing import Any

from mainspring import (
    Event,
    Message,
    ReasoningDelta,
    RunFinished,
    RunStarted,
    TextDelta,
    TextReset,
    ToolAnnounced,
    ToolEvent,
    ToolFailed,
    ToolPaused,
    ToolStarted,
    ToolSucceeded,
    TurnFinished,
    TurnStarted,
)
from mainspring.agent import EventStream, Masker
from mainspring.support import CONTEXT_CHARS
from mainspring_starters.web.service import Service
from mainspring_starters.web.views import CallView, run_view
from mainspring_starters.web.working import EventWriter

# Each event's name, and the attributes that are sent as they are.
_WIRE: dict[type[Event], tuple[str, tuple[str, ...]]] = {
    RunStarted: ("run_started", ("run_id", "resumed")),
    TurnStarted: ("turn_started", ("step",)),
    ReasoningDelta: ("reasoning_delta", ()),
    TextDelta: ("text_delta", ()),
    TextReset: ("text_reset", ()),
    ToolAnnounced: ("tool_announced", ("run_id",)),
    ToolPaused: ("tool_paused", ("run_id", "warning")),
    ToolStarted: ("tool_started", ("run_id",)),
    ToolSucceeded: ("tool_succeeded", ("run_id", "result", "duration")),
    ToolFailed: ("tool_failed", ("run_id", "reason", "message", "duration", "outcome_unknown")),
    RunFinished: ("run_finished", ()),
}
EVENT_NAMES = [*(name for name, _ in _WIRE.values()), "error"]


async def relay(stream: EventStream, writer: EventWriter, service: Service) -> None:
    encoder = _Encoder(writer, service, await service.runs.masker())
    async with aclosing(stream):
        async for event in stream:
            await encoder.send(event)


class _Encoder:
    def __init__(self, writer: EventWriter, service: Service, masker: Masker) -> None:
        self._writer, self._service, self._masker = writer, service, masker
        self._said: list[Message] = []
        self._conversation: str | None = None
        # The end of a delta waits for the next one if a secret could begin there.
        self._held: dict[type[Event], str] = {ReasoningDelta: "", TextDelta: ""}
        self._sent = self._held.copy()  # its end, which can show that a credential comes next

    async def send(self, event: Event) -> None:
        if isinstance(event, TextDelta | ReasoningDelta):
            return await self._send_text(type(event), event.text)
        await self._learn_secrets(event)
        if isinstance(event, TurnFinished | TextReset):
            await self._flush()
        if type(event) in _WIRE:
            await self._write(type(event), await self._fields(event))
        return None

    async def _learn_secrets(self, event: Event) -> None:
        """The model may repeat a secret that it passed earlier. No worker's event has history."""
        runs = self._service.runs
        if isinstance(event, TurnFinished):
            self._said.append(event.response.message)
            self._masker.learn(self._said[-1:])
        elif isinstance(event, RunStarted) and event.resumed:
            self._said += (await runs.get(event.run_id)).messages
        if isinstance(event, RunStarted) or self._ends_a_sub_agent(event):
            self._conversation = self._conversation or event.run.conversation_id
            self._masker = await runs.masker(self._said, self._conversation)

    def _ends_a_sub_agent(self, event: Event) -> bool:
        return (
            isinstance(event, ToolSucceeded | ToolFailed)
            and event.call.name in self._service.agents
        )

    async def _send_text(self, kind: type[Event], text: str) -> None:
        redactor = self._masker.redactor
        text = redactor.text(self._held[kind] + text, after=self._sent[kind])
        cut = len(text) - redactor.undecided(text)
        self._held[kind] = text[cut:]
        if cut:
            self._sent[kind] = (self._sent[kind] + text[:cut])[-CONTEXT_CHARS:]
            await self._write(kind, {"text": text[:cut]})

    async def _flush(self) -> None:
        for kind, text in self._held.items():
            if text:
                self._held[kind] = ""
                await self._write(kind, {"text": text})

    async def _fields(self, event: Event) -> dict[str, Any]:
        fields = {name: getattr(event, name) for name in _WIRE[type(event)][1]}
        for name in fields.keys() & {"result", "message"}:
            fields[name] = self._masker.text(fields[name])
        if isinstance(event, ToolEvent):
            fields["call"] = CallView.of(event.call)
        elif isinstance(event, RunFinished):
            fields["result"] = await run_view(event.run, event.result, self._service)
        return fields

    async def _write(self, kind: type[Event], fields: dict[str, Any]) -> None:
        name = _WIRE[kind][0]
        await self._writer.event({"type": name, **fields}, name)
