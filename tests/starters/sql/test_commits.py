"""What goes into one transaction, and what is read back."""

import asyncio
import time
from itertools import count

import psycopg
import pytest
from sqlalchemy import text

from mainspring import ChatMemory, Message, RunInfo, RunStore, StoreError, ToolCallListener
from mainspring.testing import call
from mainspring_starters import AuditStarter, SqlStarter
from mainspring_starters.audit import AuditLog, AuditRecord
from mainspring_starters.sql import Codec, Database, windows
from mainspring_starters.sql.postgres import Postgres
from mainspring_starters.sql.sqlite import Sqlite
from tests.support.apps import outcomes, scripted


class Shop(SqlStarter, AuditStarter):
    @staticmethod
    async def pay(number: int) -> str:
        return "Paid."

    tools = [pay.__func__]


def paying(request):
    return "Done." if request.messages[-1].role == "tool" else call("pay", number=1)


@pytest.fixture
def commits(monkeypatch):
    """The tables that each transaction wrote."""
    seen = []
    for backend in (Sqlite, Postgres):

        def commit(self, batch, real=backend.commit):
            seen.append({write.table.name.removeprefix("mainspring_") for write in batch})
            time.sleep(0.02)  # a slow disk, so that what is shared does not depend on this one
            real(self, batch)

        monkeypatch.setattr(backend, "commit", commit)
    return seen


def execute(app, statement):
    return app.get(Database).write(lambda connection: connection.execute(text(statement)).close())


class Watching(ToolCallListener):
    def on_event(self, event): ...


@pytest.mark.parametrize("listeners", [[], [Watching]])
async def test_a_calls_start_and_its_end_are_one_transaction_each(config, commits, listeners):
    async with scripted(
        type("App", (Shop,), {"listeners": listeners}), paying, paying, config=config
    ) as app:
        await app.agent.run("Go", conversation_id="c")
    step = {"runs", "run_messages"}
    assert commits == [
        step | {"conversations"},
        step | {"audit"},
        step | {"audit"},
        step | {"conversations", "messages"},
    ]


async def test_runs_at_once_share_commits_and_one_that_fails_fails_alone(config, commits):
    async with scripted(Shop, *[paying] * 200, config=config) as app:
        await execute(
            app, "CREATE UNIQUE INDEX one_each ON mainspring_audit (conversation_id, outcome)"
        )
        await app.agent.run("Go", conversation_id="c7")
        results = await asyncio.gather(
            *(app.agent.run("Go", conversation_id=f"c{n}") for n in range(50))
        )
    assert [outcomes(result) for result in results] == [
        ["denied" if n == 7 else "success"] for n in range(50)
    ]
    assert len(commits) < 50


async def test_a_message_is_stored_once_and_outlasts_its_run(config):
    def copies(connection):
        tables = ("mainspring_messages", "mainspring_run_messages")
        return [
            body
            for table in tables
            for body in connection.scalars(text(f"SELECT body FROM {table}"))
            if "Hello" in body
        ]

    async with scripted(Shop, "Hello.", config=config) as app:
        result = await app.agent.run("Go", conversation_id="c")
        assert len(await app.get(Database).read(copies)) == 1
        await app.get(RunStore).delete_conversation("c")
        assert await app.get(ChatMemory).messages("c") == result.messages


async def test_a_process_decodes_only_what_others_have_written(config, monkeypatch):
    decoded, real = [], Codec.decode
    monkeypatch.setattr(
        Codec, "decode", lambda self, body: decoded.append(body) or real(self, body)
    )
    async with (
        scripted(Shop, *"abcd", config=config) as one,
        scripted(Shop, "X", config=config) as two,
    ):
        for question in "12":
            await one.agent.run(question, conversation_id="c")
        assert not decoded
        await two.agent.run("3", conversation_id="c")
        await two.get(ChatMemory).append(
            RunInfo("note", "default", None, "c"), [Message("user", "4")]
        )
        decoded.clear()
        await one.agent.run("5", conversation_id="c")
        assert ("".join(m.content for m in one.model.requests[-1].messages), len(decoded)) == (
            "1a2b3X45",
            3,
        )


async def test_what_another_process_has_deleted_is_not_sent(config):
    async with (
        scripted(Shop, *"abcd", config=config) as one,
        scripted(Shop, *"XY", config=config) as two,
    ):
        for question in "12":
            await one.agent.run(question, conversation_id="c")
        await two.agent.delete_conversation("c")
        for question in "34":
            await two.agent.run(question, conversation_id="c")
        await one.agent.run("5", conversation_id="c")
    assert "".join(message.content for message in one.model.requests[-1].messages) == "3X4Y5"


