"""YAML as people write it by hand."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from mainspring.messages.errors import ConfigurationError
from mainspring.support.text import MAX_NESTING

MAX_FILE_BYTES = 5_000_000
MAX_VALUES = 500_000

_TAG = "tag:yaml.org,2002:"
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(?:0|[1-9][0-9]*)",
    "float": r"(?![-+]?[0-9]+$)[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    """Leaves `no`, `007`, `12:30` and dates as text, and refuses a key that is given twice."""

    yaml_implicit_resolvers = {
        None: [(_TAG + tag, re.compile(f"(?:{form})$")) for tag, form in _SCALARS.items()]
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key '{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node


class _Number(float):
    """Remembers its spelling, for a text setting such as `model: 3.10`."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


_Loader.add_constructor(_TAG + "float", lambda _, node: _Number(node.value))


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ConfigurationError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigurationError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise ConfigurationError(f"{path} cannot be read: {error.strerror}.") from None


def read_yaml(path: Path) -> Any:
    """Errors give the line but never quote it, since it may hold a secret."""
    text = read_text(path)
    if len(text) > MAX_VALUES:
        _count_values(text, path)
    try:
        document = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        problem = re.sub(r" '[^'<][^']{7,}'$", "", error.problem or "")
        hint = " Indent with spaces, not tabs." if "'\\t'" in problem else ""
        if re.search(r"(?m)(?:^ *|:)[\u00a0\u3000]", text):
            hint += " The file has a no-break or full-width space where a plain one is needed."
        raise ConfigurationError(f"{path}, line {line}: invalid YAML: {problem}.{hint}") from None
    except yaml.YAMLError:
        raise ConfigurationError(f"{path} holds control characters. Save it as UTF-8.") from None
    except RecursionError:
        raise _too_deep(path) from None
    _check_size(document, path)
    return document


def _count_values(text: str, path: Path) -> None:
    """In C, since loading so many would take a long time before any was counted."""
    weights, count = [0.0], 0.0  # in a mapping, every other node is a key
    with suppress(yaml.YAMLError):  # loading will say what is wrong
        for event in yaml.parse(text, yaml.CSafeLoader):
            if isinstance(event, yaml.CollectionEndEvent):
                weights.pop()
            elif (count := count + weights[-1]) > MAX_VALUES:
                raise _too_many(path)
            elif isinstance(event, yaml.CollectionStartEvent):
                weights.append(0.5 if isinstance(event, yaml.MappingStartEvent) else 1)
                if len(weights) > MAX_NESTING + 1:
                    raise _too_deep(path)


def _too_many(path: Path) -> ConfigurationError:
    return ConfigurationError(f"{path} holds more than {MAX_VALUES:,} values.")


def _too_deep(path: Path) -> ConfigurationError:
    return ConfigurationError(f"{path} is nested more than {MAX_NESTING} deep.")


def _check_size(document: Any, path: Path) -> None:
    """Aliases can make a small file endless."""
    level, count = [document], 0
    for _ in range(MAX_NESTING):
        containers = [node for node in level if isinstance(node, dict | list)]
        if not containers:
            return
        if (count := count + sum(map(len, containers))) > MAX_VALUES:
            raise _too_many(path)
        level = [v for node in containers for v in (node.values() if type(node) is dict else node)]
    raise _too_deep(path)
