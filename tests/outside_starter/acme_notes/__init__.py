"""A starter as someone else would write it. `mainspring --help` imports this file."""

from mainspring_starters.cli import Command

NOTES = Command("acme_notes.command:command", "List the notes.")
