"""Pieces of the JSON Schemas that hold a reply to a dialect, where decoding can be constrained."""

from collections.abc import Sequence
from typing import Any

from mainspring.messages.turn import ChatRequest, Schema, ToolSpec
from mainspring.support.schema import inline_references

FINAL_ANSWER = "Final Answer"
MAX_CALLS = 16  # in one reply: a small model can repeat a call until it runs out of tokens

ACTION_KEYS = ("action", "action_input")


def one_call(tools: Sequence[ToolSpec], keys: tuple[str, str]) -> Schema:
    return {"anyOf": [_named(tool.name, _closed(tool.parameters), keys) for tool in tools]}


def list_of(call: Schema) -> Schema:
    return {"type": "array", "items": call, "minItems": 1, "maxItems": MAX_CALLS}


def or_answer(request: ChatRequest, *calls: Schema) -> Schema:
    if request.tool_choice == "required":
        return {"anyOf": list(calls)}
    answer = inline_references(request.output_schema or {"type": "string"})
    return {"anyOf": [*calls, _named(FINAL_ANSWER, answer, ACTION_KEYS)]}


def _named(name: str, value: Schema, keys: tuple[str, str]) -> Schema:
    return {
        "type": "object",
        "properties": dict(zip(keys, ({"const": name}, value), strict=True)),
        "required": list(keys),
        "additionalProperties": False,
    }


def _closed(parameters: Schema) -> Schema:
    """An object that lists its properties gets no others, or a model could invent some."""

    def close(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        inner = {key: [*map(close, node[key])] for key in ("anyOf", "oneOf") if key in node}
        closed = {**node, **inner}
        if "items" in node:
            closed["items"] = close(node["items"])
        if properties := node.get("properties"):
            closed["properties"] = {name: close(value) for name, value in properties.items()}
            if properties.keys() >= set(node.get("required", ())):
                closed.setdefault("additionalProperties", False)
        return closed

    schema: Schema = close(inline_references(parameters))
    return schema
