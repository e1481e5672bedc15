"""What requests to both of OpenAI's APIs have in common."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from mainspring.messages.errors import InputError
from mainspring.messages.message import Message
from mainspring.messages.parts import File, Part, Text
from mainspring.messages.turn import ChatRequest, Schema, ToolSpec
from mainspring.models.params import reserved_param
from mainspring.models.provider import ModelProfile, RequestDefaults
from mainspring.support.schema import TAGGED_CALLS, inline_references, rewritten
from mainspring.support.text import defuse, to_json

_MAX_GRAMMAR_ITEMS = 64
_UNUSABLE = re.compile(r"[^A-Za-z0-9_-]")
_IMAGES_FROM_TOOLS = "The tools returned these images."


def parameters_for(request: ChatRequest, provider: RequestDefaults) -> dict[str, Any]:
    """Only what the user set, since servers reject what they do not know, and nulls."""
    forced = provider.forced_tool_params if request.tool_choice == "required" else {}
    given = {**forced, **provider.params, **request.params}
    return {provider.renamed_params.get(k, k): v for k, v in given.items() if v is not None}


def with_params(body: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
    """A field that both set is joined if it can be, and is never overwritten."""
    joined = params | body
    for name in params.keys() & body.keys():
        ours, theirs = body[name], params[name]
        if name == "tools" and isinstance(theirs, list):  # such as a provider's own search
            joined[name] = [*ours, *theirs]
        elif name in ("stream_options", "text") and isinstance(theirs, dict):
            joined[name] = ours | theirs
        elif (name, ours) == ("tool_choice", "auto"):
            joined[name] = theirs
        elif ours != theirs:
            problem = reserved_param([name]) or f"this request sets '{name}' itself."
            raise InputError(f"params: {problem}")
    return joined


def function_of(tool: ToolSpec, provider: ModelProfile) -> dict[str, Any]:
    schema = tool.parameters
    if provider.inline_references:
        schema = rewritten(inline_references(schema), dict)  # with no `true` for a property
    return {"name": tool.name, "description": tool.description, "parameters": schema}


def grammar_for(request: ChatRequest, provider: ModelProfile) -> Schema | None:
    """None beside tools, where a grammar for the answer would leave no way to call one."""
    schema = request.output_schema
    if not (schema and provider.constrained_decoding) or request.tools:
        return None
    return None if TAGGED_CALLS in schema else rewritten(schema, _compilable)


def _compilable(schema: Schema) -> Schema:
    """Patterns and long bounds crash llama.cpp's grammar engine. Validation still applies them."""
    return {
        key: value
        for key, value in schema.items()
        if key not in ("pattern", "patternProperties", "minLength", "maxLength")
        and not (key in ("minItems", "maxItems") and value > _MAX_GRAMMAR_ITEMS)
    }


class CallIds:
    """A provider gets its own ids back, unless they are missing or it has used them before."""

    def __init__(self, provider: ModelProfile) -> None:
        self._provider = provider.name
        self._used: set[str] = set()
        self._by_ours: dict[str | None, str] = {}

    def assign(self, message: Message) -> list[str]:
        ids = []
        for call in message.tool_calls:
            theirs = call.provider_id if message.provider == self._provider else None
            chosen = theirs if theirs and theirs not in self._used else call.id
            self._used.add(chosen)
            self._by_ours[call.id] = chosen
            ids.append(chosen)
        return ids

    def of_result(self, message: Message) -> str | None:
        return self._by_ours.get(message.tool_call_id, message.tool_call_id)


def sendable(messages: Sequence[Message], provider: ModelProfile) -> Iterator[Message]:
    """Tools' images move to a user message after the results: a tool message is text alone."""
    system = ""
    images: list[Any] = []
    for message in messages:
        if images and message.role != "tool":
            yield Message("user", _IMAGES_FROM_TOOLS, tuple(images))
            images = []
        if message.role == "tool":
            images.extend(message.attachments)
        elif message.role == "system" and not provider.system_role:
            system += message.content + "\n\n"
            continue
        elif system and message.role == "user":
            message, system = message.with_text(system + message.content), ""
        yield with_files_as_text(message) if message.attachments else message
    if images:
        yield Message("user", _IMAGES_FROM_TOOLS, tuple(images))


def with_files_as_text(message: Message) -> Message:
    """Every model reads text, and few take a text file as a file."""

    def readable(part: Part) -> Part:
        if isinstance(part, File) and (text := part.as_text()) is not None:
            return Text(defuse(f"\n\nThe attached file {to_json(part.name)}:\n{text}"))
        return part

    return replace(message, parts=tuple(map(readable, message.parts)))


@lru_cache(maxsize=1024)
def sendable_name(name: str) -> str:
    """A call that never had a usable name is still part of history."""
    return _UNUSABLE.sub("_", name)[:64] or "_"
