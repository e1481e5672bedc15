import asyncio
import contextvars
import logging
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import pytest
from pydantic import BaseModel, SecretStr

from mainspring import (
    ConfigurationError,
    Inject,
    Principal,
    ToolCall,
    ToolCallListener,
    ToolContext,
    ToolError,
    ToolEvent,
    ToolFailed,
    bean,
    tool,
)
from mainspring.testing import call
from mainspring_starters import AgentStarter
from tests.support.apps import Recorder, Spy, application, outcomes, results, scripted

SECRET = "sk-very-secret-1234"


@pytest.mark.parametrize(
    ("error", "seen"),
    [
        (ToolError("Already refunded."), "Error: Already refunded."),
        (KeyError(SECRET), "Error: The tool failed with KeyError."),
        (TimeoutError(), "Error: The tool failed with TimeoutError."),
        (SystemExit(), "Error: The tool failed with RuntimeError."),
        (StopIteration(), "Error: The tool failed with RuntimeError."),
    ],
)
def test_the_model_sees_a_tool_errors_text_and_only_the_type_of_others(error, seen):
    @tool(read_only=True)
    def fail():
        raise error

    recorder = Recorder()
    with scripted(application(fail, listeners=[recorder]), call("fail"), "Sorry.") as app:
        assert results(app.ask("Go")) == [seen]
    assert [event.reason for event in recorder.of(ToolFailed)] == ["raised"]


def test_a_tools_exception_is_logged_with_its_text_less_its_secrets(caplog):
    def fail(pin: SecretStr):
        raise KeyError(f"row 7 {SECRET} {pin.get_secret_value()} at db://app:{SECRET[::-1]}@host")

    config = {"providers": {"deepseek": {"api_key": SECRET}}}
    with scripted(application(fail), call("fail", pin="4711"), "Sorry.", config=config) as app:
        app.ask("Go")
    assert "row 7 *** *** at db://app:***@host" in caplog.text


class Login(BaseModel):
    pin: SecretStr


def test_secrets_reach_the_tool_and_nothing_else(caplog):
    caplog.set_level(logging.DEBUG)

    def sign_in(logins: list[Login]):
        raise ToolError(f"{logins[0].pin.get_secret_value()} is wrong for {SECRET}")

    recorder = Recorder()
    config = {"providers": {"deepseek": {"api_key": SECRET}}}
    steps = call("sign_in", logins=[{"pin": "4711"}]), "No."
    with scripted(application(sign_in, listeners=[recorder]), *steps, config=config) as app:
        assert results(app.ask("Sign in")) == ["Error: [***] is wrong for [***]"]
    assert [e.call.arguments for e in recorder.of(ToolEvent)] == [{"logins": [{"pin": "***"}]}] * 3
    assert SECRET not in repr(app.model.requests) + caplog.text


@pytest.mark.parametrize(
    "mistake",
    [
        call("sign_in", login=f'{{"pin": "{SECRET}"}}'),
        call("sign_in", login={"pinn": SECRET}),
        call("sign_in", login=SECRET),
        call("sign_in", pin=SECRET),
        call("signin", login={"pin": SECRET}),
        ToolCall("unreadable", raw=SECRET, error="Cut off."),
    ],
)
def test_a_misplaced_secret_is_masked_too(mistake):
    def sign_in(login: Login):
        return login.pin.get_secret_value()

    recorder = Recorder()
    with scripted(application(sign_in, listeners=[recorder]), mistake, "Done.") as app:
        app.ask("Go")
    assert SECRET not in repr(recorder.of(ToolEvent))


@pytest.mark.parametrize(("retries", "attempts"), [(None, 1), (2, 3)])
def test_a_tool_is_retried_only_if_it_says_so(retries, attempts):
    tried = []

    @tool(retries=retries)
    def flaky():
        tried.append(1)
        raise OSError

    with scripted(application(flaky), call("flaky"), "Sorry.") as app:
        app.ask("Go")
    assert len(tried) == attempts


def test_after_a_time_out_the_call_is_unknown_and_no_write_follows_or_repeats_it():
    ran, release = [], threading.Event()

    @tool(timeout=0.05, retries=3)
    def slow():
        ran.append("slow")
        release.wait()

    @tool(read_only=True)
    def look():
        return "seen"

    kind = application(slow, look, Spy("write", ran))
    steps = [call("slow"), call("write"), call("look")], call("slow"), "Unsure."
    with scripted(kind, *steps, config={"executor": {"max_threads": 1}}) as app:
        assert outcomes(app.ask("Go")) == ["unknown", "denied", "success", "denied"]
    release.set()
    assert ran == ["slow"]


