"""`.env`, which other programs may read too."""

import io
import os
import re
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import Binding, parse_stream
from dotenv.variables import Variable, parse_variables

from mainspring.context.config.yaml_files import read_text
from mainspring.messages.errors import ConfigurationError

PREFIX = "MAINSPRING_"

_OURS = re.compile(rf"\s*(?:export\s+)?({PREFIX}\w*)", re.IGNORECASE)
_SINGLE_QUOTED = re.compile(r"[^=]*=\s*'")


class Verbatim(str):
    """A value in single quotes, in which `${...}` is text."""

    __slots__ = ()


def read_dotenv(folder: Path) -> dict[str, str]:
    path = folder / ".env"
    if not path.is_file():
        return {}
    if "\0" in (text := read_text(path)):
        raise ConfigurationError(f"{path} is not UTF-8. Save it as UTF-8.")
    values: dict[str, str] = {}
    known = ChainMap(values, os.environ)
    for line in parse_stream(io.StringIO(text)):
        _check_if_ours(line, values, path)
        if line.key is None or line.value is None:
            continue
        if _SINGLE_QUOTED.match(line.original.string):
            values[line.key] = Verbatim(line.value)
        else:
            pieces = _expanded(line.value, known)
            kind = Verbatim if any(isinstance(piece, Verbatim) for piece in pieces) else str
            values[line.key] = kind("".join(pieces))
    return values


def _expanded(value: str, known: Mapping[str, str]) -> list[str]:
    """Within other text, such as a password, `${name}` stays unless something gives it a value."""
    atoms = list(parse_variables(value))
    return [
        Verbatim(f"${{{atom.name}}}")
        if len(atoms) > 1
        and isinstance(atom, Variable)
        and atom.default is None
        and atom.name not in known
        else atom.resolve(known)
        for atom in atoms
    ]


def _check_if_ours(line: Binding, earlier: dict[str, str], path: Path) -> None:
    if ours := _OURS.match(line.original.string):
        if line.value is None or ":" in (line.key or ""):
            raise ConfigurationError(f"{path}: {ours[1]} cannot be read. Write it as NAME=value.")
        if str(line.key).upper() in map(str.upper, earlier):
            raise ConfigurationError(f"{path}: {line.key} is given twice. Keep one.")
