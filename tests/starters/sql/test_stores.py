"""The stores' contracts, in process, on SQLite and on PostgreSQL."""

from contextlib import asynccontextmanager

import pytest
from sqlalchemy import text

from mainspring import ChatClient, ChatMemory, Message, Principal, RunStore, tool
from mainspring.testing import ChatMemoryContract, RunStoreContract, ScriptedModel, call
from mainspring_starters import AgentStarter, SqlStarter
from mainspring_starters.sql import Database
from tests.support.apps import scripted


class OurStores:
    @pytest.fixture(autouse=True, params=["in process", "sqlite", "postgres"])
    def application(self, request, url_of):
        beans = {ChatClient: ScriptedModel()}
        if request.param == "in process":
            self.app = AgentStarter(beans=beans)
        else:
            self.app = SqlStarter(beans=beans, config={"sql": {"url": url_of(request.param)}})

    @asynccontextmanager
    async def open_store(self):
        async with self.app:
            yield self.app.get(self.kind)


class TestMemory(OurStores, ChatMemoryContract):
    kind = ChatMemory


class TestRuns(OurStores, RunStoreContract):
    kind = RunStore


class Shop(SqlStarter):
    @tool(approval=True)
    async def pay(self, number: int) -> str:
        return "Paid."


async def stored_text(app):
    def read(connection):
        bodies = (f"SELECT body FROM mainspring_run_{each}" for each in ("calls", "inputs"))
        queries = ["SELECT state FROM mainspring_runs", *bodies]
        return ["".join(connection.scalars(text(query))) for query in queries]

    return await app.get(Database).read(read)


async def test_each_save_writes_only_the_calls_that_changed(config):
    calls = [call("pay", number=number) for number in range(60)]
    async with scripted(Shop, calls, config=config) as app:
        paused = await app.agent.run("Go.", conversation_id="c")
    async with scripted(Shop, "Done.", config=config) as app:
        state = await app.get(RunStore).load(paused.run_id)
        assert state.pending == paused.pending
        done = await app.agent.resume(paused.run_id, {each.id: True for each in paused.pending})
        rewritten, log, _ = await stored_text(app)
        assert (done.text, "call_" in rewritten) == ("Done.", False)
        assert log.count('"status"') == 4 * len(calls)  # waiting, decided, started and recorded
        await app.agent.delete_conversation("c")
        assert await stored_text(app) == ["", "", ""]


async def test_what_the_caller_gave_is_not_in_the_row_that_is_rewritten(config):
    who = Principal("ann", claims={"groups": "given"})
    options = {"history": [Message("user", "given")], "variables": {"plan": "given"}}
    async with scripted(Shop, call("pay", number=1), config=config) as app:
        await app.agent.run("Go.", principal=who, **options)
        assert [each.count("given") for each in await stored_text(app)] == [0, 0, 3]
