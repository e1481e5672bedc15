"""`mainspring mcp`."""

import asyncio
import sys
from contextlib import redirect_stdout
from typing import Any, TextIO

import click
from mcp.server import Server
from mcp.server.stdio import stdio_server

from mainspring import ConfigurationError, Principal
from mainspring.agent.catalog import ToolCatalog
from mainspring_starters.cli.application import Launcher, application_options
from mainspring_starters.mcp.serving import NEEDED_BEANS, tool_server
from mainspring_starters.mcp.starter import McpStarter


@click.command("mcp")
@click.option("--principal", default="mcp", show_default=True, help="Whom the client acts as.")
@click.option("--role", "roles", multiple=True, help="A role of that principal.")
@application_options
def command(launcher: Launcher, principal: str, roles: tuple[str, ...]) -> None:
    """Serve the application's own tools to an MCP client, over stdin and stdout."""
    asyncio.run(_serve(launcher, Principal(principal, roles)))


async def _serve(launcher: Launcher, principal: Principal) -> None:
    # Other servers' tools are not passed on, and one of those servers may be this very command.
    config = launcher.options["config"] | {"mcp": {"enabled": False}}
    protocol = sys.stdout
    with redirect_stdout(sys.stderr):
        async with launcher.create(McpStarter, config=config, only=NEEDED_BEANS) as app:
            if not app.get(ToolCatalog).own:
                raise ConfigurationError(
                    "The application has no tools to serve. Name it with --app, or its folder "
                    "with --config-dir."
                )
            await _over_stdio(tool_server(app, principal), protocol)


async def _over_stdio(server: Server[Any], protocol: TextIO) -> None:
    """The SDK takes over the real stdout, and a tool's `print` goes to stderr."""
    with redirect_stdout(protocol):
        async with stdio_server() as (incoming, outgoing):
            with redirect_stdout(sys.stderr):
                await server.run(incoming, outgoing, server.create_initialization_options())
