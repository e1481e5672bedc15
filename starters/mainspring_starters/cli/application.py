"""The options by which every subcommand finds and configures the application."""

import functools
import sys
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click

from mainspring import Config, ConfigurationError
from mainspring.context import from_variable
from mainspring.support import import_object
from mainspring_starters import AgentStarter
from mainspring_starters.cli.failures import readable_failures
from mainspring_starters.logs import configured_logging


@dataclass(frozen=True)
class Launcher:
    """The application that the command line names, not yet made."""

    kind: type[AgentStarter]
    options: dict[str, Any]
    configs: list[Config] = field(default_factory=list)  # whose secrets no error may show

    def create(self, **options: Any) -> AgentStarter:
        """The application, not yet open. The options are `Starter`'s, such as `only=`."""
        app = self.kind(**self.options | options)
        self.configs.append(app.config)
        return app

    def adding(self, starter: type[AgentStarter]) -> "Launcher":
        """With this starter among the application's bases."""
        if issubclass(self.kind, starter):
            return self
        bases = (starter,) if self.kind is AgentStarter else (self.kind, starter)
        return replace(self, kind=type(self.kind.__name__, bases, {}))

    def reading(self) -> "Launcher":
        """For what is stored. In the wrong folder, a new database would pass for an empty one."""
        launcher = self
        for _, settings in self.kind.declared("existing_data"):
            for key, value in settings.items():
                launcher = launcher.with_setting(key.split("."), value)
        return launcher

    def with_setting(self, path: Sequence[str], value: Any) -> "Launcher":
        """With a setting laid over every other source."""
        config = _assigned(self.options["config"], path, value)
        return replace(self, options=self.options | {"config": config})


def application_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and passes the command a `Launcher` as its first argument."""

    @click.option("--app", metavar="MODULE:CLASS", help="By default, the setting `application`.")
    @click.option(
        "--config-dir",
        "-C",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        default=".",
        help="The folder of application.yml, in which the command then works.",
    )
    @click.option("--profile", "-p", "profiles", multiple=True, help="Activate a profile.")
    @click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Set a setting.")
    @click.option("--verbose", "-v", count=True, help="Log more to stderr.")
    @functools.wraps(command)
    def launch(
        app: str | None,
        config_dir: Path,
        profiles: tuple[str, ...],
        overrides: tuple[str, ...],
        verbose: int,
        **arguments: Any,
    ) -> Any:
        sys.path[:0] = [str(Path.cwd()), str(config_dir)]
        config = _nested(overrides) | ({"profiles": ",".join(profiles)} if profiles else {})
        if verbose:
            config = _assigned(config, ("logging", "level"), "info" if verbose == 1 else "debug")
        options = {"config": config, "config_dir": config_dir}
        configs = [Config.load(config_dir, overrides=config)]
        # So that a relative path in the settings means one file, wherever the command starts.
        with (
            configured_logging(configs[0], always=True),
            readable_failures(configs),
            chdir(config_dir),
        ):
            kind = _application_class(app or configs[0].get("application"))
            return command(Launcher(kind, options, configs), **arguments)

    return launch


def _application_class(reference: str | None) -> type[AgentStarter]:
    kind = import_object(str(reference), "application") if reference else AgentStarter
    if not (isinstance(kind, type) and issubclass(kind, AgentStarter)):
        raise ConfigurationError(f"application: '{reference}' is not a subclass of a starter.")
    return kind


def _nested(assignments: tuple[str, ...]) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise click.BadParameter("write it as KEY=VALUE.", param_hint="--set")
        config = _assigned(config, key.split("."), from_variable(value))
    return config


def _assigned(config: Any, path: Sequence[str], value: Any) -> Any:
    """A copy of `config` with `value` at `path`."""
    if not path:
        return value
    section = config if isinstance(config, dict) else {}
    return section | {path[0]: _assigned(section.get(path[0]), path[1:], value)}
