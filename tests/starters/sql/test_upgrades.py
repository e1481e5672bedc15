"""Schema 1 and audit record 1 open whole. The release that had them wrote `version_1/`."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import Integer, MetaData, create_engine, func, inspect, select

from mainspring import ChatMemory, Principal, RunStore, tool
from mainspring.testing import call
from mainspring_starters import AuditStarter, SqlStarter
from mainspring_starters.audit import AuditLog
from mainspring_starters.sql import Database
from tests.support.apps import outcomes, results, scripted
from tests.support.refunds import FleetRefunds
from tests.support.released import STORED, restore

ANN = Principal("ann", ["customer"])


class Shop(SqlStarter, AuditStarter):
    defaults = {"audit": {"path": "trail.jsonl"}}

    def __init__(self, **options):
        super().__init__(**options)
        self.paid = []

    @tool(approval=lambda args: args["amount"] > 500)
    async def pay(self, to: str, amount: int = 600) -> str:
        self.paid.append((to, amount))
        return f"Paid {to}."

    async def run_in(self, conversation):
        [state] = await self.get(RunStore).find(conversation_id=conversation)
        return state

    async def approve(self, conversation):
        state = await self.run_in(conversation)
        return await self.agent.resume(state.info.run_id, {c.id: True for c in state.pending})


def copy_to_postgres(url):
    source = create_engine("sqlite:///db")
    target = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    tables = MetaData()
    tables.reflect(source)
    for column in (column for table in tables.tables.values() for column in table.c):
        column.type = column.type.as_generic()
    tables.create_all(target)
    with source.connect() as reading, target.begin() as writing:
        for table in tables.sorted_tables:
            if rows := reading.execute(select(table)).mappings().all():
                writing.execute(table.insert(), rows)
                if "id" in table.c and isinstance(table.c.id.type, Integer):
                    sequence = func.pg_get_serial_sequence(table.name, "id")
                    writing.execute(select(func.setval(sequence, func.max(table.c.id))))
    source.dispose()
    target.dispose()


@pytest.fixture
def dump():
    return "database.sql"


@pytest.fixture
def shop(config, dump):
    restore(dump, "db")
    if config["sql"]["url"].startswith("postgres"):
        copy_to_postgres(config["sql"]["url"])
    shutil.copy(STORED / "trail.jsonl", ".")
    agents = {"default": {"tools": ["pay", "billing"]}, "billing": {"tools": ["pay"]}}
    return lambda *steps, **more: scripted(Shop, *steps, config=config | {"agents": agents} | more)


async def test_conversations_runs_and_the_trail_open_whole(shop):
    async with shop() as app:
        history = await app.get(ChatMemory).messages("doubt")
        runs = await app.get(RunStore).find()
        trail = await app.get(AuditLog).query()
    assert [(m.role, m.outcome, len(m.images)) for m in history] == [
        *(("user", None, 1), ("assistant", None, 0), ("tool", "unknown", 0), ("assistant", None, 0))
    ]
    assert (history[0].content, history[-1].content) == ("付款", "不确定。")
    assert history[1].tool_calls[0].arguments == {"to": "lost", "amount": 1}
    assert [run.status for run in runs] == ["running", "paused", "paused", "paused", "completed"]
    assert ({run.info.principal for run in runs}, len(trail)) == ({ANN}, 8)


async def test_a_paused_run_keeps_its_decisions_and_its_record_of_writes(shop):
    async with shop(call("pay", to="ann", amount=1), "Done.") as app:
        result = await app.approve("paused")
    assert outcomes(result) == ["success", "success", "denied", "denied"]
    assert "Too much." in results(result)[2] and app.paid == [("bob", 700)]


async def test_a_paused_sub_agent_resumes(shop):
    async with shop("Paid.", "Done.") as app:
        assert results(await app.approve("delegated")) == ["Paid."]
    assert app.paid == [("dee", 900)]


async def test_a_default_that_the_approver_was_not_shown_is_not_paid(shop):
    async with shop(call("pay", to="eve")) as app:
        again = await app.approve("default")
    assert (app.paid, again.pending[0].arguments) == ([], {"to": "eve", "amount": 600})


async def test_a_call_that_had_begun_or_was_in_doubt_stays_so(shop):
    async with shop("Unsure.", call("pay", to="lost", amount=1)) as app:
        assert outcomes(await app.approve("crashed")) == ["unknown"]
        again = await app.agent.run("Again", conversation_id="doubt", principal=ANN)
    assert (again.status, app.paid) == ("paused", [])


@pytest.mark.parametrize("config", ["sqlite"], indirect=True)
async def test_so_does_one_whose_tool_raised_an_unexpected_exception(shop):
    with closing(sqlite3.connect("db")) as connection, connection:
        connection.execute(
            "UPDATE mainspring_messages SET body = json_set(body, '$.outcome', 'raised', "
            "'$.content', 'Error: The tool failed with TimeoutError.') "
            "WHERE json_extract(body, '$.outcome') = 'unknown'"
        )
    async with shop(call("pay", to="lost", amount=1)) as app:
        again = await app.agent.run("Again", conversation_id="doubt", principal=ANN)
    assert (again.status, app.paid) == ("paused", [])


@pytest.mark.parametrize("dump", ["sub_agents.sql"])
async def test_what_sub_agents_paid_before_a_pause_is_not_paid_again(shop):
    again = [call("pay", to="ann", amount=5), call("pay", to="bob", amount=6)]  # bob: two deep
    async with shop(again, "Done.") as app:
        result = await app.approve("paid")
    assert (outcomes(result)[-2:], app.paid) == (["denied", "denied"], [("cy", 700)])


@pytest.mark.parametrize("dump", ["sub_agents.sql"])
async def test_a_sub_agents_call_in_doubt_stays_so_in_the_conversation(shop):
    async with shop(call("pay", to="lost", amount=1)) as app:
        again = await app.agent.run("Again", conversation_id="doubt", principal=ANN)
    assert (again.status, app.paid) == ("paused", [])


@pytest.mark.parametrize(("dump", "config"), [("sub_agents.sql", "sqlite")], indirect=["config"])
async def test_so_does_a_call_in_which_the_sub_agent_died(shop):
    with closing(sqlite3.connect("db")) as connection, connection:
        [(run_id, call_id)] = connection.execute(
            "SELECT run_id, json_extract(body, '$.tool_calls[0].id') FROM mainspring_run_messages "
            "WHERE json_extract(body, '$.tool_calls[0].arguments.to') = 'lost'"
        )
        connection.execute(
            "DELETE FROM mainspring_run_messages WHERE run_id = ? AND position > 1", [run_id]
        )
        connection.execute(
            "UPDATE mainspring_runs SET status = 'running', length = 2, state = "
            "json_set(state, '$.status', 'running', '$.started', json_array(?)) WHERE id = ?",
            [call_id, run_id],
        )
    async with shop(call("pay", to="lost", amount=1)) as app:
        again = await app.agent.run("Again", conversation_id="doubt", principal=ANN)
    assert (again.status, app.paid) == ("paused", [])


@pytest.mark.parametrize("dump", ["sub_agents.sql"])
async def test_a_trail_in_the_database_opens_whole_and_grows(shop):
    async with shop("Done.", audit={"path": None}) as app:
        before = await app.get(AuditLog).query()
        await app.approve("paid")
        [latest, *_] = after = await app.get(AuditLog).query()
    assert (len(before), len(after)) == (7, 7)
    assert (latest.arguments["to"], latest.outcome) == ("cy", "success")


async def test_an_upgraded_database_has_the_tables_of_a_new_one(shop):
    def shape(connection):
        found = inspect(connection)
        columns = {
            (table, column["name"], column["nullable"])
            for table in found.get_table_names()
            for column in found.get_columns(table)
        }
        return columns, {*connection.exec_driver_sql("SELECT * FROM mainspring_starter_schemas")}

    async with shop() as upgraded, FleetRefunds() as new:
        assert await upgraded.get(Database).read(shape) == await new.get(Database).read(shape)