def test_a_hung_sync_tool_does_not_keep_the_process_alive():
    program = """
import time
from mainspring import ChatClient, tool
from mainspring.testing import ScriptedModel, call
from mainspring_starters import AgentStarter
@tool(timeout=0.05)
def hang(): time.sleep(1000)
with AgentStarter(beans={ChatClient: ScriptedModel(call("hang"), "Done.")}) as app:
    print(app.ask("Go", tools=[hang]).text)
"""
    assert subprocess.check_output([sys.executable, "-c", program], timeout=60) == b"Done.\n"


def test_a_sync_tool_sees_the_callers_context_variables():
    tenant = contextvars.ContextVar("tenant")

    def who():
        return tenant.get()

    with scripted(application(who), call("who"), "Done.") as app:
        tenant.set("acme")
        assert results(app.ask("Go")) == ["acme"]


@pytest.mark.parametrize(("required", "runs"), [(False, 1), (True, 0)])
def test_only_a_required_listeners_failure_stops_a_tool(required, runs, caplog):
    class Broken(ToolCallListener):
        async def on_tool_start(self, event):
            raise OSError("disk full")

    Broken.required, ran = required, []
    with scripted(application(Spy("f", ran), listeners=[Broken]), call("f"), "Done.") as app:
        assert app.ask("Go").text == "Done."
    assert len(ran) == runs
    assert "disk full" in caplog.text


class Session:
    def __init__(self):
        self.thread = threading.current_thread()


def transactional(log, kind):
    class Sync(AgentStarter):
        @bean(scope="call")
        def session(self) -> Iterator[Session]:
            try:
                yield Session()
                log.append("commit")
            except ToolError:
                log.append("rollback")
                raise

    class Async(Sync):
        @bean(scope="call")
        async def session(self) -> AsyncIterator[Session]:
            with contextmanager(super().session)() as session:
                yield session

    return {"sync": Sync, "async": Async}[kind]


def sync_write(fail: bool, session: Inject[Session]):
    if fail:
        raise ToolError("No.")


async def async_write(fail: bool, session: Inject[Session]):
    sync_write(fail, session)


@pytest.mark.parametrize("kind", ["sync", "async"])
@pytest.mark.parametrize("write", [sync_write, async_write])
def test_a_call_scoped_bean_is_closed_before_the_outcome_is_reported(kind, write):
    log = []

    class Reporter(ToolCallListener):
        def on_tool_success(self, event):
            log.append("success")

    class App(transactional(log, kind)):
        tools, listeners = [write], [Reporter]

    steps = [call(write.__name__, fail=fail) for fail in (False, True)]
    with scripted(App, steps, "Done.") as app:
        app.ask("Go")
    assert log == ["commit", "success", "rollback"]


async def test_a_timed_out_sync_tool_keeps_its_beans_in_its_own_thread_until_it_returns():
    log, release = [], threading.Event()

    @tool(timeout=0.05)
    def slow(session: Inject[Session]):
        release.wait()
        log.append(session.thread is threading.current_thread())

    class App(transactional(log, "sync")):
        tools = [slow]

    async with scripted(App, call("slow"), "Unsure.") as app:
        await app.agent.run("Go")
        assert log == []
        release.set()
        while len(log) < 2:
            await asyncio.sleep(0.01)
    assert log == [True, "commit"]


def test_a_singleton_cannot_take_a_call_scoped_bean():
    class App(transactional([], "sync")):
        @bean
        def holder(self, session: Session) -> int: ...

    with pytest.raises(ConfigurationError, match=r"Inject\[Session\]"):
        scripted(App).__enter__()


def test_a_missing_injected_bean_stops_start_up():
    def needy(number: Inject[int]): ...

    with pytest.raises(ConfigurationError, match="the tool needy -> int"):
        scripted(application(needy)).__enter__()


def test_a_call_scoped_bean_can_take_the_context():
    def whose(name: Inject[str]):
        return name

    class App(application(whose)):
        @bean(scope="call")
        def name(self, context: ToolContext) -> str:
            return context.principal.id

    with scripted(App, call("whose"), "Done.") as app:
        assert results(app.ask("Go", principal=Principal("ann"))) == ["ann"]


def forged_principal(who: Principal): ...
def forged_bean(login: Login): ...


@pytest.mark.parametrize("function", [forged_principal, forged_bean])
def test_the_model_cannot_be_left_to_supply_a_principal_or_a_bean(function):
    class App(application(function)):
        @bean
        def login(self) -> Login:
            return Login(pin="1")

    with pytest.raises(ConfigurationError, match=r"ToolContext|Inject\[Login\]"):
        scripted(App).__enter__()


class Misnamed(ToolCallListener):
    def on_tool_succeeded(self, event): ...


@pytest.mark.parametrize("listener", [Misnamed, print])
def test_a_listener_that_would_never_be_called_stops_start_up(listener):
    with pytest.raises(ConfigurationError, match=r"'on_tool_success'|no listener"):
        scripted(application(listeners=[listener])).__enter__()
