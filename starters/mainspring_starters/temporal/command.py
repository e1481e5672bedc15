"""`mainspring worker`."""

import asyncio
import signal
from contextlib import suppress

import click

from mainspring_starters import AgentStarter
from mainspring_starters.cli import Launcher, application_options
from mainspring_starters.logs import announce
from mainspring_starters.temporal.starter import TemporalStarter
from mainspring_starters.temporal.worker import FleetWorker


@click.command("worker")
@application_options
def command(launcher: Launcher) -> None:
    """Work on runs from a Temporal queue.

    On SIGTERM or Ctrl-C, each run finishes its step and goes on with another worker.
    """
    asyncio.run(_work(launcher.adding(TemporalStarter).create()))


async def _work(application: AgentStarter) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    async with application as app:
        with suppress(NotImplementedError):  # on Windows, Ctrl-C cancels this task instead
            for number in (signal.SIGINT, signal.SIGTERM):
                loop.add_signal_handler(number, stop.set)
        worker = app.get(FleetWorker)
        settings = worker.settings
        announce(app.config, f"Working on the queue '{settings.queue}' at {settings.address}.")
        await worker.work(until=stop)