@pytest.mark.parametrize("lands", [False, True])
@pytest.mark.parametrize("fatal", range(4))
async def test_a_crash_at_any_commit_pays_once_and_leaves_a_true_record(
    config, monkeypatch, fatal, lands
):
    paid, numbers = [], count()

    async def pay(number: int) -> None:
        paid.append(number)

    kind = type("App", (SqlStarter, AuditStarter), {"tools": [pay]})
    with monkeypatch.context() as patch:
        for backend in (Sqlite, Postgres):

            def commit(self, batch, real=backend.commit):
                if (number := next(numbers)) < fatal or (number == fatal and lands):
                    real(self, batch)
                if number >= fatal:
                    raise OSError("The process is gone.")

            patch.setattr(backend, "commit", commit)
        async with scripted(kind, paying, paying, config=config) as app:
            with pytest.raises(StoreError):
                await app.agent.run("Go", conversation_id="c", idempotency_key="k")
    async with scripted(kind, paying, paying, config=config) as app:
        result = await app.agent.run("Go", conversation_id="c", idempotency_key="k")
        assert await app.get(ChatMemory).messages("c") == result.messages
        assert [record.outcome for record in await app.get(AuditLog).query()] == outcomes(result)
    in_doubt = (fatal, lands) in [(1, True), (2, False)]
    assert (outcomes(result), len(paid)) == (
        ["unknown" if in_doubt else "success"],
        (fatal, lands) != (1, True),
    )


async def test_a_record_that_no_save_follows_lands_by_itself(config):
    async with scripted(Shop, config=config) as one, scripted(Shop, config=config) as two:
        one.get(AuditLog).queue(AuditRecord(call_id="c", tool="pay", outcome="denied"))
        async with asyncio.timeout(5):
            while not (found := await two.get(AuditLog).query()):
                await asyncio.sleep(0.01)
    assert [record.call_id for record in found] == ["c"]


async def test_a_conversation_too_long_to_keep_decoded_is_read_again(config, monkeypatch):
    monkeypatch.setattr(windows, "MAX_CHARS", 3000)
    async with scripted(Shop, *"abc", config=config) as app:
        for question in "123":
            await app.agent.run(question * 2000, conversation_id="c")
        assert not app.get(windows.Windows).get("c").messages
    assert "".join(m.content[0] for m in app.model.requests[-1].messages) == "1a2b3"


async def test_rows_that_someone_holds_keep_only_their_own_runs_waiting(url_of):
    def ask(keys):
        return asyncio.gather(*(app.agent.run("Go", conversation_id=key) for key in keys))

    url = url_of("postgres")
    async with scripted(Shop, *["Done."] * 20, config={"sql": {"url": url, "pool_size": 2}}) as app:
        await ask("123")
        with psycopg.connect(url) as other:
            other.execute("UPDATE mainspring_conversations SET title = 'Mine'")
            held = ask("123")
            await asyncio.wait_for(ask("abcde"), 10)
            assert not held.done()
        assert [result.text for result in await held] == ["Done."] * 3


async def test_a_row_that_stays_held_is_given_up_on(url_of):
    url = url_of("postgres")
    async with scripted(Shop, "Done.", config={"sql": {"url": url, "timeout": 0.5}}) as app:
        await app.agent.run("Go", conversation_id="c")
        with psycopg.connect(url) as other, pytest.raises(StoreError, match="lock timeout"):
            other.execute("UPDATE mainspring_conversations SET title = 'Mine'")
            await app.agent.run("Go", conversation_id="c")


async def test_text_is_whole_whatever_encoding_the_address_asks_for(url_of):
    config = {"sql": {"url": url_of("postgres") + "?client_encoding=latin1"}}
    async with scripted(Shop, "退款", config=config) as app:
        result = await app.agent.run("café", conversation_id="c")
        assert (await app.runs.get(result.run_id)).messages == result.messages


async def test_changing_a_result_changes_no_history(config):
    async with scripted(Shop, paying, paying, "Hi.", config=config) as app:
        (await app.agent.run("Go", conversation_id="c")).tool_calls[0].arguments.clear()
        await app.agent.run("Hi", conversation_id="c")
    assert app.model.requests[-1].messages[1].tool_calls[0].arguments == {"number": 1}
