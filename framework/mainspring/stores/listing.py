"""Lists of runs and conversations: the newest first, a page at a time, and without messages."""

import base64
import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from mainspring.messages.errors import InputError
from mainspring.messages.runs import Principal, RunInfo, RunStatus, start_of_keys
from mainspring.stores.run_state import CallEntry, RunState


class Place(NamedTuple):
    """Where an item stands in its list. A page holds the items whose places are lower."""

    time: float
    id: str

    def as_cursor(self) -> str:
        return base64.urlsafe_b64encode(json.dumps(self).encode()).decode().rstrip("=")

    @classmethod
    def of_cursor(cls, cursor: str) -> Self:
        try:
            time, key = json.loads(base64.urlsafe_b64decode(f"{cursor}=="))
            return cls(float(time), str(key))
        except (ValueError, TypeError, OverflowError, RecursionError):
            raise InputError("The cursor is not one that this list gave.") from None


@dataclass(frozen=True, slots=True)
class RunOverview:
    """A run as a list shows it."""

    info: RunInfo  # without variables or notes, and with no claim but the tenant
    status: RunStatus
    created_at: float
    waiting: tuple[CallEntry, ...]  # the calls that need a decision, while it is paused

    @property
    def place(self) -> Place:
        return Place(self.created_at, self.info.run_id)

    @property
    def cursor(self) -> str:
        """Asks for the runs that come after this one."""
        return self.place.as_cursor()

    @classmethod
    def of(cls, state: RunState) -> Self:
        waiting = tuple(state.waiting) if state.status == "paused" else ()
        return cls(replace(in_brief(state.info), notes={}), state.status, state.created_at, waiting)


def in_brief(info: RunInfo) -> RunInfo:
    """Less what the caller gave, which can be long."""
    if not (info.variables or (info.principal and info.principal.claims)):
        return info
    who = info.principal
    claims = {} if who is None or who.tenant is None else {"tenant": who.tenant}
    return replace(info, principal=who and Principal(who.id, who.roles, claims), variables={})


@dataclass(frozen=True, slots=True, kw_only=True)
class RunFilter:
    """A run must match all that is given. Runs that another run started never do."""

    statuses: Collection[RunStatus] | None = None
    conversation_id: str | None = None
    of: Principal | None = None
    tenant: str | None = None
    before: Place | None = None

    @property
    def start_of_owner(self) -> str | None:
        return None if self.tenant is None else start_of_keys(self.tenant)

    def matches(self, state: RunState) -> bool:
        info = state.info
        return (
            info.parent_run_id is None
            and self.conversation_id in (None, info.conversation_id)
            and (self.statuses is None or state.status in self.statuses)
            and (self.of is None or info.owner == self.of.key)
            and self.tenant in (None, info.tenant)
            and (self.before is None or (state.created_at, info.run_id) < self.before)
        )
