"""Refusing a schema that would stall the event loop. Some come from servers and clients."""

from collections.abc import Iterator
from typing import Any

from mainspring.messages.turn import Schema

MAX_BRANCHES = 10_000
MAX_POINTER_CHARS = 200  # or one long key would be copied for every node under it

_UNIONS = ("anyOf", "oneOf", "allOf", "not", "if", "then", "else")


def check_branches(root: Schema) -> None:
    """Forty unions, each of which refers twice to the next, are 2^40 ways to check one value."""
    nodes = dict(_nodes(root, "#"))
    waiting = [branch for node in nodes.values() for branch in _branches(node, nodes)]
    for _ in range(MAX_BRANCHES):
        if not waiting:
            return
        waiting.extend(_branches(waiting.pop(), nodes))
    raise ValueError(f"it expands to more than {MAX_BRANCHES:,} branches.")


def _nodes(node: Any, pointer: str) -> Iterator[tuple[str, Schema]]:
    if isinstance(node, dict):
        yield pointer, node
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _nodes(child, f"{pointer}/{key}"[-MAX_POINTER_CHARS:])


def _branches(node: Schema, nodes: dict[str, Schema]) -> list[Schema]:
    found = [nodes.get(str(node["$ref"])[-MAX_POINTER_CHARS:])] if "$ref" in node else []
    for members in (node[keyword] for keyword in _UNIONS if keyword in node):
        found.extend(members if isinstance(members, list) else [members])
    return [branch for branch in found if isinstance(branch, dict)]
