"""Imports that happen late."""

import gc
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def quick_imports() -> Iterator[None]:
    """A large import makes no garbage, yet sets off collections that cost a fifth of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()  # together these age the new objects, without a pass over them
        if collecting:
            gc.enable()
