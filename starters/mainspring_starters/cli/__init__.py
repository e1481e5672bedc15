"""The `mainspring` command. A subcommand is imported only to run it, so `--help` is instant."""

import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

import mainspring_starters
from mainspring_starters.cli.terminal import printable

# Each subcommand's module, which defines `command`, and its line in the help.
_COMMANDS = {
    "ask": ("cli.ask", "Answer one question."),
    "chat": ("cli.chat", "Talk to an agent."),
    "check": ("cli.check", "Show beans, tools, providers and settings, without calling a model."),
    "new": ("cli.new", "Make a small working project."),
    "eval": ("evaluation.command", "Score providers and dialects on a file of questions."),
    "runs": ("cli.runs", "List, show, approve and deny runs."),
    "audit": ("audit.command", "Filter, follow and export the audit trail."),
    "serve": ("web.command", "Serve the application over HTTP."),
    "mcp": ("mcp.command", "Serve the application's tools to MCP clients."),
    "worker": ("temporal.command", "Work on runs from a Temporal queue."),
}
# Loaded before their commands, since they name the extra if it is missing.
_STARTERS = {"serve": "WebStarter", "mcp": "McpStarter", "worker": "TemporalStarter"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        if cmd_name in _STARTERS:
            getattr(mainspring_starters, _STARTERS[cmd_name])
        module = import_module(f"mainspring_starters.{_COMMANDS[cmd_name][0]}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        from mainspring import MainspringError

        try:
            return super().invoke(ctx)
        except (MainspringError, ImportError) as error:
            raise click.ClickException(printable(str(error))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mainspring")
def main() -> None:
    """Run a Mainspring application from the terminal."""
    if isinstance(sys.stdout, TextIOWrapper):  # not every locale can write every answer
        sys.stdout.reconfigure(errors="backslashreplace")
