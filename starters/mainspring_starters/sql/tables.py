"""The tables of conversations and runs.

To change a table or the JSON in it, change it here and add the step to `upgrades/`.
"""

from sqlalchemy import Column, Double, Index, Integer, MetaData, Table, Text

from mainspring_starters.sql.columns import AnyText, Serial

metadata = MetaData()

versions = Table("mainspring_schema", metadata, Column("version", Integer, nullable=False))

starter_schemas = Table(
    "mainspring_starter_schemas",
    metadata,
    Column("name", AnyText, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("links", Text, nullable=False),  # see `links.py`
)

conversations = Table(
    "mainspring_conversations",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("owner", AnyText),
    Column("title", AnyText, nullable=False),
    Column("updated_at", Double, nullable=False, index=True),
    Index("ix_mainspring_conversations_owner", "owner", "updated_at"),
)

messages = Table(
    "mainspring_messages",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("conversation_id", AnyText, nullable=False),
    Column("run_id", AnyText, nullable=False),
    Column("position", Integer, nullable=False),  # in its run
    Column("body", Text, nullable=False),  # empty while `run_messages` has it
    Index("ix_mainspring_messages_order", "conversation_id", "id"),
    Index("ix_mainspring_messages_run", "conversation_id", "run_id", "position", unique=True),
)

runs = Table(
    "mainspring_runs",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("parent_id", AnyText, index=True),
    Column("conversation_id", AnyText),
    Column("owner", AnyText),
    Column("status", Text, nullable=False),
    Column("epoch", Integer, nullable=False),
    Column("length", Integer, nullable=False),  # how many messages it has
    Column("created_at", Double, nullable=False, index=True),
    Column("updated_at", Double, nullable=False),
    Column("state", Text, nullable=False),  # all that has no other column or table
    Column("call_log_length", Integer, nullable=False),  # 0 while `state` has the calls
    Index("ix_mainspring_runs_conversation", "conversation_id", "status"),
    Index("ix_mainspring_runs_owner", "owner", "created_at"),
    Index("ix_mainspring_runs_status", "status", "created_at"),
)

run_messages = Table(
    "mainspring_run_messages",
    metadata,
    Column("run_id", AnyText, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("body", Text, nullable=False),
)

# A run's request, variables and claims, if it has any. An update would copy them in `runs`.
run_inputs = Table(
    "mainspring_run_inputs",
    metadata,
    Column("run_id", AnyText, primary_key=True),
    Column("body", Text, nullable=False),
)

run_calls = Table(
    "mainspring_run_calls",
    metadata,
    Column("run_id", AnyText, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("body", Text, nullable=False),  # see `call_log.py`
)
