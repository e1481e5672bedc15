"""Where settings come from, lowest precedence first."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_settings import BaseSettings, EnvSettingsSource

from mainspring.context.config.dotenv_file import PREFIX, Verbatim
from mainspring.context.config.untyped import from_variable
from mainspring.context.config.yaml_files import read_yaml
from mainspring.messages.errors import ConfigurationError


@dataclass(frozen=True, slots=True)
class Layer:
    """The settings from one file, variable or class."""

    origin: str
    values: dict[str, Any]
    text: str | None = None  # a variable's, before it was read as JSON


def file_layers(folder: Path, profile: str | None = None) -> list[Layer]:
    stem = f"application-{profile}" if profile else "application"
    paths = [path for suffix in ("yml", "yaml") if (path := folder / f"{stem}.{suffix}").exists()]
    if len(paths) > 1:
        raise ConfigurationError(f"Both {paths[0]} and {paths[1]} exist. Keep one.")
    return [Layer(str(path), _sections(path)) for path in paths]


def variable_layers(variables: Mapping[str, str], origin: str) -> Iterator[Layer]:
    """One layer for each of our variables, so that an error can name the variable."""
    for name, text in sorted(variables.items()):
        if name.upper().startswith(PREFIX) and text:
            escaped = text.replace("${", "$${") if isinstance(text, Verbatim) else text
            yield Layer(f"{origin} ({name})", _nested(name.lower(), escaped), str(text))


def profile_names(value: str | Iterable[str] | None) -> list[str]:
    names = value.split(",") if isinstance(value, str) else value or ()
    profiles = [name for raw in names if (name := str(raw).strip())]
    for name in profiles:
        if not re.fullmatch(r"[\w.-]+", name):
            raise ConfigurationError(
                f"'{name}' is not a profile name: use letters, digits, - or _."
            )
    return profiles


def _sections(path: Path) -> dict[str, Any]:
    document = read_yaml(path)
    if not isinstance(document, dict | None):
        raise ConfigurationError(f"{path} must hold sections, such as `providers:`, at the top.")
    return document or {}


def _nested(name: str, text: str) -> dict[str, Any]:
    section = name.removeprefix(PREFIX.lower()).partition("__")[0]
    value = from_variable(text)
    if "__" not in name:
        return {section: value}
    variable = {"section__" + name.partition("__")[2]: value}
    source = EnvSettingsSource(_Variable, env_nested_delimiter="__")
    field = _Variable.model_fields["section"]
    return {section: source.explode_env_vars("section", field, variable)}


class _Variable(BaseSettings, defer_build=True):
    """Any section: which ones exist is known only once the beans are."""

    section: dict[str, str] = {}
