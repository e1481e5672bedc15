import asyncio
import logging
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from pydantic import BaseModel, SecretStr

from mainspring import (
    ChatClient,
    Decision,
    MainspringError,
    Principal,
    RunStore,
    StoreError,
    ToolCall,
    ToolError,
    bean,
    tool,
)
from mainspring.testing import ScriptedModel, call
from mainspring_starters import AuditStarter, SqlStarter
from mainspring_starters.audit import AuditFilter, AuditLog
from mainspring_starters.audit.file import FileAuditLog
from tests.support.apps import scripted
from tests.support.server import Call, Http

ANN = Principal("ann", roles=["customer"])


class Shop:
    def __init__(self):
        self.refunds = []
        self.waiting = asyncio.Event()

    @tool(approval=lambda args: args["amount"] > 500)
    def refund(self, amount: int) -> str:
        self.refunds.append(amount)
        return "refunded"

    @tool
    def fail(self) -> str:
        raise ToolError("Out of stock.")

    @tool(timeout=0.01)
    async def slow(self) -> None:
        await asyncio.sleep(60)

    @tool
    async def wait(self) -> None:
        self.waiting.set()
        await asyncio.sleep(60)

    @tool(roles=["staff"])
    def close_shop(self) -> None: ...


def shop(*bases_then_script, config=None):
    bases = tuple(item for item in bases_then_script if isinstance(item, type))
    model = ScriptedModel(*bases_then_script[len(bases) :])
    return type("App", bases, {"tools": [Shop]})(beans={ChatClient: model}, config=config)


async def trail(app, **where):
    return list(reversed(await app.get(AuditLog).query(AuditFilter(**where))))


async def test_variables_and_all_claims_but_the_tenant_stay_out_of_records(Audited):
    who = Principal("ann", claims={"tenant": "acme", "email": "private"})
    async with shop(Audited, call("refund", amount=600), "Done.") as app:
        paused = await app.agent.run("Go.", principal=who, variables={"plan": "private"})
        records = await trail(app)
        await app.agent.resume(paused.run_id, {paused.pending[0].id: True}, by=who)
        records += await trail(app)
    assert [record.outcome for record in records] == ["paused", "success"]
    assert {record.tenant for record in records} == {"acme"}
    assert not any("private" in record.to_json() for record in records)


async def test_a_record_says_who_did_what_where(Audited):
    async with shop(Audited, call("refund", amount=5), "Done.") as app:
        result = await app.agent.run("Go.", principal=ANN, conversation_id="c1")
        [record] = await trail(app)

    assert (record.tool, record.arguments, record.outcome) == ("refund", {"amount": 5}, "success")
    assert (record.principal, record.roles, record.agent) == ("ann", ("customer",), "default")
    assert (record.run_id, record.conversation_id) == (result.run_id, "c1")
    assert record.call_id == result.tool_calls[0].id
    assert record.duration > 0 and record.approved is None


async def test_every_kind_of_failed_attempt_has_one_record(Audited):
    broken = ToolCall("refund", raw='{"amount": \x00', error="The JSON is cut off.")
    calls = [call("refund", amount="lots"), broken, call("rob"), call("close_shop"), call("fail")]
    async with shop(Audited, calls, call("slow"), "Done.") as app:
        await app.agent.run("Go.", principal=ANN)
        records = await trail(app)

    assert [(r.tool, r.outcome, r.reason) for r in records] == [
        ("refund", "invalid", "invalid"),
        ("refund", "invalid", "invalid"),
        ("rob", "unknown_tool", "unknown_tool"),
        ("close_shop", "denied", "denied"),
        ("fail", "raised", "raised"),
        ("slow", "unknown", "timeout"),
    ]
    assert records[1].raw == broken.raw
    assert records[4].error == "Error: Out of stock."


