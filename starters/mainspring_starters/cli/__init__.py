"""The `mainspring` command, and what a starter's own command is made of."""

from typing import TYPE_CHECKING

from mainspring_starters.cli.commands import Command
from mainspring_starters.cli.group import main
from mainspring_starters.cli.terminal import columns, one_line, printable, spelled_out

if TYPE_CHECKING:
    from mainspring_starters.cli.application import Launcher, application_options
    from mainspring_starters.cli.transcript import describe
else:

    def __getattr__(name: str) -> object:
        from mainspring.support import lazy_exports  # too slow for `--help`

        homes = dict.fromkeys(["Launcher", "application_options"], "application")
        return lazy_exports(__name__, homes | {"describe": "transcript"})(name)


__all__ = [
    "Command",
    "Launcher",
    "application_options",
    "columns",
    "describe",
    "main",
    "one_line",
    "printable",
    "spelled_out",
]
