"""The steps from each version of our own tables to the next. Each names its own tables and
fields, so that it stays true whatever later versions do."""

from collections.abc import Sequence

from sqlalchemy import Connection

from mainspring_starters.sql.schema import Upgrade
from mainspring_starters.sql.upgrades.delegated import copy_sub_agents_calls
from mainspring_starters.sql.upgrades.ledger import keep_calls_in_a_ledger
from mainspring_starters.sql.upgrades.parts import keep_messages_as_parts

_TABLES_OF_VERSION_2 = (
    "ALTER TABLE mainspring_runs ADD COLUMN call_log_length INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX ix_mainspring_messages_order ON mainspring_messages (conversation_id, id)",
    "CREATE TABLE mainspring_run_inputs (run_id TEXT NOT NULL PRIMARY KEY, body TEXT NOT NULL)",
    "CREATE TABLE mainspring_run_calls (run_id TEXT NOT NULL, position INTEGER NOT NULL,"
    " body TEXT NOT NULL, PRIMARY KEY (run_id, position))",
    "CREATE TABLE mainspring_starter_schemas (name TEXT NOT NULL PRIMARY KEY,"
    " version INTEGER NOT NULL, links TEXT NOT NULL)",
    # Version 1 made these starters' tables too. From here on they are theirs.
    "INSERT INTO mainspring_starter_schemas VALUES ('AuditStarter', 1, '[]'),"
    """ ('TemporalStarter', 1, '[["run","mainspring_jobs","run_id"]]')""",
)


def _to_version_2(connection: Connection) -> None:
    for statement in _TABLES_OF_VERSION_2:
        connection.exec_driver_sql(statement)
    keep_calls_in_a_ledger(connection)
    copy_sub_agents_calls(connection)
    keep_messages_as_parts(connection)


UPGRADES: Sequence[Upgrade] = (_to_version_2,)
