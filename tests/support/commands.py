"""The `mainspring` command, run in this process or on a real pseudo-terminal."""

import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

from click.testing import CliRunner

from mainspring_starters.cli import main


def mainspring(*arguments, input=None):
    """Leaves behind no import path, and no module from the working directory."""
    try:
        with patch.object(sys, "path", list(sys.path)):
            return CliRunner().invoke(
                main, list(map(str, arguments)), input, catch_exceptions=False
            )
    finally:
        for path in Path().rglob("*.py"):
            sys.modules.pop(path.stem, None)


def write_project(server, source, **config):
    """`source` defines the class `App`, whose provider is `server`."""
    Path("project.py").write_text(source, "utf-8")
    settings = {"application": "project:App", **server.config(), **config}
    Path("application.yml").write_text(json.dumps(settings), "utf-8")


class Terminal:
    def __init__(self, *arguments):
        self.screen, self._seen = "", 0
        self._keyboard, device = os.openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "mainspring_starters.cli", *arguments],
            **dict.fromkeys(("stdin", "stdout", "stderr"), device),
            # A test runner in the background passes on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(device)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)

    def type(self, line):
        os.write(self._keyboard, f"{line}\n".encode())

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)

    def wait_for(self, text):
        """Returns what appeared since the last wait, up to `text`."""
        deadline = time.monotonic() + 60
        while (at := self.screen.find(text, self._seen)) < 0:
            assert time.monotonic() < deadline, f"no {text!r} in:\n{self.screen}"
            if select.select([self._keyboard], [], [], 0.1)[0]:
                self.screen += os.read(self._keyboard, 65536).decode(errors="replace")
        start, self._seen = self._seen, at + len(text)
        return self.screen[start:at]
