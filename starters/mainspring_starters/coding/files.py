"""Reading a text file, and replacing it whole or not at all."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

from mainspring import ToolError

BOM = "\ufeff"


@dataclass(frozen=True, slots=True)
class TextFile:
    exact: str  # with its byte order mark and its own line endings

    @classmethod
    def read(cls, path: Path, max_bytes: int) -> "TextFile":
        if not stat.S_ISREG(path.lstat().st_mode):  # a pipe would never end
            raise ToolError(f"{path.name} is {'a folder' if path.is_dir() else 'not a file'}.")
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise ToolError(f"{path.name} is too large: the limit is {max_bytes:,} bytes.")
        with suppress(UnicodeDecodeError):
            if b"\0" not in data:
                return cls(data.decode())
        raise ToolError(f"{path.name} is binary, or text in an encoding other than UTF-8.")

    @property
    def text(self) -> str:
        """As the model sees it."""
        return plain(self.exact)

    @property
    def version(self) -> str:
        return hashlib.sha256(self.exact.encode()).hexdigest()[:16]


def plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")


def lines_of(text: str) -> list[str]:
    """With their endings. `str.splitlines` would also split at form feeds and the like."""
    return StringIO(text, newline="").readlines()


def create(path: Path, data: bytes) -> None:
    """Raises `FileExistsError` rather than replace a file that has appeared."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _draft(path, data, 0o666) as draft:
        try:
            os.link(draft, path)
        except OSError:  # it exists, or this file system has no hard links
            path.touch(exist_ok=False)
            draft.replace(path)


def replace(path: Path, data: bytes, *, expected: TextFile) -> None:
    """Keeps the mode, and the owner if we may. Refuses if the file is no longer as `expected`."""
    status = path.stat()
    with _draft(path, data, 0o600) as draft:
        with suppress(PermissionError, AttributeError):  # Windows has no chown
            os.chown(draft, status.st_uid, status.st_gid)
        draft.chmod(stat.S_IMODE(status.st_mode))
        if path.read_bytes() != expected.exact.encode():
            raise changed_meanwhile(path)
        draft.replace(path)


def changed_meanwhile(path: Path) -> ToolError:
    return ToolError(
        f"{path.name} was changed by someone else meanwhile. Nothing was written. "
        "Read it again before you change it."
    )


@contextmanager
def _draft(path: Path, data: bytes, mode: int) -> Iterator[Path]:
    draft = path.with_name(f".mainspring-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)
