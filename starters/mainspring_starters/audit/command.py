"""`mainspring audit`."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import UTC, datetime, timedelta
from typing import Any, get_args

import click

from mainspring import ConfigurationError
from mainspring.messages import FailureReason
from mainspring_starters import AgentStarter
from mainspring_starters.audit.following import follow
from mainspring_starters.audit.formats import FORMATS, Format
from mainspring_starters.audit.log import AuditFilter, AuditLog
from mainspring_starters.audit.record import AuditRecord
from mainspring_starters.audit.starter import AuditStarter
from mainspring_starters.cli import Launcher, application_options

BACKLOG = 10

_OUTCOMES = ["success", "paused", "unknown", *get_args(FailureReason)]
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _moment(text: str) -> datetime:
    try:
        if ago := re.fullmatch(r"(\d+)([smhd])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        return datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise click.BadParameter("give an age, as 30m, 2h or 7d, or an ISO date or time.") from None


@click.command("audit")
@click.option("--tool", help="Only calls of this tool.")
@click.option("--outcome", type=click.Choice(_OUTCOMES))
@click.option("--principal", help="Only calls made for this principal.")
@click.option("--tenant", help="Only calls made for this tenant's principals.")
@click.option("--agent", help="Only this agent's calls.")
@click.option("--run", "run_id", help="Only this run's calls.")
@click.option("--conversation", "conversation_id", help="Only this conversation's calls.")
@click.option("--since", type=_moment, metavar="TIME", help="An age (2h) or an ISO date or time.")
@click.option("--before", type=_moment, metavar="TIME", help="As --since.")
@click.option("--limit", "-n", type=click.IntRange(0), help="Only so many of the newest.")
@click.option("--follow", "-f", "following", is_flag=True, help="Go on to show new calls.")
@click.option("--format", "form", type=click.Choice(list(FORMATS)), default="text")
@application_options
def command(
    launcher: Launcher, limit: int | None, following: bool, form: str, **conditions: Any
) -> None:
    """Show the audit trail, one line for each call, the newest first."""
    where = AuditFilter(**conditions)
    if not (launcher.kind is AgentStarter or issubclass(launcher.kind, AuditStarter)):
        name = launcher.kind.__name__
        raise ConfigurationError(f"{name} keeps no audit trail. Add AuditStarter to it.")

    async def show() -> None:
        async with launcher.adding(AuditStarter).reading().create(only=[AuditLog]) as app:
            log = app.get(AuditLog)
            if following:
                records = follow(log, where, backlog=BACKLOG if limit is None else limit)
                await _print(records, FORMATS[form], None)
            elif not await _print(log.records(where), FORMATS[form], limit):
                click.echo("No records match.", err=True)

    with suppress(*[KeyboardInterrupt] if following else []):
        asyncio.run(show())


async def _print(
    records: AsyncGenerator[AuditRecord, None], form: Format, limit: int | None
) -> int:
    """As UTF-8, so that an export is the same on every locale."""
    if form.heading:
        click.echo(form.heading.encode())
    count = 0
    async with aclosing(records):
        while count != limit and (record := await anext(records, None)):
            click.echo(form.line(record).encode())
            count += 1
    return count
