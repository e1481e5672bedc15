"""From a call's events to its entries."""

from collections.abc import Awaitable
from dataclasses import replace
from typing import Any

from mainspring import (
    Decision,
    Event,
    Redactor,
    ToolCallListener,
    ToolEvent,
    ToolFailed,
    ToolPaused,
    ToolRemasked,
    ToolStarted,
    ToolSucceeded,
)
from mainspring.support import MASK, to_json, well_formed
from mainspring_starters.audit.log import AuditFilter, AuditLog
from mainspring_starters.audit.record import AuditOutcome, AuditRecord


class AuditListener(ToolCallListener):
    required = True

    def __init__(self, log: AuditLog, redactor: Redactor) -> None:
        self._log, self._redactor = log, redactor
        self._running: set[str] = set()  # the calls that began here and have not ended or paused
        log.prepare()

    # No hook is async: each hands on what the log gives, and every streamed word passes by.

    def on_tool_start(self, event: ToolStarted) -> Awaitable[None]:
        return self._queue(event, "unknown", event.decision)

    def on_tool_success(self, event: ToolSucceeded) -> Awaitable[None]:
        return self._queue(event, "success", event.decision, duration=event.duration)

    def on_tool_error(self, event: ToolFailed) -> Awaitable[None]:
        if event.outcome_unknown and event.call.id not in self._running:
            return self._failed_elsewhere(event)
        return self._failed(event)

    def on_event(self, event: Event) -> Awaitable[None] | None:
        if isinstance(event, ToolPaused):
            return self._queue(event, "paused", None)
        return self._mask_again(event) if isinstance(event, ToolRemasked) else None

    def _failed(self, event: ToolFailed) -> Awaitable[None]:
        outcome: AuditOutcome = "unknown" if event.outcome_unknown else event.reason
        ending = {"reason": event.reason, "duration": event.duration, "error": event.message}
        return self._queue(event, outcome, event.decision, **ending)

    async def _failed_elsewhere(self, event: ToolFailed) -> None:
        """A dead process began the call, and may have recorded more than this one knows."""
        record = await self._record_of(event)
        if record is None or record.outcome == "paused":
            await self._failed(event)

    async def _mask_again(self, event: ToolRemasked) -> None:
        if record := await self._record_of(event):
            written = event.call.arguments
            masked = {k: v for k, v in written.items() if MASK in to_json([k, v])}
            kept = written if any(MASK in key for key in written) else record.arguments
            error = record.error and event.message
            amended = replace(record, arguments=kept | masked, error=error)
            if amended != record:
                await self._log.append(amended)
                await self._log.withdraw_values(amended)

    async def _record_of(self, event: ToolEvent) -> AuditRecord | None:
        found = await self._log.query(AuditFilter(call_id=event.call.id), limit=1)
        return found[0] if found else None

    def _queue(
        self, event: ToolEvent, outcome: AuditOutcome, decision: Decision | None, **ending: Any
    ) -> Awaitable[None]:
        call, run = event.call, event.run
        if isinstance(event, ToolStarted):
            self._running.add(call.id)
        else:
            self._running.discard(call.id)
        entry = AuditRecord(
            call_id=call.id,
            tool=well_formed(call.name),
            outcome=outcome,
            principal=self._clean(run.principal.id if run.principal else None),
            roles=run.principal.roles if run.principal else (),
            tenant=self._clean(run.tenant),
            agent=run.agent,
            run_id=run.run_id,
            parent_run_id=run.parent_run_id,
            conversation_id=self._clean(run.conversation_id),
            approved=decision.approved if decision else None,
            decided_by=self._clean(decision.by.id if decision and decision.by else None),
            decision_reason=self._clean(decision.reason if decision else None),
            arguments=call.arguments,
            raw=self._clean(call.raw),
            **ending,
        )
        return self._log.queue(entry)

    def _clean(self, text: object) -> str | None:
        return None if text is None else self._redactor.text(well_formed(str(text)))