async def test_cancelling_records_the_running_call_and_the_one_behind_it(Audited):
    async with shop(Audited, [call("wait"), call("refund", amount=1)]) as app:
        task = asyncio.create_task(app.agent.run("Go."))
        await app.get(Shop).waiting.wait()
        assert [record.in_flight for record in await trail(app)] == [True]
        task.cancel()
        await asyncio.wait([task])

        assert [(r.tool, r.outcome, r.reason) for r in await trail(app)] == [
            ("wait", "unknown", "cancelled"),
            ("refund", "cancelled", "cancelled"),
        ]


async def test_a_paused_call_is_on_record_and_then_shows_who_decided(Audited):
    calls = [call("refund", amount=600), call("refund", amount=700)]
    async with shop(Audited, calls, "Done.") as app:
        paused = await app.agent.run("Go.", principal=ANN)
        assert [record.outcome for record in await trail(app)] == ["paused", "paused"]
        first, second = paused.pending
        decisions = {first.id: True, second.id: Decision(False, "Too much.")}
        await app.agent.resume(paused.run_id, decisions, by=Principal("boss"))
        records = await trail(app)

    assert [(r.outcome, r.approved, r.decided_by, r.decision_reason) for r in records] == [
        ("denied", False, "boss", "Too much."),
        ("success", True, "boss", None),
    ]
    assert {record.principal for record in records} == {"ann"}


async def test_a_tool_does_not_run_while_its_start_cannot_be_recorded():
    script = [call("refund", amount=1), "Sorry.", call("refund", amount=2), "Done."]
    async with shop(AuditStarter, *script) as app:
        Path("audit.jsonl").unlink()
        Path("audit.jsonl").mkdir()
        refused = await app.agent.run("Go.")
        Path("audit.jsonl").rmdir()
        await app.agent.run("Again.")

        assert "could not be recorded" in refused.messages[2].content
        assert app.get(Shop).refunds == [2]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
async def test_a_full_disk_stops_the_tool_and_the_log_says_why(caplog):
    config = {"audit": {"path": "/dev/full"}}
    async with shop(AuditStarter, call("refund", amount=1), "Sorry.", config=config) as app:
        await app.agent.run("Go.")
        assert app.get(Shop).refunds == []
    assert "No space left on device" in caplog.text


def test_a_path_that_cannot_be_written_stops_start_up():
    Path("taken").touch()
    with pytest.raises(StoreError, match=r"Cannot open the audit trail .*taken"):
        shop(AuditStarter, config={"audit": {"path": "taken/audit.jsonl"}}).__enter__()


@pytest.mark.parametrize("bases", [(AuditStarter, SqlStarter), (SqlStarter, AuditStarter)])
async def test_the_database_is_used_whichever_base_comes_first(bases):
    async with shop(*bases, call("refund", amount=1), "Done.") as app:
        await app.agent.run("Go.", conversation_id="c1")
        await app.agent.delete_conversation("c1")
        assert len(await trail(app)) == 1
    assert not Path("audit.jsonl").exists()


async def test_a_path_that_was_asked_for_wins_over_the_database():
    config = {"audit": {"path": "logs/calls.jsonl"}}
    async with shop(SqlStarter, AuditStarter, call("fail"), "Done.", config=config) as app:
        await app.agent.run("Go.")
    assert "Out of stock." in Path("logs/calls.jsonl").read_text()


async def test_an_application_can_bring_its_own_log():
    class Elsewhere(AuditStarter):
        @bean
        def trail(self) -> AuditLog:
            return FileAuditLog(Path("elsewhere.jsonl"))

    async with shop(Elsewhere, call("fail"), "Done.") as app:
        await app.agent.run("Go.")
    assert [path.name for path in Path().iterdir()] == ["elsewhere.jsonl"]


