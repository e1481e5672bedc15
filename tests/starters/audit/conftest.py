import pytest

from mainspring_starters import AuditStarter, SqlStarter
from tests.support.postgres import shared_postgres


@pytest.fixture(params=["file", "sqlite", "postgres"])
def Audited(request):
    """A base class that audits to each kind of log."""
    if request.param == "file":
        return AuditStarter

    class OnSql(AuditStarter, SqlStarter):
        if request.param == "postgres":
            defaults = {"sql": {"url": shared_postgres().new_database()}}

    return OnSql
