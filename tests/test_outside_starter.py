"""A starter in another package, installed by pip, needs only exported names."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

from tests.support.commands import write_project

MAINSPRING = [sys.executable, "-m", "mainspring_starters.cli"]
TOKEN = "ann-token-0123456789"


@pytest.fixture
def installed(isolated, monkeypatch):
    source, target = Path(__file__).parent / "outside_starter", Path("site").absolute()
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", target]
    subprocess.run([*pip, source], check=True)
    monkeypatch.setenv("PYTHONPATH", str(target), prepend=os.pathsep)


@contextmanager
def served():
    command = [*MAINSPRING, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            assert line.startswith("Serving on"), line
            with httpx2.Client(base_url=line.split()[-1], trust_env=False) as http:
                yield http
        finally:
            process.terminate()


def output_of(*arguments):
    return subprocess.check_output([*MAINSPRING, *arguments], text=True)


@pytest.mark.timeout(600)
def test_its_table_its_route_its_page_and_its_command_work(installed, server):
    tokens = {"ann": {"token": TOKEN, "roles": ["writer"]}}
    source = "from acme_notes.starter import NotesStarter as App"
    write_project(server, source, web={"tokens": tokens})
    with served() as http:
        assert http.post("/notes", json={"text": "Buy lamps"}).status_code == 401
        http.headers["Authorization"] = f"Bearer {TOKEN}"
        assert http.post("/notes", json={"text": "Buy lamps"}).status_code == 201
        [row] = http.get("/pages/notes").json()["rows"]
        assert [cell["text"] for cell in row] == ["ann", "Buy lamps"]
    assert "List the notes." in output_of("--help")
    assert output_of("notes") == "ann  Buy lamps\n"
