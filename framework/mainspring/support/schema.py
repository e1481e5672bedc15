"""Reading JSON Schemas."""

import itertools
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from mainspring.messages.turn import Schema

# A keyword of ours, for what JSON Schema cannot say: the reply is `calls` between `open` and
# `close`, or else an `answer`. A null `calls` allows none, and a null `answer` is plain text.
# Only the in-process model understands it.
TAGGED_CALLS = "x-tagged-calls"

MAX_INLINED = 1000
MAX_INLINED_DEPTH = 32

_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


def alternatives(schema: Any, root: Schema) -> list[Schema]:
    """The plain schemas that `schema` stands for, through references and unions."""
    found, seen, waiting = [], set(), [schema]
    while waiting:
        node = waiting.pop()
        if not isinstance(node, dict) or id(node) in seen:
            continue
        seen.add(id(node))
        members = [*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())]
        if isinstance(reference := node.get("$ref"), str):
            members.append(_follow(reference, root))
        if "type" in node or not members:
            found.append(node)
        waiting.extend(reversed(members))
    return found


def types_of(schemas: list[Schema]) -> set[str]:
    """The JSON types that any of these allows; empty if they do not say."""
    types: set[str] = set()
    for schema in schemas:
        if declared := schema.get("type"):
            types.update([declared] if isinstance(declared, str) else declared)
        elif values := schema.get("enum") or ([schema["const"]] if "const" in schema else ()):
            types.update(_JSON_TYPES[type(value)] for value in values)
        else:
            return set()
    return types


def children(schemas: list[Schema], key: str | int, root: Schema) -> list[Schema]:
    """The alternatives for one property or item of a value that `schemas` describe."""
    found = []
    for schema in schemas:
        if isinstance(key, str):
            child = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
        else:
            prefix = schema.get("prefixItems", ())
            child = prefix[key] if key < len(prefix) else schema.get("items")
        found.append(child)
    return alternatives({"anyOf": found}, root) if found else []


def with_defaults(value: Any, root: Schema) -> Any:
    """`value`, and each default that the schema gives for a missing property, unless it is null."""

    def fill(value: Any, schemas: list[Schema]) -> Any:
        if isinstance(value, list):
            return [fill(item, children(schemas, i, root)) for i, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        filled = {key: fill(item, children(schemas, key, root)) for key, item in value.items()}
        shapes = [schema["properties"] for schema in schemas if "properties" in schema]
        for name, field in shapes[0].items() if len(shapes) == 1 else ():
            if isinstance(field, dict) and field.get("default") is not None:
                filled.setdefault(name, field["default"])
        return filled

    return fill(value, alternatives(root, root))


def inline_references(root: Schema) -> Schema:
    """`root` without `$ref`. Where it recurs, or multiplies past a limit, a value is left open."""
    followed = itertools.count()

    def inline(node: Any, seen: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [inline(item, seen) for item in node]
        if not isinstance(node, dict):
            return node
        rest = {key: inline(value, seen) for key, value in node.items() if key not in hidden}
        reference = node.get("$ref")
        if not isinstance(reference, str):
            return rest
        if reference in seen:
            return {"type": "object", **rest}
        if next(followed) >= MAX_INLINED or len(seen) >= MAX_INLINED_DEPTH:
            return rest
        return {**inline(_follow(reference, root), (*seen, reference)), **rest}

    hidden = ("$ref", "$defs")
    inlined: Schema = inline(root, ())
    return inlined


def rewritten(schema: Any, change: Callable[[Schema], Schema]) -> Schema:
    """`change` applied to a schema and to each one inside it. `true` becomes `{}`."""
    result = change(schema if isinstance(schema, dict) else {})
    for key, value in result.items():
        if key in ("properties", "$defs", "definitions"):
            result[key] = {name: rewritten(child, change) for name, child in value.items()}
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
            result[key] = [rewritten(child, change) for child in value]
        elif key in ("items", "additionalProperties", "propertyNames") and isinstance(value, dict):
            result[key] = rewritten(value, change)
    return result


def _follow(reference: str, root: Schema) -> Any:
    """A JSON pointer. `referencing` would do, but this runs for each nested argument."""
    node: Any = root
    for part in unquote(reference).split("/")[1:]:
        members = {str(i): item for i, item in enumerate(node)} if isinstance(node, list) else node
        key = part.replace("~1", "/").replace("~0", "~")
        node = members.get(key, {}) if isinstance(members, dict) else {}
    return node
