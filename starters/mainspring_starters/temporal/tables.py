"""Requests to advance a run, and their events. Rows last minutes past their job."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, MetaData, Table, Text

from mainspring_starters.sql import AnyText, Schema

metadata = MetaData()

jobs = Table(
    "mainspring_jobs",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("run_id", AnyText, nullable=False, index=True),
    Column("request", Text),  # until it has an outcome
    Column("outcome", Text),
    Column("attempt", Integer, nullable=False, default=0),  # only the latest may write
    Column("pulse", Integer, nullable=False, default=0),  # rises while a worker has it
    Column("cancelled", Boolean, nullable=False, default=False),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
)

job_events = Table(
    "mainspring_job_events",
    metadata,
    Column("job_id", ForeignKey(jobs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("pulse", Integer, primary_key=True, autoincrement=False),
    Column("events", Text, nullable=False),  # JSON Lines
)

SCHEMA = Schema("TemporalStarter", metadata, deleted_with_run=[jobs.c.run_id])
