"""`AuditStarter`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from mainspring import bean, settings
from mainspring.context import Definition, Settings, bind
from mainspring_starters.agent.starter import AgentStarter
from mainspring_starters.audit.file import FileAuditLog
from mainspring_starters.audit.listener import AuditListener
from mainspring_starters.audit.log import AuditLog
from mainspring_starters.sql import has_database
from mainspring_starters.web import Routes


@settings("audit")
class AuditSettings(Settings):
    path: Path | None = None


class AuditStarter(AgentStarter):
    """Records every attempted call. A call whose start cannot be recorded does not run.

    The trail is `audit.path`; or else `SqlStarter`'s database; or else `audit.jsonl`.
    """

    listeners = [AuditListener]
    sections = ["audit"]
    scratch = {"audit.path": "{folder}/audit.jsonl"}

    def definitions(self) -> Iterable[Definition]:
        log = replace(self._log(), name="audit_log", type=AuditLog, owner=AuditStarter)
        return [*super().definitions(), log]

    @bean(if_bean="web_service")
    def audit_routes(self, log: AuditLog) -> Routes:
        from mainspring_starters.audit.routes import AuditRoutes  # needs FastAPI

        return AuditRoutes(log)

    def _log(self) -> Definition:
        path = bind(self.config, "audit", AuditSettings).path
        if path is None and has_database(type(self)):
            from mainspring_starters.audit.sql import SqlAuditLog

            return Definition.of_class(SqlAuditLog)
        file = self.config.directory / (path or Path("audit.jsonl")).expanduser()
        return Definition.of_value(AuditLog, FileAuditLog(file))
