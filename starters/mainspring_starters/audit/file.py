"""The audit trail as a JSON Lines file that any number of processes share.

An entry is one `write` in append mode, so entries never interleave and no lock is needed. The file
is opened anew for each, so it can be rotated by renaming it.
"""

import asyncio
import os
import stat
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from mainspring import StoreError
from mainspring.stores import Place
from mainspring.support import Log, to_json
from mainspring_starters.audit.log import EVERYTHING, AuditFilter, AuditLog
from mainspring_starters.audit.record import AuditRecord

log = Log(__name__)

BLOCK_BYTES = 1 << 16
BATCH = 500
MAX_WRITES = 3


class FileAuditLog(AuditLog):
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def files(self) -> list[Path]:
        return [self.path]

    def prepare(self) -> None:
        """Create the file, or make it private, so that a bad path stops start-up."""
        with self._explained("open"):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._open() as file:
                mode = os.fstat(file.fileno()).st_mode
            if stat.S_ISREG(mode) and mode & 0o077:
                self.path.chmod(0o600)

    async def append(self, entry: AuditRecord) -> None:
        # Written before any await, so that a cancellation can neither lose nor reorder entries.
        with self._explained("write to"), self._open() as file:
            is_first = _write_line(file, f"{entry.to_json()}\n".encode()) == 0
            if entry.in_flight:
                await asyncio.to_thread(os.fsync, file)
            if is_first and os.name == "posix":
                await asyncio.to_thread(_sync_folder, self.path.parent)

    async def withdraw_values(self, record: AuditRecord) -> None:
        with self._explained("write to"):
            await asyncio.to_thread(self._overwrite_others, record)

    def records(self, where: AuditFilter = EVERYTHING) -> AsyncGenerator[AuditRecord, None]:
        return self.records_after(None, where)

    async def records_after(
        self, place: Place | None, where: AuditFilter
    ) -> AsyncGenerator[AuditRecord, None]:
        with self._explained("read"), suppress(FileNotFoundError), self.path.open("rb") as file:
            latest = self._latest(file, place)
            while batch := await asyncio.to_thread(list, islice(latest, BATCH)):
                for record in filter(where.matches, batch):
                    yield record

    async def tail(self) -> AsyncGenerator[list[AuditRecord], None]:
        at_start = True
        with self._explained("read"):
            while True:
                try:
                    file = self.path.open("rb")
                except FileNotFoundError:
                    yield []
                else:
                    with file:
                        if at_start:
                            file.seek(0, os.SEEK_END)
                            yield []
                        while (lines := _whole_lines(file)) or self._is_current(file):
                            yield [entry for line in lines if (entry := self._read(line))]
                at_start = False

    def _overwrite_others(self, record: AuditRecord) -> None:
        """Each line is padded to its old length, so that writers and readers keep their places."""
        mark = to_json(record.call_id).encode()
        with self.path.open("r+b") as file:
            for line in filter(lambda line: mark in line, file):
                entry = AuditRecord.from_json(line)
                if entry and entry.call_id == record.call_id and entry != record:
                    file.seek(-len(line), os.SEEK_CUR)
                    file.write(entry.without_values().to_json().encode().ljust(len(line) - 1))
                    file.readline()

    def _latest(self, file: BinaryIO, after: Place | None) -> Iterator[AuditRecord]:
        seen: set[str] = set()
        for line in _lines_backwards(file):
            if (entry := self._read(line)) is None:
                continue
            if after is None and entry.call_id not in seen:
                yield entry
            if after and after == entry.place:
                after = None
            seen.add(entry.call_id)

    def _read(self, line: bytes) -> AuditRecord | None:
        entry = AuditRecord.from_json(line)
        if entry is None and line.strip():
            log.warning("damaged_audit_line_skipped", path=str(self.path), bytes=len(line))
        return entry

    def _is_current(self, file: BinaryIO) -> bool:
        """False once the file has been rotated or emptied."""
        with suppress(FileNotFoundError):
            named = self.path.stat()
            return os.path.samestat(named, os.fstat(file.fileno())) and named.st_size >= file.tell()
        return True

    def _open(self) -> BinaryIO:
        return open(self.path, "a+b", buffering=0, opener=lambda p, flags: os.open(p, flags, 0o600))

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = error.strerror or error
            raise StoreError(f"Cannot {action} the audit trail {self.path}: {problem}.") from error


def _write_line(file: BinaryIO, line: bytes) -> int:
    """Returns where the line begins. One that lands on a torn line ends it, and is written again.

    Looking before the write would not do: another process can tear a line in between.
    """
    for _ in range(MAX_WRITES):
        if file.write(line) == len(line):
            start = file.seek(-len(line), os.SEEK_CUR)
            file.seek(max(start - 1, 0))
            if start == 0 or file.read(1) == b"\n":
                return start
    raise OSError("the entry was cut short")


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _lines_backwards(file: BinaryIO) -> Iterator[bytes]:
    """A last line with no end is torn or still being written, and is left out."""
    position, opening, unfinished = file.seek(0, os.SEEK_END), b"", 1
    while position:
        size = min(position, max(BLOCK_BYTES, len(opening)))
        position = file.seek(position - size)
        lines = (file.read(size) + opening).split(b"\n")
        opening = lines.pop(0) if position else b""
        if lines:
            yield from islice(reversed(lines), unfinished, None)
            unfinished = 0


def _whole_lines(file: BinaryIO) -> list[bytes]:
    lines = file.readlines(BLOCK_BYTES)
    if lines and not lines[-1].endswith(b"\n"):
        file.seek(-len(lines.pop()), os.SEEK_CUR)
    return lines
