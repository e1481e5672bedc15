"""What differs between the databases. Every method blocks."""

import hashlib
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from sqlalchemy import Connection, Insert, Table

from mainspring_starters.sql.changes import Batch, Row

T = TypeVar("T")

# Runs one query, whose parameters are written `:name`, through the driver and in no transaction.
Fetch = Callable[[str, Row], list[Any]]


class Backend(Protocol):
    name: str  # for errors, so without a password
    max_writers: int
    files: Collection[Path] = ()
    driver_error: type[Exception]
    locks_block: bool  # whether taking or freeing a lock can keep the caller waiting

    def open(self, migrate: Callable[[Connection], None]) -> None:
        """Run `migrate` in a transaction, in one process at a time."""

    def transaction(self, *, writing: bool) -> AbstractContextManager[Connection]: ...

    def commit(self, batch: Batch) -> None:
        """One transaction. After `Refused`, none has landed."""

    def fetch(self, work: Callable[[Fetch], T]) -> T: ...

    def insert_if_absent(self, table: Table) -> Insert: ...

    def rebuild(self) -> None:
        """Write `files` anew from the rows that exist."""

    def try_empty_log(self, patience: float) -> bool:
        """Drop old versions of rows from `files`, unless kept waiting for `patience` seconds."""

    def try_lock(self, number: int) -> bool:
        """Take a lock that is freed if this process dies, unless another holder has it."""

    def unlock(self, number: int) -> None:
        """Never fails, and does nothing unless this backend holds the lock."""

    def close(self) -> None: ...


def lock_number(key: str) -> int:
    """62 bits fit both a file offset and PostgreSQL's bigint."""
    digest = hashlib.blake2b(key.encode(errors="backslashreplace"), digest_size=8).digest()
    return int.from_bytes(digest) >> 2
