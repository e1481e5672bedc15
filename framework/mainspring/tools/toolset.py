"""A named group of tools."""

from collections.abc import Iterable, Sequence
from typing import Any


class Toolset:
    """Tools under one name, such as an MCP server's.

    An agent that names a toolset bean follows it: assign a new list to `tools`, and later runs
    have those. None means not known yet. In a list of tools, it stands for those that it has now.
    """

    def __init__(self, name: str, tools: Iterable[Any] | None = None) -> None:
        self.name = name
        self.tools: Sequence[Any] | None = None if tools is None else list(tools)
