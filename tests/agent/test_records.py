"""History and the audit trail say what happened, and give no secret away."""

import asyncio
import json
from contextlib import aclosing
from pathlib import Path

import pytest
import sqlalchemy

from mainspring import (
    ChatMemory,
    ContentFilterError,
    Decision,
    Image,
    ModelError,
    ModelUnavailableError,
    Principal,
    RunStore,
    TextDelta,
    ToolCallListener,
    ToolEvent,
    ToolPaused,
    ToolSucceeded,
    tool,
)
from mainspring.testing import call
from mainspring_starters.sql import Database
from tests.support.apps import Recorder, application, results
from tests.support.bank import Secrets
from tests.support.server import Call, Events, Http, chunk

HERE = {"conversation_id": "c"}
BIG, BIGGER = call("pay", to="bob", amount=600), call("pay", to="bob", amount=700)
DELEGATE = call("billing", task="Pay.")


async def leave_at(kind, stream):
    async with aclosing(stream):
        async for event in stream:
            if isinstance(event, kind):
                return event
    raise AssertionError(f"no {kind}")


async def test_a_stopped_run_is_closed_in_history_with_the_text_that_was_shown(server):
    server.script(Events(chunk({"content": "I will refund"}), 60), "Hello.")
    async with application()(config=server.config()) as app:
        await leave_at(TextDelta, app.agent.stream("Refund 20 on A-19", **HERE))
        await app.agent.run("Hello", **HERE)
        stored = await app.get(ChatMemory).messages("c")
    sent = server.requests[1]["messages"]
    assert [message["role"] for message in sent] == ["user", "assistant", "user"]
    assert sent[1]["content"].startswith("I will refund\n\n[This run was stopped")
    assert (stored[1].content, stored[1].outcome) == (sent[1]["content"], "cancelled")


async def test_a_failed_run_is_closed_in_history_and_has_no_answer(bank):
    async with bank(ModelUnavailableError("Down."), "Hello.") as app:
        with pytest.raises(ModelUnavailableError) as raised:
            await app.agent.run("Refund 20 on A-19", **HERE)
        await app.agent.run("Hello", **HERE)
    assert "This run failed" in app.model.requests[1].messages[1].content
    assert raised.value.result.text == ""


@tool(read_only=True)
def photo() -> Image:
    return Image("data:image/png;base64,AAAA")


@tool(read_only=True)
def rude() -> str:
    return "forbidden words"


def choosy(request):
    if any(message.images for message in request.messages):
        return ModelError("This model reads text only.", status=400)
    if any("forbidden" in message.content for message in request.messages):
        return ContentFilterError("Filtered.")
    return "Hello."


@pytest.mark.parametrize("name", ["photo", "rude"])
async def test_a_result_that_was_rejected_does_not_break_its_conversation(bank, run, name):
    async with bank(call(name), *[choosy] * 4, tools=[photo, rude]) as app:
        with pytest.raises(ModelError):
            await run(app.agent, **HERE)
        assert [(await run(app.agent, **HERE)).text for _ in range(2)] == ["Hello."] * 2
        stored = (await app.get(ChatMemory).messages("c"))[2]
    assert "outcome: success" in app.model.requests[-1].messages[2].content
    assert stored.images or stored.content == "forbidden words"


@pytest.mark.parametrize("name", ["photo", "rude"])
async def test_nor_does_one_that_the_provider_first_sees_with_a_later_question(bank, run, name):
    steps = call(name), ModelUnavailableError("Down."), *[choosy] * 3
    async with bank(*steps, tools=[photo, rude]) as app:
        with pytest.raises(ModelError):
            await run(app.agent, **HERE)
        assert [(await run(app.agent, **HERE)).text for _ in range(2)] == ["Hello."] * 2


async def test_nor_does_a_call_whose_arguments_are_rejected(bank, run):
    def filtered(request):
        sent = [c.arguments for message in request.messages for c in message.tool_calls]
        return ContentFilterError("Filtered.") if "forbidden" in str(sent) else "Hello."

    async with bank(call("rude", words="forbidden"), *[filtered] * 5, tools=[rude]) as app:
        with pytest.raises(ContentFilterError):
            await run(app.agent, **HERE)
        assert [(await run(app.agent, **HERE)).text for _ in range(2)] == ["Hello."] * 2


