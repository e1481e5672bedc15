"""Credentials, and the application's own data under whatever name."""

import gzip
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from mainspring.testing import call
from mainspring_starters import AuditStarter, CodingStarter, SqlStarter

CREDENTIALS = """
.git-credentials id_rsa keys/ID_ED25519 .npmrc web/.npmrc .netrc .pypirc .pgpass .aws/credentials
.ssh/config .gnupg/private-keys-v1.d/a .kube/config .docker/config.json home/.config/gh/hosts.yml
.config/gcloud/credentials.db .cargo/credentials.toml tls/server.key server.pem release.jks a.p12
terraform.tfstate
"""
SOURCES = """
id_rsa.py id_rsa.pub credentials.py keystore.py keys.py ssh/client.py aws/config.py config.json
.docker/Dockerfile .cargo/config.toml hosts.yml audit.py audit.jsonl.md mainspring.db.py
"""
KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nprivate\n-----END OPENSSH PRIVATE KEY-----\n"
IS_UNLOCKED = (
    "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
)


class Coder(CodingStarter, SqlStarter, AuditStarter):
    pass


@pytest.fixture
def start(isolated, start_app, scripted_model):
    def start(**coding):
        stores = {"audit": {"path": "audit.jsonl"}, "sql": {"url": "sqlite:///mainspring.db"}}
        config = {"coding": {"approval": "none", **coding}, **stores}
        app = start_app(Coder, config=config)

        def use(name, **arguments):
            scripted_model.then(call(name, **arguments), "Done.")
            return app.ask("Go, in private.").messages[-2].content

        return use

    return start


@pytest.fixture
def use(start):
    return start()


def put(path, text="private"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def assert_closed(use, *paths):
    for path in paths:
        assert "is closed" in use("read_file", path=path), path
        assert "is closed" in use("search_files", text="private", path=path)
        assert "is closed" in use("write_file", path=path, content="x")
        assert "is closed" in use("edit_file", path=path, old_text="private", new_text="x")
    assert not set(paths) & set(use("list_files").splitlines())
    assert use("search_files", text="private") == "No line matches."


def test_credentials_are_closed_even_if_other_names_are_configured(start):
    for path in CREDENTIALS.split():
        put(path)
    assert_closed(start(closed=["secrets"]), *CREDENTIALS.split(), ".ssh/authorized_keys")


def test_backups_of_credentials_are_closed(use):
    backups = [".git-credentials.bak", ".npmrc.bak", ".npmrc~", ".netrc.old", ".env~", ".env-prod"]
    backups += [".aws.old/credentials", ".docker/config.json.2027-01-04", ".pgpass (1)"]
    for path in backups:
        put(path)
    assert_closed(use, *backups)


def test_json_that_holds_a_private_key_is_closed(use):
    key = KEY.replace("private", "MIIEvQIBADANBgkq")
    put("account.json", json.dumps({"about": "x" * 5000, "private_key": key}))
    put("lines", json.dumps([key.splitlines()], indent=2))
    put("rules.json", json.dumps({"pattern": "-----BEGIN RSA KEY-----"}))
    assert_closed(use, "account.json", "lines")
    assert "pattern" in use("read_file", path="rules.json")


def test_the_list_of_credentials_can_be_replaced(start):
    put(".npmrc", "fund=false")
    assert start(credentials=[])("read_file", path=".npmrc") == "fund=false"


def test_a_private_key_is_closed_under_any_name(use):
    put("deploy", KEY)
    Path("link").symlink_to("deploy")
    assert_closed(use, "deploy")
    assert "is closed" in use("read_file", path="link")


def test_ordinary_files_stay_open(use):
    use("list_files")
    entry = Path("audit.jsonl").read_text().splitlines()[0]
    texts = dict.fromkeys(SOURCES.split(), "x") | {
        "test_keys.py": f'KEY = """{KEY}"""',
        "trail.md": f"An entry:\n\n{entry}\n",
        "events.jsonl": '{"version":1,"time":"now","event":"x"}\n',
        "seed.sql": "BEGIN TRANSACTION;\nCREATE TABLE orders (id);\n",
    }
    for path, text in texts.items():
        assert use("write_file", path=path, content=text) == f"Created {path}."
        assert use("read_file", path=path) == text
    assert set(texts) <= set(use("list_files").splitlines())


def test_a_rotated_trail_is_closed_under_any_name(use):
    Path("old").mkdir()
    names = ["audit.jsonl.1", "audit-2027-01-04.jsonl", "old/audit.jsonl", "monday"]
    for name in names:
        use("search_files", text="private")
        Path("audit.jsonl").rename(name)
    trail = Path("monday").read_bytes()
    Path("old/tuesday.gz").write_bytes(gzip.compress(trail))
    Path("torn").write_bytes(trail[:5] + trail)
    assert_closed(use, *names, "old/tuesday.gz", "torn", "audit.jsonl", "audit.jsonl.2.xz")


def test_a_damaged_archive_does_not_stop_a_listing(use):
    Path("cut.gz").write_bytes(gzip.compress(os.urandom(1000))[:12])
    Path("garbled.gz").write_bytes(gzip.compress(b"")[:10] + b"\xff" * 20)
    assert use("list_files") == "cut.gz\ngarbled.gz"


def test_copies_and_dumps_of_the_database_are_closed(use):
    use("list_files")
    with closing(sqlite3.connect("mainspring.db")) as database:
        database.execute("VACUUM INTO 'monday'")
        put("dump.sql", "\n".join(database.iterdump()))
    put("pg.sql", "--\n-- PostgreSQL database dump\n--\n\nCOPY public.mainspring_runs\nprivate")
    put("mainspring.db-wal.bak")
    assert_closed(use, "monday", "dump.sql", "pg.sql", "mainspring.db-wal.bak", "mainspring.db.1")


def test_no_tool_drops_the_locks_on_a_database(use):
    os.link("mainspring.db", "alias")
    os.link("mainspring.db-locks", "locks")
    with closing(sqlite3.connect("own.db")) as own:
        own.executescript("PRAGMA journal_mode = WAL; CREATE TABLE a (b)")
        assert_closed(use, "mainspring.db", "alias", "locks", "own.db", "own.db-shm")
        for file in ("mainspring.db", "mainspring.db-shm", "own.db", "own.db-shm"):
            other = subprocess.run([sys.executable, "-c", IS_UNLOCKED, file], capture_output=True)
            assert b"BlockingIOError" in other.stderr, file
