"""`AuditStarter`."""

from pathlib import Path

from mainspring import Config, bean, settings
from mainspring.core.provider import Settings
from mainspring_starters.agent.starter import AgentStarter
from mainspring_starters.audit.file import FileAuditLog
from mainspring_starters.audit.listener import AuditListener
from mainspring_starters.audit.log import AuditLog


@settings("audit")
class AuditSettings(Settings):
    path: Path | None = None


class AuditStarter(AgentStarter):
    """Records every attempted call. A call whose start cannot be recorded does not run."""

    listeners = [AuditListener]
    sections = ["audit"]

    @bean
    def audit_log(self, audit: AuditSettings, config: Config) -> AuditLog:
        log = FileAuditLog(config.directory / (audit.path or Path("audit.jsonl")).expanduser())
        log.prepare()
        return log
