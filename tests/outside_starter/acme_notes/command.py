"""`mainspring notes`."""

import click

from acme_notes.starter import NotesStarter
from acme_notes.store import Notes
from mainspring_starters.cli import Launcher, application_options, columns


@click.command("notes")
@application_options
def command(launcher: Launcher) -> None:
    """List the notes."""
    with launcher.adding(NotesStarter).reading().create(only=[Notes]) as app:
        click.echo(columns(app.wait_for(app.get(Notes).all())))
