"""`mainspring check`."""

import os
from collections.abc import Iterator
from urllib.parse import urlsplit

import click

from mainspring import Advisor, Redactor
from mainspring.agent import Listeners
from mainspring.tools import ManagedTool
from mainspring_starters import AgentStarter
from mainspring_starters.agent import Component, Providers, members
from mainspring_starters.cli.application import Launcher, application_options
from mainspring_starters.cli.terminal import columns, one_line

Rows = Iterator[tuple[object, ...]]


@click.command("check")
@application_options
def command(launcher: Launcher) -> None:
    """Start the application and show what it is made of. No model is called."""
    # Nothing is shown before the start, which is when a setting is found to be a secret.
    with launcher.create() as app:
        redactor = app.get(Redactor)
        for title, section in _SECTIONS.items():
            rows = [[redactor.text(str(cell)) for cell in row] for row in section(app)]
            click.secho(title, bold=True)
            click.echo(f"{columns(rows or [['none']], indent='  ')}\n")
    profiles = one_line(", ".join(app.config.profiles)) or "none"
    click.secho(f"{type(app).__name__} starts. Profiles: {profiles}.", fg="green")


def _beans(app: AgentStarter) -> Rows:
    for bean in app.describe_beans():
        if bean.type != "Component":  # these are shown as tools and listeners
            yield bean.name, bean.type, "for each call" if bean.scope == "call" else ""


def _settings(app: AgentStarter) -> Rows:
    for key, value, origin in app.config.describe():
        yield key, one_line(str(value), 50), origin.removeprefix(f"{app.config.directory}{os.sep}")


def _providers(app: AgentStarter) -> Rows:
    for name, provider in app.get(Providers).declared.items():
        host = urlsplit(provider.base_url).netloc.rpartition("@")[2]
        yield name, provider.model, host, f"tool_calling: {provider.tool_calling}"


def _tools(app: AgentStarter) -> Rows:
    tools = {t.name: t for agent in app.agents.values() for t in agent.toolbox().tools.values()}
    for tool in tools.values():
        parameters = ", ".join(tool.spec.parameters.get("properties", ()))
        yield f"{tool.name}({parameters})", "; ".join(_guards(tool))


def _guards(tool: ManagedTool) -> Iterator[str]:
    if tool.read_only:
        yield "read-only"
    if tool.repeatable:
        yield "repeatable"
    if approval := tool.options.approval:
        yield "approval by rule" if callable(approval) else "approval"
    if tool.roles:
        yield f"roles: {', '.join(sorted(tool.roles))}"


def _listeners(app: AgentStarter) -> Rows:
    for listener in app.get(Listeners).members:
        yield type(listener).__name__, "required" if getattr(listener, "required", False) else ""


def _advisors(app: AgentStarter) -> Rows:
    for advisor in members("advisors", app.get(list[Component]), app.get(list[Advisor])):
        yield type(advisor).__name__, f"order: {getattr(advisor, 'order', 0)}"


def _agents(app: AgentStarter) -> Rows:
    for name, agent in app.agents.items():
        route = [agent.settings.provider or "a ChatClient bean", *agent.settings.fallbacks]
        yield name, ", then ".join(route), ", ".join(agent.toolbox().tools) or "no tools"


_SECTIONS = {
    "Beans": _beans,
    "Settings": _settings,
    "Providers": _providers,
    "Tools": _tools,
    "Listeners": _listeners,
    "Advisors": _advisors,
    "Agents": _agents,
}
