import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import mainspring, write_project
from tests.support.server import Call

SOURCE = """
import os
from pydantic import BaseModel, SecretStr
from mainspring import ToolCallListener, bean, settings, tool
from mainspring_starters import AgentStarter

@settings("bank")
class Bank(BaseModel):
    pin: SecretStr = SecretStr("")

class Watcher(ToolCallListener):
    def __init__(self, bank: Bank): ...

@tool(approval=True, roles=["clerk"])
def pay(amount: int) -> str: ...

class Guard:
    order = 5
    async def advise(self, request, call_next): ...

class App(AgentStarter):
    tools = [pay]
    listeners = [Watcher]
    advisors = [Guard]

class Broken(App):
    @bean
    def connection(self, bank: Bank) -> int:
        key = os.environ["DEEPSEEK_API_KEY"]
        raise OSError(f"refused {bank.pin.get_secret_value()} and {key}\\x1b[2J")
"""


def rows(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_check_shows_the_application_without_calling_a_model(server, monkeypatch):
    write_project(server, SOURCE, bank={"pin": "4711"})
    monkeypatch.setenv("MAINSPRING_PROVIDERS__MOCK__MODEL", "big")
    result = mainspring("check")
    assert {
        "Bank Bank",
        "pay(amount) approval; roles: clerk",
        "Watcher",
        "Guard order: 5",
        "default mock pay",
        "bank.pin *** application.yml",
    } <= set(rows(result))
    assert any(
        r.startswith("providers.mock.model big") and "environment" in r for r in rows(result)
    )
    assert (result.exit_code, server.requests) == (0, [])


def test_a_failure_names_the_line_that_raised_it(server):
    write_project(server, SOURCE.replace('os.environ["DEEPSEEK_API_KEY"]', "1 / 0"))
    last = mainspring("check", "--app", "project:Broken").stderr.splitlines()[-1]
    assert last == f"Raised at {Path('project.py').absolute()}:29, in connection."


def test_a_bean_that_raises_is_one_message_with_its_place_and_no_secret(server, monkeypatch):
    write_project(server, SOURCE, bank={"pin": "a-long-pin-code"})
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-0123456789")
    result = mainspring("check", "--app", "project:Broken")
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.splitlines() == [
        "Error: OSError: refused *** and ***\\x1b[2J",
        "This happened while starting the bean Broken.connection.",
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [("class App(:\n", "SyntaxError"), ("1 / 0\n", "project.py:1"), ("import nope\n", "'nope'")],
)
def test_a_module_that_cannot_be_imported_is_one_message(server, source, message):
    write_project(server, source)
    result = mainspring("check")
    assert result.exit_code == 1
    assert message in result.stderr and "Traceback" not in result.stderr


def test_a_new_project_passes_its_own_test():
    assert mainspring("new", "my project").exit_code == 0
    command = [sys.executable, "-m", "pytest", "-q", "-p", "mainspring.testing.plugin"]
    only_ours = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd="my project", env=only_ours, capture_output=True, text=True)
    assert "1 passed" in done.stdout


def test_a_new_project_answers_through_its_tool(server, monkeypatch):
    mainspring("new", ".", "--provider", "deepseek")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-0123456789")
    server.script(Call("count_stock", item="lamp"), "Twelve.")
    result = mainspring("ask", "Lamps?", "--set", f"providers.deepseek.base_url={server.url}")
    assert result.stdout == "Twelve.\n"
    assert "lamp: 12 in stock." in result.stderr


def test_new_leaves_a_folder_with_files_alone():
    Path("README.md").write_text("mine")
    result = mainspring("new", ".")
    assert (result.exit_code, result.stderr) == (1, "Error: . is not empty.\n")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("README.md", "mine")]
