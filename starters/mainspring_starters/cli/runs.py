"""`mainspring runs`: see stored runs, and decide what they wait for."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, get_args

import click

import mainspring_starters
from mainspring import (
    ChatClient,
    ConfigurationError,
    Decision,
    Principal,
    RunConflictError,
    Runs,
    RunState,
    RunStore,
)
from mainspring.messages import RunStatus
from mainspring.stores import RunOverview
from mainspring.testing import ScriptedModel
from mainspring_starters import AgentStarter
from mainspring_starters.cli.application import Launcher, application_options
from mainspring_starters.cli.approval import logged_in
from mainspring_starters.cli.run_report import HEADINGS, Line, RunReport, summary
from mainspring_starters.cli.terminal import columns, printable

_WITHOUT_KEYS = {ChatClient: ScriptedModel()}  # no provider is opened

_run_id = click.argument("run_id")
_call_ids = click.argument("call_ids", nargs=-1)
_by = click.option("--by", metavar="NAME", help="Who decides. By default, your login name.")
_reason = click.option("--reason", "-r", help="Why. The model sees the reason for a denial.")


@click.group("runs")
def command() -> None:
    """List, show, approve and deny runs."""


@command.command("list")
@click.option("--status", "statuses", multiple=True, type=click.Choice(get_args(RunStatus)))
@click.option("--conversation", help="Only this conversation's.")
@click.option("--principal", help="Only this principal's.")
@click.option("--tenant", help="That principal's claim `tenant`, if it has one.")
@click.option("--limit", "-n", type=click.IntRange(1, 100_000), default=20, show_default=True)
@click.option("--cursor", help="Go on from where an earlier list ended.")
@application_options
def list_runs(
    launcher: Launcher,
    statuses: tuple[RunStatus, ...],
    conversation: str | None,
    principal: str | None,
    tenant: str | None,
    limit: int,
    cursor: str | None,
) -> None:
    """List runs, the newest first."""
    if tenant is not None and principal is None:
        raise click.UsageError("--tenant needs --principal.")
    # `app.runs` would build every agent's tools, which need their own keys and servers.
    with _stored(launcher).create(only=[RunStore]) as app:
        runs = _durable(Runs.over(app.get(RunStore)), launcher)
        found = runs.page(
            statuses=statuses or None,
            conversation_id=conversation,
            of=None if principal is None else Principal(principal, claims={"tenant": tenant}),
            cursor=cursor,
            limit=limit,
        )
        page = app.wait_for(found)
        rows = [app.wait_for(summary(runs, run)) for run in page]
    click.echo(columns([[*map(str.upper, HEADINGS)], *rows]) if rows else "No runs.")
    if len(page) == limit:
        click.echo(f"For older ones, add --cursor {page[-1].cursor}", err=True)


@command.command()
@_run_id
@application_options
def show(launcher: Launcher, run_id: str) -> None:
    """Show a run's messages, and the calls that it waits for."""
    with _opened(launcher, beans=_WITHOUT_KEYS) as app:
        report = _report(app, run_id)
        _echo(
            zip(
                HEADINGS[:-1],
                app.wait_for(summary(app.runs, RunOverview.of(report.state))),
                strict=False,
            )
        )
        click.echo()
        _echo([*report.transcript(), *report.waiting()])


@command.command()
@_run_id
@_call_ids
@_by
@_reason
@click.option("--yes", "-y", is_flag=True, help="Approve every waiting call without asking.")
@application_options
def approve(
    launcher: Launcher,
    run_id: str,
    call_ids: tuple[str, ...],
    by: str | None,
    reason: str | None,
    yes: bool,
) -> None:
    """Approve the calls named, or else all that wait, and let the run go on."""
    with _opened(launcher) as app:
        if not call_ids:
            report = _report(app, run_id)
            call_ids = _waiting(report.state)
            _echo(report.waiting())
            if not yes:
                click.confirm("Approve?", abort=True)
        _resume(app, run_id, dict.fromkeys(call_ids, Decision(True, reason, _decider(by))))


@command.command()
@_run_id
@_call_ids
@_by
@_reason
@application_options
def deny(
    launcher: Launcher, run_id: str, call_ids: tuple[str, ...], by: str | None, reason: str | None
) -> None:
    """Deny the calls named, or else all that wait, and let the run go on."""
    with _opened(launcher) as app:
        call_ids = call_ids or _waiting(_load(app, run_id))
        _resume(app, run_id, dict.fromkeys(call_ids, Decision(False, reason, _decider(by))))


@command.command("continue")
@_run_id
@application_options
def continue_run(launcher: Launcher, run_id: str) -> None:
    """Continue a crashed run. A call that had begun is not run again."""
    with _opened(launcher) as app:
        _resume(app, run_id, {})


@command.command()
@_run_id
@application_options
def cancel(launcher: Launcher, run_id: str) -> None:
    """End a run without running anything more."""
    with _opened(launcher, beans=_WITHOUT_KEYS) as app:
        app.wait_for(app.runs.cancel(run_id))
        _echo([("status", _load(app, run_id).status)])


@contextmanager
def _opened(launcher: Launcher, **options: Any) -> Iterator[AgentStarter]:
    with _stored(launcher).create(**options) as app:
        _durable(app.runs, launcher)
        yield app


def _stored(launcher: Launcher) -> Launcher:
    if launcher.kind is AgentStarter:
        launcher = launcher.adding(mainspring_starters.SqlStarter)
    return launcher.reading()


def _durable(runs: Runs, launcher: Launcher) -> Runs:
    if not runs.durable:
        name = launcher.kind.__name__
        raise ConfigurationError(f"{name}'s runs end with its process. Add SqlStarter to it.")
    return runs


def _load(app: AgentStarter, run_id: str) -> RunState:
    return app.wait_for(app.runs.get(run_id))


def _waiting(state: RunState) -> tuple[str, ...]:
    if not state.pending:
        raise RunConflictError(f"Run {state.info.run_id} is {state.status}, and waits for nobody.")
    return tuple(call.id for call in state.pending)


def _decider(name: str | None) -> Principal:
    if decider := Principal(name) if name else logged_in():
        return decider
    raise click.UsageError("You have no login name. Say who decides with --by.")


def _resume(app: AgentStarter, run_id: str, decisions: dict[str, Decision]) -> None:
    app.wait_for(app.runs.resume(run_id, decisions))
    _echo(_report(app, run_id).outcome())


def _report(app: AgentStarter, run_id: str) -> RunReport:
    return app.wait_for(RunReport.of(app.runs, run_id))


def _echo(lines: Iterable[Line]) -> None:
    """Only a label stands at the margin, so no text can pass for a line of ours."""
    for label, text in lines:
        click.echo(f"{label:<14}" + printable(text).replace("\n", f"\n{'|':>13} "))
