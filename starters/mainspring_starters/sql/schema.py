"""The tables, and how a database comes to have them.

To change a table or the JSON in it, change it here and add the step to `upgrades.py`.
"""

import json
from collections.abc import Sequence

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    inspect,
    select,
)

from mainspring import ConfigurationError
from mainspring_starters.sql.codec import storable
from mainspring_starters.sql.upgrades import UPGRADES, Upgrade


class AnyText(TypeDecorator[str]):
    """Text with JSON's escapes, since PostgreSQL refuses NUL. Ordinary names are stored as is."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else storable(str(value))[1:-1]

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return json.loads(f'"{value}"') if value and "\\" in value else value


Serial = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only INTEGER keys

metadata = MetaData()

versions = Table("mainspring_schema", metadata, Column("version", Integer, nullable=False))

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
    Column("body", Text, nullable=False),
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
    Column("state", Text, nullable=False),  # all but its messages and its epoch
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

# TemporalStarter's requests to advance a run, and their events. Rows last minutes past their job.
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

# Only ever appended to: neither deletion nor retention touches it.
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


def migrate(
    connection: Connection, upgrades: Sequence[Upgrade] = UPGRADES, *, create: bool = True
) -> None:
    """Bring the database up to date. The caller keeps other processes from doing so meanwhile."""
    latest = len(upgrades) + 1
    if not inspect(connection).has_table(versions.name):
        if not create:
            raise ConfigurationError("sql.url: the database has none of Mainspring's tables.")
        metadata.create_all(connection, checkfirst=False)
        connection.execute(versions.insert().values(version=latest))
        return
    found = connection.execute(select(versions.c.version)).scalar_one()
    if found > latest:
        raise ConfigurationError(
            f"The database has schema version {found}, from a newer release of Mainspring. "
            f"This release knows version {latest}, and has left it untouched. Upgrade Mainspring."
        )
    for version, upgrade in enumerate(upgrades[found - 1 :], found + 1):
        upgrade(connection)
        connection.execute(versions.update().values(version=version))
