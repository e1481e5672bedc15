"""The audit trail's table."""

from sqlalchemy import Column, Double, MetaData, Table, Text

from mainspring_starters.sql import AnyText, Schema, Serial

metadata = MetaData()

# Neither deletion nor retention touches it.
audit = Table(
    "mainspring_audit",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("time", Double, nullable=False, index=True),
    Column("call_id", AnyText, index=True),
    Column("run_id", AnyText, index=True),
    Column("conversation_id", AnyText, index=True),
    Column("principal", AnyText, index=True),
    Column("agent", AnyText),
    Column("tool", AnyText),
    Column("outcome", AnyText),
    Column("record", Text, nullable=False),  # JSON
    sqlite_autoincrement=True,
)

SCHEMA = Schema("AuditStarter", metadata)
