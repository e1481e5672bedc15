"""`mainspring ask`."""

import sys

import click

from mainspring_starters.cli.application import Launcher, application_options
from mainspring_starters.cli.dialogue import Parties, open_dialogue, party_options

PAUSED = 3  # the exit status; 1 is a failure, and 2 a mistake on the command line


@click.command("ask")
@click.argument("question")
@click.option("--idempotency-key", "key", help="Asking again with it gives the same run.")
@application_options
@party_options
def command(launcher: Launcher, question: str, key: str | None, parties: Parties) -> None:
    """Answer one question. The answer goes to stdout, and the tool calls to stderr."""
    with open_dialogue(launcher, parties, attended=sys.stdin.isatty()) as dialogue:
        result = dialogue.say(question, key)
    if result.status == "paused":
        click.echo(dialogue.pause_notice(result), err=True)
        sys.exit(PAUSED)
