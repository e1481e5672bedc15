"""Settings, schema and locks, and what happens when the database fails."""

import asyncio
import os
import signal
import sqlite3
import stat
import traceback
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import text

from mainspring import (
    ChatMemory,
    ConfigurationError,
    RunConflictError,
    RunState,
    RunStore,
    StoreError,
    ToolCallListener,
)
from mainspring_starters.sql.database import Database
from tests.support.postgres import shared_postgres
from tests.support.refunds import Refunds, refunded, until_refunded

END_OTHER_SESSIONS = (
    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
    "WHERE datname = current_database() AND pid <> pg_backend_pid()"
)


def execute(app, statement):
    return app.get(Database).write(lambda connection: connection.execute(text(statement)).close())


def test_files_are_private():
    with Refunds() as app:
        app.ask("a")
        modes = {p.name: stat.S_IMODE(p.stat().st_mode) for p in Path().glob("mainspring.db*")}
    assert modes == {f"mainspring.db{end}": 0o600 for end in ("", "-wal", "-shm", "-locks")}


def test_a_deleted_conversation_leaves_no_trace_in_the_file():
    with Refunds(config={"audit": {"path": "audit.jsonl"}}) as app:
        app.ask("big-and-private", conversation_id="c")
        app.wait_for(app.agent.delete_conversation("c"))
    assert not any(b"big-and-private" in p.read_bytes() for p in Path().glob("mainspring.db*"))


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("sqlite://", "name a file"),
        ("app.db", "write it as"),
        ("postgresql://me:hun@ter2@127.0.0.1/db", "as %40"),
        ("postgresql://me:hun@127.0.0.1:ter2/db", "write it as"),
        ("mysql://me:hunter2@127.0.0.1/db", "'mysql' is not supported"),
    ],
)
def test_a_url_that_cannot_work_is_refused_without_being_quoted(url, problem):
    with pytest.raises(ConfigurationError, match=problem) as caught:
        Refunds(config={"sql": {"url": url}}).__enter__()
    assert "ter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("rest", [":hunter2@127.0.0.1:{}/db", "@127.0.0.1:{}/db?password=hunter2"])
def test_a_refused_login_names_the_database_and_not_the_password(rest):
    url = "postgresql://me" + rest.format(shared_postgres().port)
    with pytest.raises(StoreError, match=r"127\.0\.0\.1.*authentication failed") as caught:
        Refunds(config={"sql": {"url": url}}).__enter__()
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_file_that_is_no_database_is_left_alone():
    Path("mainspring.db").write_text("Dear diary, " * 100)
    with pytest.raises(StoreError, match=r"mainspring\.db failed: file is not a database"):
        Refunds().__enter__()
    assert Path("mainspring.db").read_text() == "Dear diary, " * 100


def test_a_newer_file_is_not_changed_by_a_byte():
    with closing(sqlite3.connect("mainspring.db")) as connection:
        connection.executescript("CREATE TABLE mainspring_schema AS SELECT 99 AS version")
    before = Path("mainspring.db").read_bytes()
    with pytest.raises(ConfigurationError, match="untouched"):
        Refunds().__enter__()
    assert [path.read_bytes() for path in Path().glob("mainspring.db*")] == [before]


async def test_two_applications_in_one_process_exclude_each_other(config):
    async with Refunds(config=config) as first, first.get(RunStore).lock("key", 0):
        for _ in range(2):  # closing the second must not free the first one's lock
            async with Refunds(config=config) as second:
                with pytest.raises(RunConflictError):
                    await second.get(RunStore).lock("key", 0.02).__aenter__()


async def test_a_lock_is_not_kept_by_a_caller_cancelled_while_taking_it(config):
    async def hold(app):
        async with app.get(RunStore).lock("key", 0):
            await asyncio.sleep(60)

    async with Refunds(config=config) as first, Refunds(config=config) as second:
        taking = asyncio.create_task(hold(first))
        await asyncio.sleep(0)
        taking.cancel()
        await asyncio.wait([taking])
        async with second.get(RunStore).lock("key", 0):
            assert taking.cancelled()


