"""`mainspring mcp`. Stdout carries the protocol alone: whatever is printed goes to stderr."""

import asyncio
import os
import signal
import sys
from contextlib import redirect_stdout
from typing import TextIO

import anyio
import click
from mcp.server.stdio import stdio_server

from mainspring import ConfigurationError, Principal
from mainspring.tools import ToolCatalog
from mainspring_starters import AgentStarter
from mainspring_starters.cli import Launcher, application_options
from mainspring_starters.mcp.serving import NEEDED_BEANS, tool_server
from mainspring_starters.mcp.starter import McpStarter

INTERRUPTED = 130


@click.command("mcp")
@click.option("--principal", default="mcp", show_default=True, help="Whom the client acts as.")
@click.option("--role", "roles", multiple=True, help="A role of that principal.")
@application_options
def command(launcher: Launcher, principal: str, roles: tuple[str, ...]) -> None:
    """Serve the application's own tools to an MCP client, over stdin and stdout."""
    # Other servers' tools are not passed on, and one of those servers may be this very command.
    launcher = launcher.adding(McpStarter).with_setting(("mcp", "enabled"), False)
    protocol = sys.stdout
    with redirect_stdout(sys.stderr):
        app = launcher.create(only=NEEDED_BEANS)
        asyncio.run(_serve(app, Principal(principal, roles), protocol))


async def _serve(app: AgentStarter, principal: Principal, protocol: TextIO) -> None:
    async with app:
        if not app.get(ToolCatalog).own:
            raise ConfigurationError(
                "The application has no tools to serve. Name it with --app, or its folder with "
                "--config-dir."
            )
        _cancel_on_sigterm()
        server = tool_server(app, principal)
        sys.stdout = protocol  # for the SDK to take over
        async with stdio_server() as (incoming, outgoing):
            sys.stdout = sys.stderr
            try:
                await server.run(incoming, outgoing, server.create_initialization_options())
            except asyncio.CancelledError:
                await _close_and_exit(app)


def _cancel_on_sigterm() -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))


async def _close_and_exit(app: AgentStarter) -> None:
    """The SDK reads stdin in a thread that nothing interrupts, and a normal exit waits for it."""
    with anyio.CancelScope(shield=True):
        await app.__aexit__()
    sys.stderr.flush()
    os._exit(INTERRUPTED)
