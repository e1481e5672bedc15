"""`AuditStarter`, and where its trail goes."""

from dataclasses import dataclass
from pathlib import Path

from mainspring import Config, bean, settings
from mainspring.context import Settings
from mainspring_starters import AgentStarter, sql
from mainspring_starters.audit.file import FileAuditLog
from mainspring_starters.audit.listener import AuditListener
from mainspring_starters.audit.log import AuditLog
from mainspring_starters.web import Routes


@settings("audit")
class AuditSettings(Settings):
    path: Path | None = None


@dataclass(frozen=True, slots=True)
class _TableTrail:
    """A bean only if there is a database."""

    log: AuditLog


class AuditStarter(AgentStarter):
    """Records every attempted call. A call whose start cannot be recorded does not run.

    The trail is `audit.path`; or else `SqlStarter`'s database; or else `audit.jsonl`.
    """

    listeners = [AuditListener]
    scratch = {"audit.path": "{folder}/audit.jsonl"}

    @bean
    def audit_log(
        self, settings: AuditSettings, config: Config, table: _TableTrail | None
    ) -> AuditLog:
        if table and settings.path is None:
            return table.log
        return FileAuditLog(config.directory / (settings.path or Path("audit.jsonl")).expanduser())

    # Types are quoted and imports are late, so that SQLAlchemy is needed only with a database.

    @bean(if_bean="sql_database")
    def audit_schema(self) -> "sql.Schema":
        from mainspring_starters.audit.tables import SCHEMA

        return SCHEMA

    @bean(if_bean="sql_database")
    def audit_table_trail(self, database: "sql.Database") -> _TableTrail:
        from mainspring_starters.audit.sql import SqlAuditLog

        return _TableTrail(SqlAuditLog(database))

    @bean(if_bean="web_service")
    def audit_routes(self, log: AuditLog) -> Routes:
        from mainspring_starters.audit.routes import AuditRoutes  # needs FastAPI

        return AuditRoutes(log)
