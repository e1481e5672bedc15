"""`mainspring eval`."""

import sys
from itertools import count, product
from pathlib import Path
from statistics import fmean

import click

from mainspring import ConfigurationError, RunStore
from mainspring.context import mapping_at
from mainspring.messages import suggest
from mainspring.stores import InProcessRunStore
from mainspring_starters import AgentStarter
from mainspring_starters.agent import ChatClients, Providers
from mainspring_starters.cli import Launcher, application_options, columns, one_line
from mainspring_starters.evaluation.scoring import Examiner, Mark
from mainspring_starters.evaluation.suite import Suite, check_tools, load_suite

NATIVE = "native"
HEADINGS = ("PROVIDER", "DIALECT", "RIGHT", "ACCURACY", "STEPS", "TOKENS", "SECONDS")


@click.command("eval")
@click.argument(
    "file", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
)
@click.option("--provider", "providers", multiple=True, help="In place of the file's. Repeatable.")
@click.option("--dialect", "dialects", multiple=True, help=f"A dialect, or {NATIVE}. Repeatable.")
@click.option("--threshold", type=click.FloatRange(0, 1), help="The accuracy that passes.")
@click.option("--jobs", "-j", type=click.IntRange(1, 200), default=1, help="Cases at a time.")
@application_options
def command(
    launcher: Launcher,
    file: Path,
    providers: tuple[str, ...],
    dialects: tuple[str, ...],
    threshold: float | None,
    jobs: int,
) -> None:
    """Score providers and dialects on the questions in FILE.

    No tool really runs unless FILE lists it under `execute`.
    """
    suite = load_suite(file)
    pairs = product(providers or suite.providers or [""], dialects or suite.dialects or [""])
    apps = {pair: _configured(launcher, suite.agent, *pair) for pair in pairs}
    # A mistake in a later row should not wait for those before it to be scored.
    for app in list(apps.values())[1:]:
        with app:
            pass
    scores: list[tuple[str, str, list[Mark]]] = []
    try:
        for (provider, dialect), app in apps.items():
            with app:
                label = _label(app, suite.agent, provider, dialect)
                scores.append((*label, _score(app, suite, file, " ".join(label), jobs)))
    finally:  # what was scored is worth having, even if a later provider cannot start
        if scores:
            click.echo(columns([HEADINGS, *(_row(*score) for score in scores)]))
    needed = suite.threshold if threshold is None else threshold
    if any(_accuracy(marks) < needed for _, _, marks in scores):
        click.secho(f"Under the threshold of {needed * 100:g}%.", err=True, fg="red")
        sys.exit(1)


def _configured(launcher: Launcher, agent: str, provider: str, dialect: str) -> AgentStarter:
    """Without fallbacks, whose answers would be put down to the wrong provider."""
    config = launcher.create().config
    if agent == "default" or agent in mapping_at(config, "agents"):
        launcher = launcher.with_setting(("agents", agent, "fallbacks"), [])
        if provider:
            launcher = launcher.with_setting(("agents", agent, "provider"), provider)
    for name in [provider] if provider else mapping_at(config, "providers"):
        at = ("providers", name)
        launcher = launcher.with_setting((*at, "name"), name)  # declares a preset by naming it
        if dialect:
            mode = NATIVE if dialect == NATIVE else "prompted"
            launcher = launcher.with_setting((*at, "tool_calling"), mode)
        if dialect and dialect != NATIVE:
            launcher = launcher.with_setting((*at, "dialect"), dialect)
    app = launcher.create(beans={RunStore: InProcessRunStore()})  # for sub-agents that really run
    declared = mapping_at(config, "providers")
    if provider and not (provider in declared or Providers(app.config).declared[provider].preset):
        hint = suggest(provider, declared)
        raise ConfigurationError(f"'{provider}' is no provider or preset. {hint}")
    return app


def _label(app: AgentStarter, agent: str, provider: str, dialect: str) -> tuple[str, str]:
    used = app.agents[agent].settings.provider
    if not app.get(ChatClients).replacement:
        return used or "", dialect or "as configured"
    if provider or dialect:
        raise ConfigurationError("A ChatClient bean stands in for every provider and dialect.")
    return "ChatClient bean", "-"


def _score(app: AgentStarter, suite: Suite, file: Path, label: str, jobs: int) -> list[Mark]:
    examiner, numbers = Examiner(app.agents[suite.agent], suite), count(1)
    check_tools(suite, file, examiner.tools)
    click.secho(one_line(label), err=True, bold=True)

    def report(mark: Mark) -> None:
        verdict = click.style("✗", fg="red") if mark.faults else click.style("✓", fg="green")
        progress = f"{next(numbers)}/{len(suite.cases)}"
        click.echo(f"  {progress} {verdict} {one_line(mark.case.question, 70)}", err=True)
        for fault in mark.faults:
            click.echo(f"        {one_line(fault, 400)}", err=True)

    return app.wait_for(examiner.examine(jobs=jobs, on_mark=report))


def _row(provider: str, dialect: str, marks: list[Mark]) -> tuple[str, ...]:
    return (
        provider,
        dialect,
        f"{sum(not mark.faults for mark in marks)}/{len(marks)}",
        f"{_accuracy(marks):.1%}",
        f"{fmean(mark.steps for mark in marks):.1f}",
        f"{fmean(mark.tokens for mark in marks):.0f}",
        f"{fmean(mark.seconds for mark in marks):.2f}",
    )


def _accuracy(marks: list[Mark]) -> float:
    return fmean(not mark.faults for mark in marks)
