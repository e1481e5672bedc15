"""The audit trail over HTTP and in the console."""

from dataclasses import asdict, dataclass

from pydantic import AwareDatetime

from mainspring.support import to_json
from mainspring_starters.audit.log import AuditFilter, AuditLog
from mainspring_starters.audit.record import AuditOutcome, AuditRecord
from mainspring_starters.web import (
    Caller,
    Cell,
    Cursor,
    Limit,
    Name,
    Routes,
    Table,
    console_page,
    route,
)

PAGE_RECORDS = 200

_BADGES = {
    "success": Cell("Succeeded", style="good"),
    "paused": Cell("Needs approval", style="warn"),
    "unknown": Cell("Outcome unknown", style="warn"),
    "cancelled": Cell("Cancelled", style="idle"),
    "denied": Cell("Denied", style="bad"),
    "raised": Cell("Failed", style="bad"),
    "timeout": Cell("Timed out", style="bad"),
    "invalid": Cell("Invalid", style="bad"),
    "unknown_tool": Cell("No such tool", style="bad"),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class ListedRecord(AuditRecord):
    cursor: str


class AuditRoutes(Routes):
    def __init__(self, log: AuditLog) -> None:
        self._log = log

    @route("GET /audit", role="auditor", operation_id="list_audit")
    async def list_audit(
        self,
        caller: Caller,
        tool: Name = None,
        outcome: AuditOutcome | None = None,
        principal: Name = None,
        agent: Name = None,
        run_id: Name = None,
        conversation: Name = None,
        since: AwareDatetime | None = None,
        before: AwareDatetime | None = None,
        limit: Limit = 100,
        cursor: Cursor = None,
    ) -> list[ListedRecord]:
        """The tool calls of the caller's tenant or, without one, everyone's. The newest first."""
        where = AuditFilter(
            tool=tool,
            outcome=outcome,
            principal=principal,
            tenant=caller.tenant,
            agent=agent,
            run_id=run_id,
            conversation_id=conversation,
            since=since,
            before=before,
        )
        found = await self._log.query(where, limit=limit, cursor=cursor)
        return [ListedRecord(**asdict(each), cursor=each.place.as_cursor()) for each in found]

    @console_page("audit", "Audit trail", role="auditor")
    async def page(self, caller: Caller, tool: Name = None, principal: Name = None) -> Table:
        """Every attempted tool call. The newest 200 are shown."""
        records = await self.list_audit(caller, tool=tool, principal=principal, limit=PAGE_RECORDS)
        columns = ["Time", "Principal", "Call", "Outcome", "Decision", "Took"]
        return Table(columns, [_row(record) for record in records], empty="No calls match.")


def _row(record: AuditRecord) -> list[object]:
    # Values keep their quotes, so that "5" and 5 can be told apart.
    arguments = ", ".join(f"{name}: {to_json(value)}" for name, value in record.arguments.items())
    badge = _BADGES.get(record.outcome, Cell(record.outcome, style="idle"))
    return [
        record.time,
        record.principal,
        Cell(record.tool, record.raw or arguments, "code"),
        Cell(badge.text, record.error, badge.style),
        None if record.approved is None else _decision(record),
        _took(record.duration) if record.duration else None,
    ]


def _decision(record: AuditRecord) -> Cell:
    verdict = "Approved" if record.approved else "Denied"
    by = f" by {record.decided_by}" if record.decided_by else ""
    return Cell(verdict + by, record.decision_reason)


def _took(seconds: float) -> str:
    return f"{max(1, round(seconds * 1000))} ms" if seconds < 1 else f"{seconds:.1f} s"
