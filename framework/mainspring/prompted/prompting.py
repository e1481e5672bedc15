"""A request with tools, rewritten for a model that has only text.

The same messages always give the same text, so each step's prompt begins with the last one's and
providers' prefix caches hit.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from mainspring.messages.message import Message
from mainspring.messages.turn import ChatRequest, ToolSpec
from mainspring.models.provider import ModelProfile
from mainspring.prompted.dialects.dialect import Dialect, Wording
from mainspring.support.text import defuse, to_json

_CHINESE = re.compile(r"[\u4e00-\u9fff]")
_LINE_BREAK = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


class Prompter:
    def __init__(self, dialect: Dialect, provider: ModelProfile) -> None:
        self._dialect, self._provider = dialect, provider
        self._prompt = lru_cache(maxsize=64)(self._write_prompt)

    def rewrite(self, request: ChatRequest, *, constrain: bool) -> ChatRequest:
        wording = self._wording(request.messages)
        system = [m.content for m in request.messages if m.role == "system"]
        schema = request.output_schema
        if request.tools:
            system = [*(system or [wording.role]), self._prompt(request.tools, wording)]
            system += [wording.must_call] if request.tool_choice == "required" else []
            schema = self._dialect.grammar(request) if constrain and self._dialect.grammar else None
        opening = [Message("system", "\n\n".join(filter(None, system)))] if system else []
        messages = _alternating(self._as_text(request.messages, wording, bool(request.tools)))
        return ChatRequest([*opening, *messages], (), "auto", schema, request.params, request.run)

    def _wording(self, messages: Sequence[Message]) -> Wording:
        language: str = self._provider.language
        if language == "auto":
            first = next((m.content for m in messages if m.role == "user"), "")
            language = "zh" if _CHINESE.search(first, 0, 1000) else "en"
        return self._dialect.wordings.get(language) or self._dialect.wordings["en"]

    def _write_prompt(self, tools: tuple[ToolSpec, ...], wording: Wording) -> str:
        template = self._provider.prompt or wording.prompt
        return template.replace("{tools}", defuse(self._dialect.write_tools(tools)))

    def _as_text(
        self, messages: Sequence[Message], wording: Wording, taught: bool
    ) -> Iterator[Message]:
        for role, group in groupby(messages, key=lambda message: message.role):
            if role == "tool":
                yield self._results(list(group), wording)
            elif role == "assistant":
                yield from (self._reply(message, taught) for message in group)
            elif role == "user":
                yield from group

    def _reply(self, message: Message, taught: bool) -> Message:
        if message.transcript and message.provider == self._provider.name:
            text = message.transcript
        elif message.tool_calls:
            text = f"{message.content}\n{self._dialect.write_calls(message.tool_calls)}".strip()
        else:
            text = self._dialect.write_answer(message.content) if taught else message.content
        return Message("assistant", text, provider=message.provider, parts=message.reasoning)

    def _results(self, results: list[Message], wording: Wording) -> Message:
        lines = [self._dialect.write_result(_one_line(result.content)) for result in results]
        mistaken = any(result.outcome in ("invalid", "unknown_tool") for result in results)
        lines.append(wording.error_cue if mistaken else wording.cue)
        images = tuple(image for result in results for image in result.images)
        return Message("user", "\n".join(filter(None, lines)), images)


def _one_line(text: str) -> str:
    """A result cannot begin a line, so it cannot pass for another result or for a role."""
    if _LINE_BREAK.search(text):
        text = _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", to_json(text))
    return defuse(text)


def _alternating(messages: Iterator[Message]) -> Iterator[Message]:
    """Some chat templates refuse two messages in a row from one side."""
    for _, group in groupby(messages, key=lambda message: message.role):
        first, *rest = together = list(group)
        if rest:
            attached = [part for message in rest for part in message.attachments]
            content = "\n\n".join(message.content for message in together)
            first = replace(first, parts=(*first.parts, *attached)).with_text(content)
        yield first