@pytest.mark.parametrize("status", [400, 404])
async def test_a_result_is_withheld_only_when_that_is_shown_to_help(bank, run, status):
    async with bank(call("rude"), ModelError("No.", status=status), "Hello.", tools=[rude]) as app:
        with pytest.raises(ModelError):
            await run(app.agent, **HERE)
        await run(app.agent, **HERE)
    assert app.model.requests[-1].messages[2].content == "forbidden words"


async def test_nor_does_an_image_that_an_earlier_model_took(bank):
    async with bank(call("photo"), "A cat.", choosy, choosy, tools=[photo]) as app:
        await app.agent.run("Look", **HERE)
        assert (await app.agent.run("Thanks", **HERE)).text == "Hello."


async def test_a_server_that_refuses_an_image_with_a_500_is_not_taken_to_be_down(server):
    refusal = Http(500, {"error": {"message": "image input is not supported"}})
    server.respond = lambda body: refusal if "image_url" in str(body) else "Hello."
    server.script(Call("photo"))
    async with application(photo)(config=server.config()) as app:
        with pytest.raises(ModelError):
            await app.agent.run("Look", **HERE)
        assert (await app.agent.run("Hello", **HERE)).text == "Hello."
    assert len(server.requests) == 4


@pytest.mark.parametrize("before", [[], [DELEGATE]])
async def test_deleting_a_conversation_ends_the_record_of_each_of_its_calls(bank, before):
    async with bank(*before, [BIG, call("pay", to="ann"), BIGGER]) as app:
        paused = await app.agent.run("Go", **HERE)
        denial = {paused.pending[1].id: Decision(False, "Too much.")}
        await app.agent.resume(paused.run_id, denial, by=Principal("boss"))
        [denied] = [record for record in await app.trail() if record.outcome == "denied"]
        await app.agent.delete_conversation("c")
        records = await app.trail()
    assert (denied.decided_by, denied.decision_reason) == ("boss", "Too much.")
    assert [record.outcome for record in records] == ["denied"] * (3 + len(before))
    assert denied in records and not app.paid


@pytest.mark.parametrize("before", [[], [DELEGATE]])
async def test_a_pause_stands_when_the_stream_is_left_at_its_announcement(bank, before):
    class Slow(ToolCallListener):
        async def on_event(self, event):
            if isinstance(event, ToolPaused):
                await asyncio.sleep(0.02)

    steps = *before, [BIG, BIGGER], "Paid.", "Done."
    async with bank(*steps, listeners=[Slow]) as app:
        await leave_at(ToolPaused, app.agent.stream("Go"))
        [state] = await app.get(RunStore).find()
        assert {record.outcome for record in await app.trail()} == {"paused"}
        await app.agent.resume(state.info.run_id, {pending.id: True for pending in state.pending})
    assert app.paid == [("bob", 600), ("bob", 700)]


SIGN_IN = call("sign_in", password="hunter2")
MAIL, BOUNCE = call("mail", body="It is hunter2."), call("mail", body="bounce hunter2")
TASK = call("billing", task="Sign in with hunter2.")


@pytest.mark.parametrize(
    "steps",
    [
        [SIGN_IN, MAIL, BOUNCE],
        [[MAIL, SIGN_IN]],
        [SIGN_IN, "Done.", MAIL],
        [SIGN_IN, TASK, MAIL, "Sent."],
        [TASK, SIGN_IN, "It was hunter2.", MAIL],
        [TASK, SIGN_IN, "Signed in.", "Done.", MAIL],
    ],
)
async def test_a_secret_that_the_model_copies_is_in_no_record(bank, run, steps):
    recorder = Recorder()
    last = call("mail", body="Dear boss, it is hunter2.")
    async with bank(*steps, last, tools=[Secrets], listeners=[recorder]) as app:
        while (result := await run(app.agent, **HERE)).status != "paused":
            pass
        records = await app.trail()
    assert result.pending[0].arguments == {"body": "Dear boss, it is ***."}
    files = [path.read_text() for path in Path().glob("audit.jsonl")]
    assert "hunter2" not in f"{records} {files} {recorder.of(ToolEvent)}"
    assert "Sent: It is hunter2." in str(app.model.requests)


