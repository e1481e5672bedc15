"""Which file a relative SQLite path means."""

from contextlib import chdir
from pathlib import Path

import pytest

from mainspring import ChatMemory, ConfigurationError
from tests.support.refunds import Refunds
from tests.support.released import restore


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def conversations(home, **config):
    with Refunds(config_dir=home, config=config) as app:
        return {each.id for each in app.wait_for(app.get(ChatMemory).conversations())}


@pytest.mark.parametrize("sql", [{}, {"url": "sqlite:///data/app.db"}])
def test_one_config_dir_has_one_database(home, sql):
    with Refunds(config_dir=home, config={"sql": sql}) as app:
        app.ask("a", conversation_id="c")
    with chdir(home):
        assert conversations(".", sql=sql) == {"c"}


def test_a_file_that_the_release_made_in_the_working_directory_stays_in_use(home, caplog):
    restore("database.sql", "mainspring.db")
    assert "paused" in conversations(home) & conversations(home)
    assert "database_outside_config_dir" in caplog.text and not list(home.iterdir())
    Path("mainspring.db").rename(home / "mainspring.db")
    assert "paused" in conversations(home)


def test_two_candidates_are_refused_until_one_is_named(home):
    for folder in (Path(), home):
        restore("database.sql", folder / "mainspring.db")
    with pytest.raises(ConfigurationError, match=r"could be .*home.* or .* absolute path"):
        conversations(home)
    assert "paused" in conversations(home, sql={"url": f"sqlite:///{home}/mainspring.db"})


def test_another_applications_file_in_the_working_directory_is_not_taken(home):
    with Refunds() as other:
        other.ask("a", conversation_id="theirs")
        assert conversations(home) == conversations(home) == set()


@pytest.mark.parametrize("content", ["", "Dear diary, " * 100], ids=["empty", "text"])
def test_nor_is_a_file_that_only_has_the_name(home, content):
    Path("mainspring.db").write_text(content)
    assert (conversations(home), Path("mainspring.db").read_text()) == (set(), content)