def test_auditing_to_a_file_does_not_load_sqlalchemy():
    program = """
        import sys
        from mainspring import ChatClient
        from mainspring.testing import ScriptedModel
        from mainspring_starters import AuditStarter
        with AuditStarter(beans={ChatClient: ScriptedModel()}):
            print("sqlalchemy" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", textwrap.dedent(program)]) == b"False\n"


@pytest.mark.parametrize(("dies", "outcome"), [("inside", "unknown"), ("after", "success")])
async def test_a_killed_process_leaves_one_true_record_also_after_resuming(dies, outcome):
    program = f"""
        import os
        from mainspring import ChatClient, ToolCallListener
        from mainspring.testing import ScriptedModel, call
        from mainspring_starters import AuditStarter, SqlStarter
        def refund(amount: int):
            if {dies!r} == "inside":
                os.kill(os.getpid(), 9)
        class Killer(ToolCallListener):
            def on_tool_success(self, event):
                os.kill(os.getpid(), 9)
        class App(AuditStarter, SqlStarter):
            tools, listeners = [refund], [Killer]
        with App(beans={{ChatClient: ScriptedModel(call("refund", amount=1))}}) as app:
            app.ask("Go.")
    """
    assert subprocess.run([sys.executable, "-c", textwrap.dedent(program)]).returncode == -9

    async with shop(AuditStarter, SqlStarter, "It may have failed.") as app:
        [crashed] = await app.get(RunStore).find(statuses=["running"])
        await app.agent.resume(crashed.info.run_id)
        assert [record.outcome for record in await trail(app)] == [outcome]
        assert app.get(Shop).refunds == []


class Login(BaseModel):
    user: str
    password: SecretStr


async def test_planted_secrets_reach_no_log_record_or_error(Audited, server, caplog):
    key, password, leaked = "sk-planted-in-config", "planted-in-argument", "planted-in-exception"

    @tool(approval=True)
    def sign_in(logins: list[Login], note: str) -> None:
        raise RuntimeError(f"{key} {logins[0].password.get_secret_value()} {leaked}")

    def complain(login: Login) -> None:
        raise ToolError(f"{login.password.get_secret_value()} is wrong for {key}")

    class App(Audited):
        tools = [sign_in, complain]

    login = {"user": "ann", "password": password}
    server.script(
        Call("sign_in", logins=[login], note=f"use {key}"),
        Call("complain", login=login),
        Call("complain", login={"password": [password]}),
        Http(401, {"error": {"message": f"bad key {key}"}}),
    )
    for logger in (None, "mainspring", "mainspring_starters"):
        caplog.set_level(logging.DEBUG, logger)
    async with App(config=server.config(api_key=key)) as app:
        paused = await app.agent.run("Go.")
        with pytest.raises(MainspringError) as failure:
            approval = {paused.pending[0].id: Decision(True, f"checked with {key}")}
            await app.agent.resume(paused.run_id, approval)
        records = await trail(app)

    assert [record.outcome for record in records] == ["unknown", "raised", "invalid"]
    assert records[0].arguments == {
        "logins": [{"user": "ann", "password": "***"}],
        "note": "use ***",
    }
    files = "".join(path.read_text() for path in Path().glob("*.jsonl"))
    assert "planted" not in f"{records} {files} {failure.value!r}"
    assert f"*** *** {leaked}" in caplog.text  # an exception's own text is for the log alone
    assert key not in caplog.text and password not in caplog.text


@pytest.mark.parametrize(
    "attempt",
    [
        call("sign_in", login='{"user": "ann", "password": "planted"}'),
        call("sign_in", login={"user": "ann", "pasword": "planted"}),
        call("sign_in", password="planted"),
        call("sing_in", login={"user": "ann", "password": "planted"}),
        ToolCall("", raw='{"name": "sign_in", "login": {"password": "planted', error="Cut off."),
    ],
)
async def test_a_secret_argument_that_the_model_misplaced_is_not_recorded(attempt):
    def sign_in(login: Login) -> None: ...

    async with shop(AuditStarter, attempt, "Done.") as app:
        await app.agent.run("Go.", tools=[sign_in])
        assert len(await trail(app)) == 1
    assert "planted" not in Path("audit.jsonl").read_text()


def test_a_path_can_have_any_name():
    class Both(AuditStarter, SqlStarter):
        pass

    with scripted(Both, call("absent"), "Done.", config={"audit": {"path": "off"}}) as app:
        app.ask("Go")
    assert '"absent"' in Path("off").read_text()
