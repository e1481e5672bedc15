"""Temporal's development server on loopback."""

import atexit
import os
import secrets
import subprocess
from functools import cache

from tests.support.services import free_port, program


class Temporal:
    def __enter__(self):
        self._port = free_port()
        self.address = f"127.0.0.1:{self._port}"
        options = ["--headless", "--ip=127.0.0.1", f"--port={self._port}", "--log-level=never"]
        self.process = subprocess.Popen(
            [program("temporal"), "server", "start-dev", *options],
            stdout=subprocess.PIPE,
            env=os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"},  # it calls no other host
        )
        assert self.process.stdout.readline(), "Temporal did not start"
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.communicate()

    def settings(self, **settings):
        """The `temporal` section, with a queue that nothing else uses."""
        return {"address": self.address, "queue": f"queue-{secrets.token_hex(6)}", **settings}


@cache
def shared_temporal():
    """One server for the whole test run."""
    server = Temporal().__enter__()
    atexit.register(server.__exit__)
    return server
