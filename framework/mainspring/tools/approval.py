"""Deciding a call on the spot."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any, Protocol

from mainspring.context.beans.registry import by_declaration
from mainspring.messages.parts import ToolCall
from mainspring.messages.runs import Decision
from mainspring.tools.call_context import ToolContext


@dataclass(frozen=True, slots=True)
class ApprovalRequest:
    """A call that an `Approver` is asked to decide."""

    call: ToolCall  # with the validated values as JSON, and its secrets masked
    arguments: dict[str, Any]  # validated: the values that the tool will get
    context: ToolContext
    preview: str | None = None  # from the tool's `preview`, such as a diff
    warning: str | None = None  # why a person must decide, whatever the tool's rule says


@by_declaration  # many classes have an `approve`, and none may approve by accident
class Approver(Protocol):
    """A call whose earlier outcome is unknown goes only to one that sets `asks_a_person`."""

    def approve(
        self, request: ApprovalRequest
    ) -> bool | Decision | Awaitable[bool | Decision | None] | None:
        """Decide now, or return None to pause the run. A sync approver runs in a thread."""
