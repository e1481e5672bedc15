"""A starter's own tables, through exported names alone."""

import asyncio
import subprocess
import sys

import pytest
from sqlalchemy import Column, MetaData, Table, Text, inspect, text

from mainspring import ConfigurationError, StoreError, bean
from mainspring_starters import SqlStarter
from mainspring_starters.sql import AnyText, Database, Schema, Serial, SqlStores
from tests.support.apps import scripted
from tests.support.refunds import FleetRefunds, Refunds

ODD = 'a"\\退款'


def notes_table(*more):
    columns = (Column("run", AnyText), Column("conversation", AnyText), *more)
    return Table("notes", MetaData(), Column("id", Serial, primary_key=True), *columns)


def step(statement):
    return lambda connection: connection.execute(text(statement))


NOTES = notes_table()
LINKS = {"deleted_with_run": [NOTES.c.run], "deleted_with_conversation": [NOTES.c.conversation]}
FIRST = Schema("Notes", NOTES.metadata, **LINKS)
ADD_TAG = step("ALTER TABLE notes ADD COLUMN tag TEXT")
SECOND = Schema("Notes", notes_table(Column("tag", Text)).metadata, upgrades=[ADD_TAG])


def having(schema, config, **sql):
    class NotesStarter(SqlStores):
        @bean
        def notes_schema(self) -> Schema:
            return schema

    class App(SqlStarter, NotesStarter):
        pass

    return scripted(App, "Hi.", "Hi.", config={"sql": config["sql"] | sql})


async def add(app, **row):
    await app.get(Database).write(lambda connection: connection.execute(NOTES.insert(), row))


async def notes(app):
    query = text("SELECT * FROM notes ORDER BY id")
    return await app.get(Database).read(lambda connection: connection.execute(query).all())


async def test_an_upgrade_runs_once_and_the_older_starter_then_refuses(config):
    async def upgraded():
        async with having(SECOND, config) as app:
            return await notes(app)

    async with having(FIRST, config) as app:
        await add(app, run="r")
    assert await asyncio.gather(upgraded(), upgraded()) == [[(1, "r", None, None)]] * 2
    with pytest.raises(ConfigurationError, match="version 2, from a newer release of Notes"):
        await having(FIRST, config).__aenter__()
    async with Refunds(config=config):  # which does not have the starter
        pass


async def test_a_starter_added_later_gets_its_latest_tables_if_it_may(config):
    async with Refunds(config=config):
        pass
    with pytest.raises(ConfigurationError, match="none of Notes's tables"):
        await having(SECOND, config, create=False).__aenter__()
    for create in (True, False):
        async with having(SECOND, config, create=create) as app:
            assert await notes(app) == []


async def test_a_failed_upgrade_changes_nothing(config):
    async with having(FIRST, config) as app:
        await add(app, run="r")
    broken = Schema("Notes", SECOND.metadata, upgrades=[ADD_TAG, step("DROP TABLE missing")])
    with pytest.raises(StoreError, match="missing"):
        await having(broken, config).__aenter__()
    async with having(FIRST, config) as app:
        assert await notes(app) == [(1, "r", None)]


async def test_linked_rows_are_deleted_even_by_a_process_without_the_starter(config):
    async with having(FIRST, config) as app:
        for key in ("kept", ODD):
            await add(app, run=(await app.agent.run("Hi", conversation_id=key)).run_id)
            await add(app, conversation=key)
        async with Refunds(config=config) as other:
            await other.agent.delete_conversation(ODD)
        assert [note.id for note in await notes(app)] == [1, 2]
        async with Refunds(config={"sql": config["sql"] | {"retention_days": 1e-9}}):
            async with asyncio.timeout(30):
                while await notes(app):
                    await asyncio.sleep(0.01)


async def test_a_removed_starters_dropped_table_does_not_stop_deletion(config):
    async with having(FIRST, config) as app:
        await app.get(Database).write(NOTES.drop)
        await app.agent.run("Hi", conversation_id="c")
        await app.agent.delete_conversation("c")


async def test_our_starters_bring_their_own_tables(config):
    async def tables(app):
        async with app:
            names = await app.get(Database).read(lambda c: inspect(c).get_table_names())
        return {"mainspring_audit", "mainspring_jobs"}.intersection(names)

    assert await tables(scripted(SqlStarter, config=config)) == set()
    assert await tables(Refunds(config=config)) == {"mainspring_audit"}
    assert len(await tables(FleetRefunds(config=config))) == 2


def test_schemas_that_cannot_work_are_refused():
    taken = MetaData()
    Table("mainspring_runs", taken, Column("id", Text))
    with pytest.raises(ConfigurationError, match="2 schemas have the table 'mainspring_runs'"):
        having(Schema("Notes", taken), {"sql": {}}).__enter__()
    with pytest.raises(ConfigurationError, match=r"notes\.id, which must be an AnyText"):
        Schema("Notes", NOTES.metadata, deleted_with_run=[NOTES.c.id])


def test_the_package_and_a_trail_in_a_file_need_no_sqlalchemy():
    code = """
import sys
sys.modules["sqlalchemy"] = None
import mainspring, mainspring.testing, mainspring_starters.sql
model = mainspring.testing.ScriptedModel()
with mainspring_starters.AuditStarter(beans={mainspring.ChatClient: model}):
    pass
"""
    subprocess.run([sys.executable, "-c", code], check=True)
