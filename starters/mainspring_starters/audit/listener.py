"""From a call's events to its entries."""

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

    async def on_tool_start(self, event: ToolStarted) -> None:
        await self._append(event, "unknown", event.decision)

    async def on_tool_success(self, event: ToolSucceeded) -> None:
        await self._append(event, "success", event.decision, duration=event.duration)

    async def on_tool_error(self, event: ToolFailed) -> None:
        if event.outcome_unknown and event.call.id not in self._running:
            record = await self._record_of(event)
            if record and record.outcome != "paused":
                return  # a dead process began it, and may have recorded more than this one knows
        outcome: AuditOutcome = "unknown" if event.outcome_unknown else event.reason
        ending = {"reason": event.reason, "duration": event.duration, "error": event.message}
        await self._append(event, outcome, event.decision, **ending)

    def on_event(self, event: Event) -> Any:
        # Not async, since every streamed word passes through here.
        if isinstance(event, ToolPaused):
            return self._append(event, "paused", None)
        return self._mask_again(event) if isinstance(event, ToolRemasked) else None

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

    async def _append(
        self, event: ToolEvent, outcome: AuditOutcome, decision: Decision | None, **ending: Any
    ) -> None:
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
        await self._log.append(entry)

    def _clean(self, text: object) -> str | None:
        return None if text is None else self._redactor.text(well_formed(str(text)))
