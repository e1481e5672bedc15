import asyncio

from sqlalchemy import func, select

from mainspring import ChatMemory, RunStore
from mainspring_starters.sql import tables
from mainspring_starters.sql.database import Database
from mainspring_starters.sql.retention import DAY, Retention
from tests.support.refunds import Refunds


def age_everything(connection):
    for column in (tables.conversations.c.updated_at, *tables.runs.c["created_at", "updated_at"]):
        connection.execute(column.table.update().values({column: column - 2 * DAY}))


def messages_left(connection):
    both = (tables.messages, tables.run_messages)
    return [connection.scalar(select(func.count()).select_from(table)) for table in both]


async def test_what_is_old_goes_unless_it_waits_or_is_in_use(config):
    async with Refunds(config=config) as app:
        database, runs = app.get(Database), app.get(RunStore)
        await app.agent.run("a")
        await app.agent.run("b", conversation_id="old")
        kept = [
            await app.agent.run("big1"),
            await app.agent.run("big2", conversation_id="waiting"),
            await app.agent.run("c", conversation_id="in use"),
        ]
        await database.write(age_everything)
        kept += [await app.agent.run("d"), await app.agent.run("e", conversation_id="new")]
        async with runs.lock("conversation in use", 0):
            await Retention(database, days=1).sweep()

        assert {state.info.run_id for state in await runs.find()} == {r.run_id for r in kept}
        left = await app.get(ChatMemory).conversations()
        assert {conversation.id for conversation in left} == {"waiting", "in use", "new"}
        assert await database.read(messages_left) == [8, sum(len(r.messages) for r in kept)]


async def test_only_the_setting_starts_the_sweeps():
    async with Refunds() as app:
        await app.agent.run("a", conversation_id="old")
        await app.get(Database).write(age_everything)
    async with Refunds() as app:
        await app.agent.run("b")
        assert await app.get(ChatMemory).get("old")
    async with Refunds(config={"sql": {"retention_days": 1}}) as app, asyncio.timeout(30):
        while await app.get(ChatMemory).get("old"):
            await asyncio.sleep(0.01)
