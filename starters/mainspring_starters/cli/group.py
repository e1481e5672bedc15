"""The `mainspring` command, whose subcommands are the installed packages' entry points."""

import pkgutil
import sys
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from io import TextIOWrapper
from typing import Any

import click

from mainspring_starters.cli.commands import Command
from mainspring_starters.cli.terminal import one_line, printable

GROUP = "mainspring.commands"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._installed)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._installed:
            return None
        return _imported(self._declared(cmd_name), cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, self._summary(name)) for name in self.list_commands(ctx)])

    def invoke(self, ctx: click.Context) -> Any:
        from mainspring import MainspringError

        try:
            return super().invoke(ctx)
        except (MainspringError, ImportError) as error:
            raise click.ClickException(printable(str(error))) from None

    @cached_property
    def _installed(self) -> dict[str, set[str]]:
        """Where each name leads."""
        found: dict[str, set[str]] = {}
        for entry in entry_points(group=GROUP):
            found.setdefault(entry.name, set()).add(entry.value)
        return found

    def _declared(self, name: str) -> Command:
        places = self._installed[name]
        # Installing a package must not change what `mainspring runs approve` does.
        ours = {place for place in places if place.startswith(f"{Command.__module__}:")}
        place, *others = sorted(ours or places)
        if others:
            raise _unusable(name, f"both {place} and {others[0]} claim it. Uninstall one.")
        try:
            declared = EntryPoint(name, place, GROUP).load()
        except (Exception, SystemExit) as error:
            raise _unusable(name, f"{place} raised {error!r}.") from None
        if not isinstance(declared, Command):
            raise _unusable(name, f"{place} is not a mainspring_starters.cli.Command.")
        return declared

    def _summary(self, name: str) -> str:
        try:
            return one_line(str(self._declared(name).summary))
        except click.ClickException:
            return "Broken. Run it to see why."


def _imported(declared: Command, name: str) -> click.Command:
    try:
        command = pkgutil.resolve_name(declared.target)
    except Exception as error:
        if isinstance(error, ImportError) and declared.needs:
            missing = error.name or getattr(error.__cause__, "name", None)
            raise _unusable(name, f"it needs {missing}. Install {declared.needs}.") from None
        raise _unusable(name, f"{declared.target} raised {error!r}.") from None
    if not isinstance(command, click.Command):
        raise _unusable(name, f"{declared.target} is not a click command.")
    return command


def _unusable(name: str, why: str) -> click.ClickException:
    return click.ClickException(printable(f"The command '{name}' cannot be loaded: {why}"))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mainspring")
def main() -> None:
    """Run a Mainspring application from the terminal."""
    if isinstance(sys.stdout, TextIOWrapper):  # not every locale can write every answer
        sys.stdout.reconfigure(errors="backslashreplace")
