"""Beans by which starters work together without loading each other."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from io import BufferedIOBase
from pathlib import Path

__all__ = ["FileKeeper", "Propagator"]


class FileKeeper:
    """A bean that may keep the application's data in files, which the file tools leave alone.

    Even reading one can do harm: a process that closes a file loses all its locks on it.
    """

    @property
    def files(self) -> Collection[Path]:
        """The files in use. The tools never open them, nor backups named after them."""
        return ()

    def recognises(self, content: BufferedIOBase) -> bool:
        """Whether some other file holds this bean's data, as a renamed one or a copy does.

        The caller opens it, having made sure that it is none of any keeper's `files`.
        """
        return False


class Propagator:
    """Carries a caller's trace to a worker. This one carries nothing."""

    def capture(self) -> dict[str, str]:
        return {}

    def restored(self, captured: dict[str, str]) -> AbstractContextManager[object]:
        return nullcontext()
