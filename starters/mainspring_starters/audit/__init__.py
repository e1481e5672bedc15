"""The audit trail: one record for every attempted tool call."""

from mainspring_starters.audit.log import AuditFilter, AuditLog
from mainspring_starters.audit.record import AuditRecord

__all__ = ["AuditFilter", "AuditLog", "AuditRecord"]
