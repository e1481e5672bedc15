"""`mainspring ask`."""

import click

from mainspring_starters.cli.application import Launcher, application_options
from mainspring_starters.cli.terminal import printable


@click.command("ask")
@click.argument("question")
@application_options
def command(launcher: Launcher, question: str) -> None:
    """Answer one question."""
    with launcher.create() as app:
        click.echo(printable(app.ask(question).text))
