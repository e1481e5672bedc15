import asyncio
import signal
import socket
import sys
import threading
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
import yaml

from tests.starters.web.desk import SSE, events_in
from tests.support.commands import mainspring
from tests.support.server import Events, chunk
from tests.support.services import until


@pytest.fixture(autouse=True)
def application(server, isolated):
    Path("application.yml").write_text(yaml.safe_dump(server.config()))


@asynccontextmanager
async def serving():
    command = [sys.executable, "-m", "mainspring_starters.cli", "serve", "--port", "0"]
    process = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
    try:
        line = (await process.stderr.readline()).decode()
        assert line.startswith("Serving on http://127.0.0.1:"), line
        async with httpx2.AsyncClient(base_url=line.split()[-1], trust_env=False) as http:
            yield process, http
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


@pytest.mark.parametrize(("signals", "ending"), [(1, "run_finished"), (2, "error")])
async def test_one_signal_lets_a_run_finish_and_a_second_cancels_it(server, signals, ending):
    release = threading.Event()
    server.script(Events(chunk({"content": "Hi."}), release, chunk(finish="stop"), "[DONE]"))
    async with serving() as (process, http):

        async def not_ready():
            return (await http.get("/ready")).status_code == 503

        async with http.stream("POST", "/ask", content="Go", headers=SSE) as response:
            process.send_signal(signal.SIGTERM)
            await until(not_ready)
            release.set() if signals == 1 else process.send_signal(signal.SIGINT)
            await response.aread()
        assert events_in(response)[-1]["type"] == ending
        assert (await process.wait(), await process.stderr.read()) == (0, b"")


def test_another_address_needs_authentication():
    result = mainspring("serve", "--host", "0.0.0.0")
    assert result.exit_code == 1
    assert "Set web.tokens" in result.output


def test_a_port_that_is_taken_is_a_plain_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = mainspring("serve", "--port", str(taken.getsockname()[1]))
    assert result.exit_code == 1
    assert "Cannot listen on 127.0.0.1" in result.output
