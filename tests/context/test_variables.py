"""Settings from variables and `.env` mean what they say."""

from pathlib import Path

import pytest
from pydantic import BaseModel, SecretStr

from mainspring import ConfigurationError, Starter, settings


class Access(BaseModel):
    host: str = "local"
    read_only: bool = False


@settings("depot")
class Depot(BaseModel):
    replica: Access = Access(read_only=True)
    limits: dict[str, int] = {"rows": 1, "files": 2}
    pageSize: int = 10
    serviceAccount: SecretStr | None = None
    note: str = ""


def depot(**options):
    with Starter(**options) as app:
        return app.get(Depot)


def test_a_variable_changes_one_field_of_a_nested_default(monkeypatch):
    assert depot(config={"depot": {"limits": {"rows": 5}}}).limits == {"rows": 5}
    monkeypatch.setenv("MAINSPRING_DEPOT__REPLICA__HOST", "far")
    monkeypatch.setenv("MAINSPRING_DEPOT__LIMITS__ROWS", "5")
    assert depot().replica == Access(host="far", read_only=True)
    assert depot().limits == {"rows": 5, "files": 2}


def test_a_variable_finds_a_field_in_any_case_and_json_stays_text_for_a_text_field(monkeypatch):
    account = '{ "private_part": "xyzzy-plugh" }'
    monkeypatch.setenv("MAINSPRING_DEPOT__PAGESIZE", "25")
    monkeypatch.setenv("MAINSPRING_DEPOT__SERVICEACCOUNT", account)
    monkeypatch.setenv("MAINSPRING_DEPOT__NOTE", "[1, 2]")
    with Starter() as app:
        found = app.get(Depot)
        assert "xyzzy" not in str([*app.config.describe()])
    assert (found.pageSize, found.note) == (25, "[1, 2]")
    assert found.serviceAccount.get_secret_value() == account


@pytest.mark.parametrize(
    ("lines", "note"),
    [
        ("MAINSPRING_DEPOT__NOTE='pa${ss}word'", "pa${ss}word"),
        ("K='pa${ss}word'\nMAINSPRING_DEPOT__NOTE=${K}", "pa${ss}word"),
        ('K=a\nK=b\nother line\nexport MAINSPRING_DEPOT__NOTE="${K}c"', "bc"),
    ],
)
def test_single_quotes_keep_a_value_as_it_is(lines, note):
    Path(".env").write_text(lines)
    assert depot().note == note


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ("MAINSPRING_DEPOT__NOTE=a\nMAINSPRING_DEPOT__NOTE=b", "given twice"),
        ("MAINSPRING_DEPOT__PAGESIZE: 3", "NAME=value"),
        ("\nMAINSPRING_DEPOT__PAGESIZE:3", "NAME=value"),
        ("MAINSPRING_DEPOT__NOTE='open", "NAME=value"),
    ],
)
def test_a_line_of_ours_is_never_dropped(lines, problem):
    Path(".env").write_text(lines)
    with pytest.raises(ConfigurationError, match=problem):
        depot()


def test_a_file_of_too_many_values_is_refused():
    Path("application.yml").write_text(f"depot: [{'1,' * 999_000}]")
    with pytest.raises(ConfigurationError, match="more than 500,000 values"):
        depot()
