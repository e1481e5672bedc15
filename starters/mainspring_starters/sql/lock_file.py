"""Any number of locks in one empty file: each is the system's lock on one byte of it.

The system counts these locks by process, and drops them all when the process closes any of its
descriptors for the file. So a process opens each file once, and tells its own holders apart here.
"""

import os
import sys
import threading
from pathlib import Path

PRIVATE = 0o600

if sys.platform == "win32":
    import msvcrt

    def _set_lock(descriptor: int, offset: int, *, locked: bool) -> None:
        os.lseek(descriptor, offset, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _set_lock(descriptor: int, offset: int, *, locked: bool) -> None:
        fcntl.lockf(
            descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN, 1, offset
        )


_guard = threading.Lock()
_open_files: dict[Path, "LockFile"] = {}


class LockFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, PRIVATE)
        self._holders: dict[int, object] = {}
        self._users = 0

    @classmethod
    def open(cls, path: Path) -> "LockFile":
        with _guard:
            file = _open_files[path] = _open_files.get(path) or cls(path)
            file._users += 1
            return file

    def try_lock(self, number: int, holder: object) -> bool:
        with _guard:
            if number not in self._holders:
                try:
                    _set_lock(self._descriptor, number, locked=True)
                except (BlockingIOError, PermissionError):
                    return False
            return self._holders.setdefault(number, holder) is holder

    def unlock(self, number: int, holder: object) -> None:
        with _guard:
            if self._holders.get(number) is holder:
                del self._holders[number]
                _set_lock(self._descriptor, number, locked=False)

    def close(self, holder: object) -> None:
        for number in list(self._holders):
            self.unlock(number, holder)
        with _guard:
            self._users -= 1
            if not self._users:
                os.close(_open_files.pop(self._path)._descriptor)