async def test_runs_in_progress_hold_no_connection_each(url_of):
    count = text("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")
    async with Refunds(config={"sql": {"url": url_of("postgres"), "pool_size": 2}}) as app:
        running = [asyncio.create_task(app.agent.run(f"stuck{n}")) for n in range(30)]
        for number in range(len(running)):
            await until_refunded(f"stuck{number}")
        assert await app.get(Database).read(lambda connection: connection.scalar(count)) <= 3


async def test_a_holder_that_lost_its_lock_is_stopped_before_its_next_tool(url_of):
    config = {"sql": {"url": url_of("postgres")}}
    reached, go_on = asyncio.Event(), asyncio.Event()

    class Stall(ToolCallListener):
        async def on_tool_start(self, event):
            reached.set()
            await go_on.wait()

    class Stalling(Refunds):
        listeners = [Stall]

    async with Stalling(config=config) as first, Refunds(config=config) as second:
        running = asyncio.create_task(first.agent.run("a b"))
        await reached.wait()
        await execute(second, END_OTHER_SESSIONS)
        [state] = await second.get(RunStore).find()
        assert (await second.agent.resume(state.info.run_id)).text == "Handled 2."
        go_on.set()
        with pytest.raises(RunConflictError, match="taken over"):
            await running
    assert refunded() == ["a", "b"]


async def test_a_server_that_crashes_gives_a_clear_error_and_loses_nothing(url_of):
    server = shared_postgres()
    async with Refunds(config={"sql": {"url": url_of("postgres")}}) as app:
        earlier = await app.agent.run("a", conversation_id="c")
        running = asyncio.create_task(app.agent.run("slow b", conversation_id="c"))
        await until_refunded("slow")
        server.crash()
        try:
            with pytest.raises(StoreError, match=r"mainspring:\*\*\*@127.* failed") as caught:
                await running
        finally:
            server.start()
        resumed = await app.agent.resume(caught.value.result.run_id)
        assert await app.get(ChatMemory).messages("c") == earlier.messages + resumed.messages
    assert refunded() == ["a", "slow", "b"]


async def test_a_server_that_stops_answering_is_given_up_on(url_of):
    async with Refunds(config={"sql": {"url": url_of("postgres"), "timeout": 1}}) as app:
        database = app.get(Database)
        session = await database.read(lambda c: c.scalar(text("SELECT pg_backend_pid()")))
        os.kill(session, signal.SIGSTOP)
        try:
            with pytest.raises(StoreError, match=r"no answer within sql\.timeout"):
                await app.get(ChatMemory).get("c")
        finally:
            os.kill(session, signal.SIGCONT)
        assert (await app.agent.run("a")).text == "Handled 1."


def limit_pages(app, count):
    """On the connection that runs use."""
    return app.get(Database).fetch(lambda fetch: fetch(f"PRAGMA max_page_count = {count}", {}))


async def test_a_full_disk_gives_a_clear_error_and_loses_nothing():
    async with Refunds(config={"sql": {"pool_size": 1}}) as app:
        earlier = await app.agent.run("a", conversation_id="c")
        await limit_pages(app, 1)  # no page more than it has
        with pytest.raises(StoreError, match="disk is full"):
            await app.agent.run("b" * 50_000, conversation_id="c")
        await limit_pages(app, 100_000)
        later = await app.agent.run("c", conversation_id="c")
        assert await app.get(ChatMemory).messages("c") == earlier.messages + later.messages
    assert refunded() == ["a", "c"]


async def test_a_stored_run_cannot_be_begun_again(config):
    async with Refunds(config=config) as app:
        runs, done = app.get(RunStore), await app.agent.run("a")
        stored = await runs.load(done.run_id)
        with pytest.raises(RunConflictError, match="taken over"):
            await runs.save(RunState(stored.info, done.messages[:1]))
        assert await runs.load(done.run_id) == stored
