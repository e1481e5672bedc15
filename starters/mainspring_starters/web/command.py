"""`mainspring serve`."""

import asyncio

import click

from mainspring_starters.cli import Launcher, application_options
from mainspring_starters.logs import announce
from mainspring_starters.web.server import serve
from mainspring_starters.web.starter import WebStarter


@click.command("serve")
@click.option("--host", help="The address to listen on. By default web.host: 127.0.0.1.")
@click.option("--port", type=int, help="By default web.port: 8080. 0 takes a free one.")
@application_options
def command(launcher: Launcher, host: str | None, port: int | None) -> None:
    """Serve the application over HTTP: POST /ask, the API and the console."""
    for key, value in (("host", host), ("port", port)):
        if value is not None:
            launcher = launcher.with_setting(("web", key), value)
    app = launcher.adding(WebStarter).create()
    assert isinstance(app, WebStarter)
    asyncio.run(serve(app, announce=lambda url: announce(app.config, f"Serving on {url}")))
