"""The layers of settings merged into one tree that remembers where each value came from."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from pydantic import SecretBytes, SecretStr

from mainspring.context.config.dotenv_file import read_dotenv
from mainspring.context.config.placeholders import Unresolved, expand
from mainspring.context.config.sources import Layer, file_layers, profile_names, variable_layers
from mainspring.messages.errors import ConfigurationError, suggest
from mainspring.support.credentials import (
    embedded_secrets,
    names_a_secret,
    names_a_secret_parameter,
)
from mainspring.support.redaction import MASK, Redactor

KeyPath = tuple[str | int, ...]

_RANDOM = re.compile(r"(?=.*\d)[\w+/=.-]{16,}")  # tells STRIPE_KEY from SORT_KEY
_SCHEME = re.compile(r"(?:Bearer|Basic|Token) +", re.IGNORECASE)


class Config:
    """Mappings merge by key from layer to layer; any other value replaces."""

    def __init__(
        self,
        layers: Iterable[Layer],
        *,
        variables: Mapping[str, str],
        profiles: Iterable[str] = (),
        directory: Path = Path(),
    ) -> None:
        self.variables = variables  # the environment over `.env`
        self.profiles = list(profiles)
        self.directory = directory
        self.secret_paths: set[KeyPath] = set()  # grows as sections with secret fields are bound
        self._used_variables: set[str] = set()
        self.layers = [
            replace(layer, values=expand(layer.values, variables, self._used_variables))
            for layer in layers
        ]
        self.values: dict[str, Any] = {}
        self._origins: dict[KeyPath, str] = {}
        for layer in self.layers:
            self._merge(self.values, layer.values, layer.origin, ())

    @classmethod
    def load(
        cls, directory: Path, *, defaults: Iterable[Layer] = (), overrides: Mapping[str, Any]
    ) -> Self:
        if not directory.is_dir():
            raise ConfigurationError(f"The configuration folder {directory} does not exist.")
        dotenv = read_dotenv(directory)
        variables = {**dotenv, **os.environ}
        below = [*defaults, *file_layers(directory)]
        above = [
            *variable_layers(dotenv, ".env"),
            *variable_layers(os.environ, "the environment"),
            Layer("config= or the command line", dict(overrides)),
        ]
        profiles = profile_names(cls([*below, *above], variables=variables).get("profiles"))
        profiled = [layer for profile in profiles for layer in file_layers(directory, profile)]
        layers = [*below, *profiled, *above]
        return cls(layers, variables=variables, profiles=profiles, directory=directory)

    def get(self, path: str | KeyPath, default: Any = None) -> Any:
        """The value at a dotted path, such as `providers.deepseek.model`."""
        node: Any = self.values
        for key in key_path(path):
            if not isinstance(node, dict) or key not in node:
                return default
            node = node[key]
        return node

    def origin(self, path: str | KeyPath) -> str:
        """The file or variable that set this value, or the nearest one around it."""
        keys = key_path(path)
        known = (self._origins.get(keys[:length]) for length in range(len(keys), 0, -1))
        return next(filter(None, known), "the configuration")

    def is_from_variables(self, path: KeyPath) -> bool:
        """Whether variables gave this mapping's entries one by one, and nothing else gave any."""
        givers = [layer for layer in self.layers if _holds(layer.values, variable_path(path))]
        return all(layer.text and not layer.text.startswith("{") for layer in givers)

    def variable_text(self, path: KeyPath) -> str | None:
        """For a text setting whose variable was read as JSON: put the text back, and return it."""
        origin, parent = self._origins.get(path), self.get(path[:-1])
        text = next((layer.text for layer in self.layers if layer.origin == origin), None)
        if text is not None and isinstance(parent, dict):
            parent[path[-1]] = text
        return text

    def error(self, path: str | KeyPath, problem: str) -> ConfigurationError:
        text = f"{self.origin(path)}: {dotted(key_path(path))}: {problem}"
        return ConfigurationError(Redactor(self.secrets()).text(text))

    def require_resolved(self, at: KeyPath, values: Any) -> None:
        for where, value in leaves(values, at):
            if isinstance(value, Unresolved):
                raise self.error(
                    where,
                    f"the variable {value} is not set. Set it in the environment or .env, "
                    f"or give a default: ${{{value}:default}}.",
                )

    def check_sections(self, known: set[str]) -> None:
        for section in sorted(self.values.keys() - known):
            raise self.error(
                (section,),
                f"unknown section. {suggest(section, known)} A section is read by a starter "
                "among the application's bases, or by a @settings class. In a variable's name, "
                "__ separates the keys.",
            )

    def secrets(self) -> set[str]:
        """Values that are typed or named as secrets, also inside a URL or a header."""
        found = {
            value
            for name in self._used_variables
            if (value := self.variables.get(name))
            and (names_a_secret(name) or (name.endswith("_KEY") and _RANDOM.fullmatch(value)))
        }
        for path, value in leaves(self.values):
            if isinstance(value, SecretStr):
                found.add(value.get_secret_value())
            elif isinstance(value, Unresolved | bool | None):
                continue
            elif self._is_secret(path) or _is_credential_header(path, str(value)):
                found.add(_SCHEME.sub("", str(value), count=1))
            elif isinstance(value, str):
                for start, end in embedded_secrets(value):
                    found.update((value[start:end], unquote(value[start:end])))
        return found

    def describe(self) -> Iterator[tuple[str, Any, str]]:
        """Each setting's dotted key, its value with secrets masked, and its origin."""
        redactor = Redactor(self.secrets())
        for path, value in leaves(self.values):
            if isinstance(value, Unresolved):
                value = f"${{{value}}} (not set)"
            elif (
                self._is_secret(path)
                or _is_header(path)
                or isinstance(value, SecretStr | SecretBytes)
            ):
                value = MASK
            elif not isinstance(value, int | float | None):
                value = str(value)
                for start, end in sorted(embedded_secrets(value), reverse=True):
                    value = value[:start] + MASK + value[end:]
            yield dotted(path), redactor.data(value), self.origin(path)

    def _is_secret(self, path: KeyPath) -> bool:
        name = next(key for key in reversed(path) if isinstance(key, str))
        return variable_path(path) in self.secret_paths or names_a_secret(name)

    def _merge(
        self, base: dict[str, Any], layer: Mapping[str, Any], origin: str, at: KeyPath
    ) -> None:
        # A variable's name cannot keep a key's case or hyphens.
        spelled = {as_variable(key): key for key in base}
        for given, value in layer.items():
            key = given if given in base else spelled.get(given, given)
            if value is None and isinstance(base.get(key), dict):
                continue  # a heading with every line under it commented out
            self._origins[*at, key] = origin
            if isinstance(value, Mapping):
                if not isinstance(base.get(key), dict):
                    base[key] = {}
                self._merge(base[key], value, origin, (*at, key))
            else:
                base[key] = value


def _holds(node: Any, path: KeyPath) -> bool:
    if not path or not isinstance(node, dict):
        return not path
    return any(as_variable(key) == path[0] and _holds(node[key], path[1:]) for key in node)


def leaves(node: Any, at: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from leaves(child, (*at, key))
    else:
        yield at, node


def key_path(path: str | KeyPath) -> KeyPath:
    return tuple(path.split(".")) if isinstance(path, str) else path


def variable_path(path: KeyPath) -> KeyPath:
    """The same for every spelling of its keys."""
    return tuple(as_variable(key) if isinstance(key, str) else key for key in path)


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def _is_header(path: KeyPath) -> bool:
    return any(str(key).lower().endswith("headers") for key in path)


def _is_credential_header(path: KeyPath, value: str) -> bool:
    """Other headers, such as a media type, hold text that results may have too."""
    return _is_header(path) and bool(
        _SCHEME.match(value) or names_a_secret_parameter(str(path[-1]))
    )


def as_variable(key: str) -> str:
    return re.sub(r"\W", "_", key.lower())
