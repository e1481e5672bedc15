"""The mock server, in a process of its own."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent


@contextmanager
def mock_server(python=sys.executable):
    with subprocess.Popen([python, HERE / "mock_server.py"], stdout=subprocess.PIPE) as server:
        try:
            yield server.stdout.readline().decode().strip()
        finally:
            server.terminate()
