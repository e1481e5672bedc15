"""Imports that happen late."""

import pkgutil
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from mainspring.messages.errors import ConfigurationError


def import_object(reference: str, where: str) -> Any:
    """The object that a setting names as `package.module:attribute`."""
    try:
        return pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigurationError(
            f"{where}: cannot import '{reference}': {error}. "
            "Write it as package.module:name, and make sure that the package is importable."
        ) from error


def lazy_exports(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`, which imports each name from its module when first asked."""

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return load
