"""Finding the servers that `scripts/services.sh` provides, and waiting for them."""

import asyncio
import inspect
import os
import shutil
import socket
import time
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"


def program(name, *folders):
    """Its path. Without it the test is skipped, except in CI, where it fails."""
    places = [os.environ["PATH"], *folders, *TOOLS.glob("*/bin")]
    if found := shutil.which(name, path=os.pathsep.join(map(str, places))):
        return Path(found).resolve()
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up(f"{name} is not installed. scripts/services.sh installs it.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {condition}"
        time.sleep(0.02)
    return value


async def until(condition, seconds=60):
    """`wait_until` on an event loop. The condition may be async."""
    async with asyncio.timeout(seconds):
        while not (value := await found if inspect.isawaitable(found := condition()) else found):
            await asyncio.sleep(0.005)
    return value
