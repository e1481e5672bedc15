"""Installed with no extras, away from the checkout, an application in YAML alone answers."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import Call

ROOT = Path(__file__).parents[1]


def output_of(*command):
    return subprocess.check_output(command, text=True)


def wheel():
    output_of(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT)
    return next(Path().glob("*.whl"))


def git_url():
    for folder in ("framework", "starters"):
        shutil.copytree(ROOT / folder, Path("repository", folder))
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / file, "repository")
    git = ["git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "All"]):
        output_of(*git, *command)
    return f"git+{Path('repository').absolute().as_uri()}"


@pytest.mark.timeout(600)
@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_base_install_runs_an_application_in_yaml(server, source):
    output_of(sys.executable, "-m", "venv", "--without-pip", "env")
    pip = [sys.executable, "-m", "pip", "--python", "env/bin/python"]
    output_of(*pip, "install", "--quiet", "--no-compile", source())
    Path("maths.py").write_text("def double(n: int) -> int:\n    return 2 * n\n")
    Path("application.yml").write_text(
        f"providers: {{mine: {{base_url: '{server.url}', model: m}}}}\ntools: ['maths:double']\n"
    )
    server.script(Call("double", n=21))
    server.respond = lambda body: body["messages"][-1]["content"]
    assert output_of("env/bin/mainspring", "ask", "Double 21") == "42\n"


def test_importing_one_starter_loads_no_others_dependencies():
    program = "import sys; from mainspring_starters import AuditStarter; print(*sys.modules)"
    loaded = set(output_of(sys.executable, "-c", program).split())
    heavy = {"openai", "fastapi", "sqlalchemy", "mcp", "temporalio", "opentelemetry", "mistralrs"}
    assert not loaded & heavy
