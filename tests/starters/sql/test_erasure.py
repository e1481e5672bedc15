"""What is deleted is in none of SQLite's files, while the application is still open."""

import asyncio
import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import Engine, event

from mainspring import ChatMemory, Message, RunInfo, RunStore, StoreError
from mainspring_starters.sql.database import Database
from mainspring_starters.sql.retention import Retention
from tests.support.refunds import Refunds

READER = """
import sqlite3, sys
connection = sqlite3.connect("mainspring.db", isolation_level=None)
connection.execute("BEGIN")
print(connection.execute("SELECT count(*) FROM mainspring_messages").fetchall(), flush=True)
sys.stdin.read()
"""


def application(**sql):
    return Refunds(config={"audit": {"path": "audit.jsonl"}, "sql": sql})


def is_on_disk(text):
    """Asked of another process, since closing the files here would drop our locks on them."""
    files = [f"mainspring.db{end}" for end in ("", "-wal", "-shm")]
    status = subprocess.run(["grep", "-qF", text, *files]).returncode
    assert status in (0, 1)
    return status == 0


def expiring_everything(app):
    return Retention(app.get(Database), days=1e-12)


@contextmanager
def reading_elsewhere():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", READER], **pipes) as reader:
        assert reader.stdout.readline()
        yield reader


@pytest.fixture
def statements():
    seen = []

    def note(connection, cursor, statement, *_):
        seen.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    yield seen
    event.remove(Engine, "before_cursor_execute", note)


async def test_a_deleted_conversation_is_erased_in_one_rewrite(statements):
    async with application() as app, application() as other:
        await app.agent.run("private", conversation_id="c")
        await other.agent.run("public", conversation_id="kept")
        assert is_on_disk("private")
        await app.agent.delete_conversation("c")
        assert not is_on_disk("private") and is_on_disk("public")
        assert (await other.agent.run("more", conversation_id="kept")).text
    assert statements.count("VACUUM") == 1


async def test_runs_are_erased_when_the_messages_are_kept_elsewhere():
    async with application() as app:
        await app.agent.run("private", conversation_id="c")
        await app.get(ChatMemory).delete("c")
        await app.get(RunStore).delete_conversation("c")
        assert not is_on_disk("private")


async def test_rows_that_moved_between_pages_leave_no_copies():
    chance, keys = random.Random(2), [f"<c{n}>" for n in range(100)]
    async with application() as app:
        memory = app.get(ChatMemory)
        for number in range(1500):
            key = chance.choice(keys)
            said = Message("user", key * chance.randrange(3, 100))
            await memory.append(RunInfo(str(number), "a", conversation_id=key), [said])
        for key in keys:
            await app.agent.delete_conversation(key)
            assert not is_on_disk(key)


async def test_deleting_waits_for_a_reader_and_lets_other_runs_go_on():
    async with application() as app:
        await app.agent.run("private", conversation_id="c")
        with reading_elsewhere() as reader:
            deleting = asyncio.create_task(app.agent.delete_conversation("c"))
            await asyncio.sleep(0.2)
            await app.agent.run("meanwhile")
            assert not deleting.done()
            reader.stdin.close()
            await deleting
        assert not is_on_disk("private")


async def test_a_reader_that_stays_makes_deleting_fail_and_it_can_be_repeated():
    async with application(timeout=0.5) as app:
        await app.agent.run("private", conversation_id="c")
        with reading_elsewhere(), pytest.raises(StoreError, match="may still be on disk"):
            await app.agent.delete_conversation("c")
        assert await app.get(ChatMemory).get("c") is None
        await app.agent.delete_conversation("c")
        assert not is_on_disk("private")


async def test_writers_are_waited_for_as_long_as_before():
    async with application() as app:
        await app.agent.delete_conversation("c")
        with closing(sqlite3.connect("mainspring.db", isolation_level=None)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            asyncio.get_running_loop().call_later(0.3, writer.rollback)
            assert (await app.agent.run("a")).text


@pytest.mark.parametrize("in_conversations", [True, False])
async def test_a_sweep_erases_once_and_only_if_it_deleted(statements, in_conversations):
    async with application() as app:
        for number in range(10):
            await app.agent.run("private", conversation_id=f"c{number}" * in_conversations or None)
        retention = expiring_everything(app)
        await retention.sweep()
        assert not is_on_disk("private")
        await retention.sweep()
    assert statements.count("VACUUM") == 1
    assert sum("wal_checkpoint" in statement for statement in statements) == 2


async def test_a_sweep_finishes_what_the_last_could_not_erase():
    async with application(timeout=0.5) as app:
        await app.agent.run("private", conversation_id="c")
        retention = expiring_everything(app)
        with reading_elsewhere(), pytest.raises(StoreError, match="may still be on disk"):
            await retention.sweep()
        await retention.sweep()
        assert not is_on_disk("private")


@pytest.mark.parametrize("vacuum", [True, False])
async def test_the_file_is_rewritten_unless_that_is_turned_off(vacuum):
    async with application(vacuum=vacuum) as app:
        await app.agent.run("x" * 500_000, conversation_id="c")
        await app.agent.delete_conversation("c")
        assert (os.stat("mainspring.db").st_size < 500_000) == vacuum
