"""The one folder that the tools may touch.

Every path passes through `locate`, which judges where it really leads, with links followed.
"""

import fnmatch
import gzip
import os
import re
import stat
import threading
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from pathlib import Path

from mainspring import Config, ToolError
from mainspring_starters.coding.settings import CodingSettings
from mainspring_starters.contracts import FileKeeper

MAX_PATH_CHARS = 1000

_BACKUP_WORDS = "bak|bk|bkp|backup|copy|old|orig|save|tmp|wal|shm|gz|bz2|xz|zst|zip|tar"
_BACKUP_ENDINGS = rf"(?:[-._ ]+(?:\d+|\(\d+\)|{_BACKUP_WORDS})|~)*"
_GZIP_START = b"\x1f\x8b"
_PRIVATE_KEY_START = re.compile(rb"\s*(?:-{4,5} ?BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-)")
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*[{\[]")
# With the start of a body, so that a list of patterns for finding keys stays open.
_KEY_IN_JSON = re.compile(rb'BEGIN [A-Z0-9 ]*PRIVATE KEY-----(?:\\+[rn]|[\s",])*[\w+/-]{9}')


class Workspace:
    def __init__(self, settings: CodingSettings, config: Config, stores: list[FileKeeper]) -> None:
        self.settings = settings
        self.root = Path(os.path.realpath(settings.root.expanduser()))
        if not self.root.is_dir():
            raise config.error("coding.root", f"{self.root} is not a folder.")
        self.writing = threading.Lock()
        self._closed = _ClosedNames([*settings.closed, *settings.credentials])
        self._keepers = stores
        self._kept = [os.path.realpath(file) for store in stores for file in store.files]
        self._kept_or_backup = _any_of(re.escape(file) + _BACKUP_ENDINGS for file in self._kept)
        self._unlisted = _any_of(map(fnmatch.translate, settings.unlisted))

    def locate(self, given: str) -> Path:
        """The real path of `given`, which need not exist."""
        if not 0 < len(given) <= MAX_PATH_CHARS or re.search(r"[\x00-\x1f\x7f]", given):
            raise ToolError(f"A path is 1 to {MAX_PATH_CHARS} characters, on one line.")
        written = self.root / given.replace("\\", "/")
        real = Path(os.path.realpath(written))
        # After a loop of links `realpath` stops following them, so it must agree with itself.
        inside = real.is_relative_to(self.root) and real == Path(os.path.realpath(real))
        if not inside or re.match(r"~(?:$|[/\\])|[A-Za-z]:[/\\]", os.path.splitdrive(given)[1]):
            raise ToolError(f"{given} is outside the project. Give a path relative to its root.")
        if self._has_closed_name(written) or self._is_closed(real):
            raise ToolError(f"{given} is closed to these tools.")
        return real

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def walk(self, folder: Path) -> Iterator[os.DirEntry[str]]:
        """What is open under `folder`, the shallowest first. No link is followed."""
        waiting = deque(_entries(folder))
        while waiting:
            entry = waiting.popleft()
            if self._is_closed(Path(entry)):
                continue
            yield entry
            if entry.is_dir(follow_symlinks=False) and not self._unlisted.fullmatch(entry.name):
                with suppress(OSError):
                    waiting.extend(_entries(entry))

    def _is_closed(self, path: Path) -> bool:
        if self._has_closed_name(path):
            return True
        # What cannot be looked into here cannot be read by a tool either, which says why.
        with suppress(OSError, EOFError, zlib.error):
            status = path.lstat()
            if stat.S_ISREG(status.st_mode):
                return self._may_be_locked(path, status) or self._has_closed_content(path)
        return False

    def _has_closed_name(self, path: Path) -> bool:
        names = path.relative_to(self.root).parts if path.is_relative_to(self.root) else ()
        return self._closed.occur_in(names) or bool(self._kept_or_backup.fullmatch(str(path)))

    def _may_be_locked(self, path: Path, status: os.stat_result) -> bool:
        """Opening and closing such a file would drop this process's locks on it."""
        is_sqlite_in_use = os.path.exists(re.sub(r"-(?:shm|wal)$", "", str(path)) + "-shm")
        return is_sqlite_in_use or (
            status.st_nlink > 1 and any(map(path.samefile, filter(os.path.exists, self._kept)))
        )

    def _has_closed_content(self, path: Path) -> bool:
        with path.open("rb") as file:
            content = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_START) else file
            for recognises in (
                self._holds_private_key,
                *(each.recognises for each in self._keepers),
            ):
                content.seek(0)
                if recognises(content):
                    return True
        return False

    def _holds_private_key(self, content: BufferedIOBase) -> bool:
        """A key file, or JSON with a key in it, as a cloud's service account is."""
        start = content.read(100)
        if _JSON_START.match(start):
            return bool(_KEY_IN_JSON.search(start + content.read(self.settings.max_file_bytes)))
        return bool(_PRIVATE_KEY_START.match(start))


class _ClosedNames:
    """Patterns for one name, such as `*.pem`, or for several in a row, as `.docker/config.json`."""

    def __init__(self, patterns: list[str]) -> None:
        self._by_length = {
            length: _any_of(_or_backup(p) for p in patterns if p.count("/") + 1 == length)
            for length in {pattern.count("/") + 1 for pattern in patterns}
        }

    def occur_in(self, names: tuple[str, ...]) -> bool:
        return any(
            pattern.fullmatch("/".join(names[start : start + length]))
            for length, pattern in self._by_length.items()
            for start in range(len(names) - length + 1)
        )


@contextmanager
def explained(given: str) -> Iterator[None]:
    """Tells the model why the system refused, without the machine's own paths."""
    try:
        yield
    except OSError as error:
        raise ToolError(f"{given}: {error.strerror}.") from None


def _entries(folder: os.PathLike[str]) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted(entries, key=lambda entry: entry.name)


def _or_backup(pattern: str) -> str:
    return re.sub(r"\\[Zz]$", "", fnmatch.translate(pattern)) + _BACKUP_ENDINGS


def _any_of(expressions: Iterable[str]) -> re.Pattern[str]:
    """Case is ignored, as some file systems ignore it."""
    return re.compile("|".join(expressions) or "(?!)", re.IGNORECASE)
