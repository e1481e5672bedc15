"""`mainspring serve`."""

import asyncio

import click

import mainspring_starters
from mainspring_starters.cli.application import Launcher, application_options


@click.command("serve")
@click.option("--host", help="The address to listen on. By default web.host: 127.0.0.1.")
@click.option("--port", type=int, help="By default web.port: 8080. 0 takes a free one.")
@application_options
def command(launcher: Launcher, host: str | None, port: int | None) -> None:
    """Serve the application over HTTP: POST /ask, the API and the console."""
    starter = mainspring_starters.WebStarter  # first, since it names the extra if that is missing
    from mainspring_starters.web.server import serve

    given = {key: value for key, value in (("host", host), ("port", port)) if value is not None}
    config = launcher.options["config"]
    app = launcher.create(starter, config=config | {"web": config.get("web", {}) | given})
    assert isinstance(app, starter)
    asyncio.run(serve(app, announce=lambda url: click.echo(f"Serving on {url}", err=True)))
