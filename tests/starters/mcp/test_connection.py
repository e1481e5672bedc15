import asyncio
import json
import os
import signal
from pathlib import Path

import pytest

from mainspring import ConfigurationError
from mainspring.testing import call
from tests.starters.mcp.helpers import App, alive, lines, peer
from tests.support.services import until


async def test_a_child_gets_only_the_environment_that_it_was_given(monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-not-for-children")
    monkeypatch.setenv("UNRELATED", "1")
    async with App(a=peer(env={"GIVEN": 1})) as app:
        seen = json.loads((await app.use("env")).content)
    assert seen["GIVEN"] == "1" and not seen.keys() & {"DEEPSEEK_API_KEY", "UNRELATED"}


async def test_closing_leaves_no_process_and_no_task():
    before = asyncio.all_tasks()
    async with App(a=peer(), b=peer(prefix="b")):
        assert len(alive()) == 2
    assert alive() == [] and asyncio.all_tasks() == before


async def test_a_call_that_kills_its_server_is_unknown_and_not_repeated():
    async with App(a=peer(), b=peer(prefix="b")) as app:
        lost = await app.use("die")
        others = [await app.use(name, text="hi") for name in ("b_echo", "echo")]

    assert lost.outcome == "unknown" and "Do not repeat it" in lost.content
    assert [message.content for message in others] == ["hi", "hi"]
    assert lines("calls") == ["die", "echo", "echo"]


async def test_a_server_that_died_while_idle_costs_no_call():
    async with App(a=peer()) as app:
        os.kill(alive()[0], signal.SIGKILL)
        await until(lambda: not alive())
        assert (await app.use("echo", text="hi")).content == "hi"


async def test_a_server_that_stays_away_fails_its_calls_as_not_run_until_it_is_back():
    async with App(a=peer()) as app:
        Path("broken").touch()
        await app.use("die")
        away = await app.use("echo", text="hi")
        Path("broken").unlink()
        back = await app.use("echo", text="hi")

    assert away.outcome == "raised" and "unavailable. The tool did not run" in away.content
    assert back.content == "hi"


async def test_a_hung_server_is_replaced_off_the_next_calls_clock():
    async with App(a=peer(timeout=0.5, probe_timeout=0.1)) as app:
        assert (await app.use("sleep", seconds=60)).outcome == "unknown"
        assert (await app.use("echo", text="hi")).content == "hi"
        assert len(lines("pids")) == 2 and len(alive()) == 1


async def test_a_busy_server_is_not_killed_because_another_call_timed_out():
    async with App(a=peer(probe_timeout=0.2, tools={"echo": {"timeout": 0.05}})) as app:
        app.model.then(call("sleep", seconds=1))
        long = asyncio.create_task(app.agent.run("Go."))
        await until(lambda: lines("calls"))
        assert (await app.use("echo", text="hi")).outcome == "unknown"
        app.model.then("Done.")

        assert (await long).messages[2].outcome == "success"
        assert (await app.use("env")).outcome == "success"
    assert len(lines("pids")) == 1


async def test_a_failed_start_quotes_the_servers_last_words_without_its_secret(caplog):
    Path("broken").touch()
    caplog.set_level("INFO", "mainspring_starters")
    with pytest.raises(ConfigurationError, match=r"servers\.a: .*cannot sign in with \*\*\*"):
        await App(a=peer(env={"TOKEN": "planted-token"})).__aenter__()
    assert "cannot sign in" in caplog.text and "planted" not in caplog.text


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"command": "./missing --flag"}, r"No such file.*missing"),
        (peer(env={"ENDLESS": 1}), "longer than 1000 pages"),
        (peer(env={"START_DELAY": 60}, connect_timeout=0.3), "no answer within connect_timeout"),
    ],
)
async def test_a_server_that_cannot_be_used_stops_start_up_and_is_ended(settings, problem):
    with pytest.raises(ConfigurationError, match=problem):
        await App(a=settings).__aenter__()
    assert alive() == []


async def test_cancelling_start_up_leaves_no_process():
    opening = asyncio.create_task(App(a=peer(env={"START_DELAY": 0.5})).__aenter__())
    await until(alive)
    opening.cancel()
    await asyncio.wait([opening])
    assert alive() == []


async def test_an_optional_server_joins_when_it_comes_up():
    Path("broken").touch()
    async with App(["echo"], a=peer(optional=True)) as app:
        assert not app.offered
        Path("broken").unlink()
        await until(lambda: app.offered)
        assert (await app.use("echo", text="hi")).content == "hi"


async def test_a_late_server_offers_nothing_if_its_settings_name_an_unknown_tool(caplog):
    Path("broken").touch()
    async with App(a=peer(optional=True, tools={"dye": {"approval": True}})) as app:
        Path("broken").unlink()
        await until(lambda: "mcp_tools_withheld" in caplog.text)
        assert not app.offered


async def test_a_disabled_server_is_not_started():
    async with App(a=peer(enabled=False)) as app:
        assert not app.offered and not lines("pids")
