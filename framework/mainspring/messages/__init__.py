"""The vocabulary that every other part shares: messages, runs, events and errors."""

from mainspring.messages.errors import suggest
from mainspring.messages.events import Delta
from mainspring.messages.message import (
    FailureReason,
    Outcome,
    Role,
    Summary,
    calls_in,
    since_last_cut,
)
from mainspring.messages.parts import Part, new_id
from mainspring.messages.runs import NO_RUN, RunStatus
from mainspring.messages.turn import Schema

__all__ = [
    "NO_RUN",
    "Delta",
    "FailureReason",
    "Outcome",
    "Part",
    "Role",
    "RunStatus",
    "Schema",
    "Summary",
    "calls_in",
    "new_id",
    "since_last_cut",
    "suggest",
]
