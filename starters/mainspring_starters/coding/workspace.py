"""The one folder that the tools may touch.

Every path passes through `locate`, which judges where it really leads, with links followed.
"""

import fnmatch
import os
import re
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mainspring import Config, ToolError
from mainspring_starters.coding.settings import CodingSettings
from mainspring_starters.contracts import FileKeeper

MAX_PATH_CHARS = 1000


class Workspace:
    def __init__(self, settings: CodingSettings, config: Config, stores: list[FileKeeper]) -> None:
        self.settings = settings
        self.root = Path(os.path.realpath(settings.root.expanduser()))
        if not self.root.is_dir():
            raise config.error("coding.root", f"{self.root} is not a folder.")
        self.writing = threading.Lock()
        self._closed = _matcher(settings.closed)
        self._stored = {os.path.realpath(file).lower() for store in stores for file in store.files}
        self._unlisted = _matcher(settings.unlisted)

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
        for path in (written, real):
            names = path.relative_to(self.root).parts if path.is_relative_to(self.root) else ()
            if any(map(self._closed.match, names)) or self._is_stored(path):
                raise ToolError(f"{given} is closed to these tools.")
        return real

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def walk(self, folder: Path) -> Iterator[os.DirEntry[str]]:
        """What is open under `folder`, the shallowest first. No link is followed."""
        waiting = deque(self._entries(folder))
        while waiting:
            yield (entry := waiting.popleft())
            if entry.is_dir(follow_symlinks=False) and not self._unlisted.match(entry.name):
                with suppress(OSError):
                    waiting.extend(self._entries(entry))

    def _entries(self, folder: os.PathLike[str]) -> list[os.DirEntry[str]]:
        with os.scandir(folder) as entries:
            visible = (e for e in entries if not (self._closed.match(e.name) or self._is_stored(e)))
            return sorted(visible, key=lambda entry: entry.name)

    def _is_stored(self, path: os.PathLike[str]) -> bool:
        return os.fspath(path).lower() in self._stored


@contextmanager
def explained(given: str) -> Iterator[None]:
    """Tells the model why the system refused, without the machine's own paths."""
    try:
        yield
    except OSError as error:
        raise ToolError(f"{given}: {error.strerror}.") from None


def _matcher(patterns: list[str]) -> re.Pattern[str]:
    """Case is ignored, as some file systems ignore it."""
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)", re.IGNORECASE)
