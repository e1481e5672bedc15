"""`AuditStarter`. Each class here replaces the log of the one before, if its condition holds."""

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


class _DefaultTrail(AgentStarter):
    @bean
    def audit_log(self, settings: AuditSettings, config: Config) -> AuditLog:
        return _file_log(settings, config)


class _DatabaseTrail(_DefaultTrail):
    """Types are quoted and imports are late, so that SQLAlchemy is needed only with a database."""

    @bean(if_bean="sql_database")
    def audit_schema(self) -> "sql.Schema":
        from mainspring_starters.audit.tables import SCHEMA

        return SCHEMA

    @bean(if_bean="sql_database")
    def audit_log(self, database: "sql.Database", settings: AuditSettings) -> AuditLog:  # type: ignore[override]
        # `settings` is taken so that a mistyped key is refused, and does not move the trail here.
        from mainspring_starters.audit.sql import SqlAuditLog

        return SqlAuditLog(database)


class AuditStarter(_DatabaseTrail):
    """Records every attempted call. A call whose start cannot be recorded does not run.

    The trail is `audit.path`; or else `SqlStarter`'s database; or else `audit.jsonl`.
    """

    listeners = [AuditListener]
    scratch = {"audit.path": "{folder}/audit.jsonl"}

    @bean(when="audit.path")
    def audit_log(self, settings: AuditSettings, config: Config) -> AuditLog:  # type: ignore[override]
        return _file_log(settings, config)

    @bean(if_bean="web_service")
    def audit_routes(self, log: AuditLog) -> Routes:
        from mainspring_starters.audit.routes import AuditRoutes  # needs FastAPI

        return AuditRoutes(log)


def _file_log(settings: AuditSettings, config: Config) -> AuditLog:
    return FileAuditLog(config.directory / (settings.path or Path("audit.jsonl")).expanduser())
