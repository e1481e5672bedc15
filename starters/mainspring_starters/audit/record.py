"""What is known of one call, and its stored form."""

import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from mainspring import StoreError
from mainspring.messages import FailureReason, Outcome
from mainspring.stores import Place
from mainspring.support import to_json

VERSION = 1

AuditOutcome = Outcome | Literal["paused"]


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditRecord:
    """A call that has begun is "unknown" until a later record of it says otherwise."""

    version: Literal[1] = 1
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    call_id: str
    tool: str
    outcome: AuditOutcome
    reason: FailureReason | None = None  # also of an unknown outcome, such as "timeout"
    duration: float | None = None  # seconds; None until the call has ended
    principal: str | None = None
    roles: tuple[str, ...] = ()
    agent: str = ""
    run_id: str = ""
    parent_run_id: str | None = None
    conversation_id: str | None = None
    approved: bool | None = None  # None if nobody was asked
    decided_by: str | None = None
    decision_reason: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    raw: str | None = None  # the text of a call that could not be read
    error: str | None = None  # as the model saw it
    tenant: str | None = None  # the principal's, and stored only if it has one

    @property
    def in_flight(self) -> bool:
        """It began and has not ended: it is running, or its process died."""
        return self.outcome == "unknown" and self.duration is None

    @property
    def place(self) -> Place:
        """Names this entry. `place.as_cursor()` asks for the records that come after it."""
        return Place(self.time.timestamp(), self.call_id)

    def without_values(self) -> "AuditRecord":
        """Less all that the model or the tool wrote."""
        return replace(self, arguments={}, raw=None, error=None)

    def to_json(self) -> str:
        """One line, with no character that could break it or act on a terminal."""
        line = to_json(self)
        if self.tenant is None:
            line = line.removesuffix(',"tenant":null}') + "}"
        return line if line.isprintable() else json.dumps(json.loads(line), separators=(",", ":"))

    @staticmethod
    def from_json(line: str | bytes) -> "AuditRecord | None":
        """None for what is not a record, such as a line that a crash cut short."""
        try:
            return _adapter().validate_json(line)
        except ValidationError as invalid:
            for problem in invalid.errors():
                if problem["loc"] == ("version",):
                    raise StoreError(
                        f"An audit record has version {problem['input']!r}, and this release "
                        f"reads version {VERSION}. Upgrade Mainspring."
                    ) from None
            return None


@cache
def _adapter() -> TypeAdapter[AuditRecord]:
    return TypeAdapter(AuditRecord)
