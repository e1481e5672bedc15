import os

import pytest
from hypothesis import settings

from mainspring import RunFinished, TextDelta, TextReset, TurnStarted
from tests.support.server import ModelServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test runs in an empty folder, without the developer's settings and keys."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("MAINSPRING_") or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture(params=["plain", "streamed"])
def run(request):
    """`agent.run`, or `agent.stream` with a check that what it showed is the answer."""

    async def plain(agent, question="Go.", **options):
        return await agent.run(question, **options)

    async def streamed(agent, question="Go.", **options):
        shown = ""
        async for event in agent.stream(question, **options):
            if isinstance(event, TurnStarted | TextReset):
                shown = ""
            elif isinstance(event, TextDelta):
                shown += event.text
        assert isinstance(event, RunFinished)
        assert event.result.status == "paused" or shown == event.result.text
        return event.result

    return plain if request.param == "plain" else streamed