async def test_a_record_is_masked_once_a_later_call_shows_that_it_holds_a_secret(bank):
    async with bank(MAIL, BOUNCE, "Done.", SIGN_IN, "Done.", tools=[Secrets]) as app:
        for _ in range(2):
            await app.agent.run("Go", **HERE)
        records, entries = await app.trail(), await every_entry(app)
    assert [record.outcome for record in records] == ["success", "raised", "success"]
    assert records[0].arguments == {"body": "It is ***."}
    assert len(entries) == 8 and "hunter2" not in str(entries)


async def every_entry(app):
    if Path("audit.jsonl").exists():
        return [*map(json.loads, Path("audit.jsonl").read_text().splitlines())]
    query = sqlalchemy.text("SELECT record FROM mainspring_audit")
    return await app.get(Database).read(lambda connection: connection.scalars(query).all())


@pytest.mark.parametrize(
    ("secret", "name", "is_shown"),
    [("4821", "pin", False), ("4821", "amount", True), ("4111111111111111", "amount", False)],
)
async def test_a_number_is_taken_for_a_secret_only_by_its_name_or_length(
    bank, secret, name, is_shown
):
    @tool(approval=True)
    def unlock(pin: int = 0, amount: int = 0) -> None: ...

    steps = call("sign_in", password=secret), call("unlock", **{name: int(secret)})
    async with bank(*steps, tools=[Secrets, unlock]) as app:
        [pending] = (await app.agent.run("Go")).pending
        assert (await app.trail())[-1].arguments == pending.arguments
    assert pending.arguments[name] == (int(secret) if is_shown else "***")


async def test_a_short_secret_is_not_looked_for_inside_other_numbers(bank):
    steps = call("sign_in", password="123"), call("pay", to="991234", amount=600)
    async with bank(*steps, tools=[Secrets]) as app:
        assert (await app.agent.run("Go")).pending[0].arguments["to"] == "991234"


@pytest.mark.parametrize(
    ("password", "text", "shown"),
    [
        ("12345678", "9912345678 or 12345678", None),
        ("postgres", "postgres-eu-1 runs postgres", None),
        ("postgres", "postgresql://app:postgres@db/x", "postgresql://app:***@db/x"),
        ("postgres", "user=postgres PGPASSWORD=postgres", "user=postgres PGPASSWORD=***"),
        ("12345678", '{"password": "12345678"}', '{"password": "***"}'),
        ("root", "Authorization: Bearer root", "Authorization: Bearer ***"),
        ("test1234", "latest1234 test1234", "latest1234 ***"),
        ("app_user", "app_users", None),
        ("my-app-db", "my-app-db-replica", None),
        ("postgres", "DB_PASS=postgres <password>postgres<", "DB_PASS=*** <password>***<"),
        ("test1234", "mysql -ptest1234", "mysql -p***"),
        ("postgres16", "postgres16-alpine, my-postgres16 or postgres16.conf", None),
        ("postgres16", "app:postgres16@db is postgres16.", "app:***@db is ***."),
        ("k9-Xw2-pq7", "x/k9-Xw2-pq7y", "x/***y"),
    ],
)
async def test_an_ordinary_word_is_masked_only_as_a_credential(bank, password, text, shown):
    def echo(text: str) -> str:
        got.append(text)
        return text

    got, recorder = [], Recorder()
    config = {"providers": {"deepseek": {"base_url": f"https://app:{password}@db.example"}}}
    steps = (lambda request: call("echo", text=request.messages[0].content)), "Done."
    async with bank(*steps, tools=[echo], listeners=[recorder], **config) as app:
        result = await app.agent.run(text)
    assert (result.messages[0].content, got, results(result)) == (
        text,
        [text],
        [(shown or text).replace("***", "[***]")],
    )
    assert recorder.of(ToolSucceeded)[0].call.arguments == {"text": shown or text}
