"""Conversations and runs that outlast the process."""

from contextlib import AbstractAsyncContextManager

from mainspring import ChatMemory, Config, RunStore, bean
from mainspring_starters import AgentStarter
from mainspring_starters.sql.database import Database
from mainspring_starters.sql.memory import SqlMemory
from mainspring_starters.sql.retention import Retention
from mainspring_starters.sql.run_store import SqlRunStore
from mainspring_starters.sql.schema import Schema
from mainspring_starters.sql.settings import SqlSettings
from mainspring_starters.sql.windows import Windows


class SqlStores(AgentStarter):
    """What a starter that needs the database extends. Python would refuse a subclass of
    `SqlStarter` after it among an application's bases."""

    scratch = {"sql.url": "sqlite:///{folder}/mainspring.db"}
    existing_data = {"sql.create": False}

    @bean
    def sql_database(
        self, settings: SqlSettings, config: Config, schemas: list[Schema]
    ) -> Database:
        return Database(settings, config.directory, schemas)

    @bean
    def sql_memory(self, database: Database, windows: Windows) -> ChatMemory:
        return SqlMemory(database, windows)

    @bean
    def sql_run_store(self, database: Database, windows: Windows) -> RunStore:
        return SqlRunStore(database, windows)

    @bean(when="sql.retention_days")
    def sql_retention(
        self, database: Database, settings: SqlSettings
    ) -> AbstractAsyncContextManager[Retention]:
        assert settings.retention_days
        return Retention(database, days=settings.retention_days).in_background()


class SqlStarter(SqlStores):
    """Memory and runs in `mainspring.db`, or in the database that `sql.url` names."""
