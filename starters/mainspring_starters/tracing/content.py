"""Prompts and replies in the conventions' form, for those who ask for them. Secrets are masked."""

from collections.abc import Iterator, Sequence
from typing import Any

from mainspring import ChatRequest, ChatResponse, Message, Redactor
from mainspring.messages import calls_in
from mainspring.support import MASK, has_secret_fields, secrets_in, to_json, well_formed

MAX_MESSAGES = 50
MAX_TEXT_CHARS = 10_000


def shortened(text: str) -> str:
    return text if len(text) <= MAX_TEXT_CHARS else f"{text[:MAX_TEXT_CHARS]}..."


class Transcript:
    """One turn. History holds calls as the model wrote them, so they are masked here."""

    def __init__(self, request: ChatRequest, response: ChatResponse | None, redactor: Redactor):
        self._request, self._response = request, response
        self._schemas = {spec.name: spec.parameters for spec in request.tools}
        secretive = {name for name, schema in self._schemas.items() if has_secret_fields(schema)}
        calls = calls_in([*request.messages, *([response.message] if response else [])])
        self._redactor = redactor.including(
            secret
            for call in calls
            if call.name in secretive
            for secret in secrets_in(call.arguments, self._schemas[call.name])
        )

    def attributes(self) -> dict[str, str]:
        inputs = [self._message(message) for message in _latest(self._request.messages)]
        attributes = {"gen_ai.input.messages": to_json(inputs)}
        if response := self._response:
            output = self._message(response.message) | {"finish_reason": finish_reason(response)}
            attributes["gen_ai.output.messages"] = to_json([output])
        return attributes

    def _message(self, message: Message) -> dict[str, Any]:
        return {"role": message.role, "parts": list(self._parts(message))}

    def _parts(self, message: Message) -> Iterator[dict[str, Any]]:
        text = shortened(self._redactor.text(well_formed(message.content)))
        if message.role == "tool":
            yield {"type": "tool_call_response", "id": message.tool_call_id, "response": text}
        elif text:
            yield {"type": "text", "content": text}
        for call in message.tool_calls:
            # Without its schema, nobody can say which of a call's arguments are secret.
            schema = self._schemas.get(call.name)
            arguments = MASK if schema is None else self._redactor.data(call.arguments, schema)
            if len(encoded := to_json(arguments)) > MAX_TEXT_CHARS:
                arguments = shortened(encoded)
            name = shortened(self._redactor.text(call.name))
            yield {"type": "tool_call", "id": call.id, "name": name, "arguments": arguments}


def finish_reason(response: ChatResponse) -> str:
    calls = response.message.tool_calls and response.finish_reason == "stop"
    return "tool_call" if calls else response.finish_reason


def _latest(messages: Sequence[Message]) -> list[Message]:
    earlier = messages[:-MAX_MESSAGES]
    return [*(m for m in earlier[:1] if m.role == "system"), *messages[-MAX_MESSAGES:]]
