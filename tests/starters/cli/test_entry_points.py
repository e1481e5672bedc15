"""Commands come from installed packages' entry points."""

import subprocess
import sys
from pathlib import Path

import pytest

MODULES = {
    "good": "import click\nfrom mainspring_starters.cli import Command\n"
    "HELLO = Command('good:hello', 'Say hello.')\n"
    "LACKING = Command('lacking:command', 'Report.', needs='acme[reports]')\n"
    "hello = click.Command('hello', callback=lambda: print('Hello.'))\n",
    "lacking": "import no_such_library",
    "raising": "raise RuntimeError('Oh no')",
    "exiting": "raise SystemExit(7)",
}
PACKAGES = {
    "one": "hello = good:HELLO\nlacking = good:LACKING\ntwice = good:HELLO\nnew = good:HELLO",
    "two": "raising = raising:A\nexiting = exiting:A\nwrong = good:hello\ntwice = good:LACKING",
    "damaged": "garbled = not a reference",
}


@pytest.fixture(autouse=True)
def installed(isolated):
    """`python -m` puts the working directory on the path, where metadata is also looked for."""
    for name, source in MODULES.items():
        Path(f"{name}.py").write_text(source)
    for name, entries in PACKAGES.items():
        (folder := Path(f"{name}-1.dist-info")).mkdir()
        (folder / "entry_points.txt").write_text(f"[mainspring.commands]\n{entries}\n")


def mainspring(*arguments, python=()):
    command = [sys.executable, *python, "-m", "mainspring_starters.cli", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_help_lists_every_command_and_imports_no_framework():
    done = mainspring("--help", python=["-X", "importtime"])
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert {"hello Say hello.", "raising Broken. Run it to see why."} <= set(lines)
    assert "ask Answer one question." in lines and "pydantic" not in done.stderr


def test_a_command_runs_beside_broken_ones_and_cannot_replace_ours():
    assert mainspring("hello").stdout == "Hello.\n"
    assert "Made a project" in mainspring("new", "shop").stdout


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("raising", "RuntimeError('Oh no')"),
        ("garbled", "cannot be loaded"),
        ("exiting", "SystemExit(7)"),
        ("wrong", "is not a mainspring_starters.cli.Command"),
        ("twice", "both good:HELLO and good:LACKING claim it"),
        ("lacking", "it needs no_such_library. Install acme[reports]."),
    ],
)
def test_a_broken_command_says_why(name, why):
    done = mainspring(name)
    assert done.returncode == 1 and why in done.stderr and "Traceback" not in done.stderr
