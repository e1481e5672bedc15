"""Reading JSON Schemas."""

from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


def alternatives(schema: Any, root: Schema, seen: tuple[str, ...] = ()) -> Iterator[Schema]:
    """The plain schemas that `schema` stands for, through references and unions."""
    if not isinstance(schema, dict):
        return
    if (reference := schema.get("$ref")) and reference not in seen:
        yield from alternatives(_follow(reference, root), root, (*seen, reference))
    members = [*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())]
    for member in members:
        yield from alternatives(member, root, seen)
    if "type" in schema or not (members or reference):
        yield schema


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
    found: list[Schema] = []
    for schema in schemas:
        if isinstance(key, str):
            child = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
        else:
            prefix = schema.get("prefixItems", ())
            child = prefix[key] if key < len(prefix) else schema.get("items")
        found.extend(alternatives(child, root))
    return found


def inline_references(root: Schema) -> Schema:
    """`root` without `$ref`. Where it recurs, the inner value is left open."""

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
        return {**inline(_follow(reference, root), (*seen, reference)), **rest}

    hidden = ("$ref", "$defs")
    inlined: Schema = inline(root, ())
    return inlined


def _follow(reference: str, root: Schema) -> Any:
    node: Any = root
    for part in reference.split("/")[1:]:
        node = node.get(part, {}) if isinstance(node, dict) else {}
    return node
