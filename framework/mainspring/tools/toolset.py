"""A named group of tools."""

from collections.abc import Sequence
from typing import Any, Protocol


class ToolSource(Protocol):
    """Tools that come and go, such as an MCP server's. An agent gets those that it lists."""

    @property
    def source_name(self) -> str:
        """Listing this name takes all of the source's tools."""

    @property
    def current_tools(self) -> Sequence[Any] | None:
        """The same object until the tools change; None if they are not known yet."""
