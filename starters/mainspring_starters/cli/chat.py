"""`mainspring chat`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

import click

from mainspring import MainspringError
from mainspring.messages import new_id
from mainspring_starters.cli.application import Launcher, application_options
from mainspring_starters.cli.dialogue import Dialogue, Parties, open_dialogue, party_options
from mainspring_starters.cli.terminal import printable

HELP = "Ctrl-C cancels a turn, /new begins a new conversation, and /exit or Ctrl-D leaves."


@click.command("chat")
@application_options
@party_options
def command(launcher: Launcher, parties: Parties) -> None:
    """Talk to an agent, and approve or deny the calls that need it."""
    failed = False
    with open_dialogue(launcher, parties, attended=True) as dialogue:
        _note(HELP)
        _enter(dialogue, parties.conversation_id)
        for line in _lines():
            if line == "/new":
                _enter(dialogue, None)
            elif line:
                failed |= not _turn(dialogue, line)
    # A person saw the error and went on. A script has only the status.
    sys.exit(int(failed and not sys.stdin.isatty()))


def _enter(dialogue: Dialogue, conversation_id: str | None) -> None:
    dialogue.parties.conversation_id = entered = conversation_id or new_id("chat")
    if dialogue.durable:
        _note(f"Come back to this conversation with --conversation {entered}")


def _lines() -> Iterator[str]:
    interactive = sys.stdin.isatty()
    if interactive:
        with suppress(ImportError):
            import_module("readline")  # gives `input` editing and history
    while True:
        try:
            line = input("\n> " if interactive else "").strip()
        except KeyboardInterrupt:
            if not interactive:
                raise
            _note(f"\n{HELP}")
            continue
        except EOFError:
            click.echo(nl=interactive)
            return
        if line in ("/exit", "/quit"):
            return
        yield line


def _turn(dialogue: Dialogue, question: str) -> bool:
    try:
        result = dialogue.say(question)
    except KeyboardInterrupt:
        _note("\nCancelled.")
    except MainspringError as error:
        click.secho(f"Error: {printable(dialogue.redactor.text(str(error)))}", err=True, fg="red")
        return False
    else:
        if result.status == "paused":
            _note(f"{dialogue.pause_notice(result)} A new message denies it.")
    return True


def _note(text: str) -> None:
    click.secho(printable(text), err=True, dim=True)
