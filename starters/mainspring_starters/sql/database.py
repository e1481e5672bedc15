"""Transactions and locks, off the event loop.

Work that has begun is never abandoned: a caller that is cancelled waits until it has been
committed or rolled back. No error holds a password or a statement's values.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Self, TypeVar

from sqlalchemy import URL, Connection, Insert, Table, make_url
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from mainspring import ConfigurationError, Redactor, StoreError
from mainspring.stores import Locks, busy
from mainspring.support import uninterrupted
from mainspring_starters.contracts import FileKeeper
from mainspring_starters.sql.backend import Backend, Fetch, lock_number
from mainspring_starters.sql.changes import Batch, Change, Conflict, Refused
from mainspring_starters.sql.group_commit import GroupCommit
from mainspring_starters.sql.migration import migrate
from mainspring_starters.sql.schema import Schema
from mainspring_starters.sql.settings import SqlSettings
from mainspring_starters.sql.workers import Workers

T = TypeVar("T")

FIRST_POLL, LONGEST_POLL = 0.005, 0.1
FIRST_PATIENCE, LONGEST_PATIENCE = 0.05, 2.0
SEARCHED_BYTES = 1 << 20

# A SQLite file, and the dumps of `sqlite3` and `pg_dump`.
_COPY_START = re.compile(
    rb"SQLite format 3\0|(?:PRAGMA foreign_keys=OFF;\s+)?BEGIN TRANSACTION;"
    rb"|--\s+-- PostgreSQL database (?:cluster )?dump"
)
_OUR_TABLE = re.compile(rb'(?:CREATE TABLE|INSERT INTO|COPY) (?:\w+\.)?"?mainspring_')


class Database(FileKeeper):
    """The application's database. By the time a bean has it, every `Schema` is up to date."""

    def __init__(self, settings: SqlSettings, config_dir: Path, schemas: Sequence[Schema]) -> None:
        url = _parsed(settings.url)
        self._backend = _backend(url, settings, config_dir)
        self._redactor = Redactor([url.password or "", *url.normalized_query.get("password", ())])
        self._migrate = partial(migrate, schemas=schemas, create=settings.create)
        self._timeout, self._rebuilds = settings.timeout, settings.vacuum
        self._connections = asyncio.Semaphore(settings.pool_size)
        self._writers = asyncio.Semaphore(self._backend.max_writers)
        self._locker = asyncio.Semaphore(1)
        self._threads = Workers(settings.pool_size + 1)
        self._local_lock = Locks().held
        self._commits = GroupCommit(self._commit, settings.timeout)
        self._closed = False

    @property
    def files(self) -> Collection[Path]:
        return self._backend.files

    def recognises(self, content: BufferedIOBase) -> bool:
        start = content.read(100)
        if not _COPY_START.match(start):
            return False
        return _OUR_TABLE.search(start + content.read(SEARCHED_BYTES)) is not None

    async def __aenter__(self) -> Self:
        try:
            await self._run(lambda: self._backend.open(self._migrate))
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        def close() -> None:
            self._threads.close()
            self._backend.close()

        await uninterrupted(self._commits.flush())
        self._closed = True
        await uninterrupted(asyncio.to_thread(close))

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in a transaction, which is on disk when this returns. Raises `StoreError`."""
        places = (self._writers, self._connections)
        return await self._run(lambda: self._transact(work, writing=True), *places)

    async def read(self, work: Callable[[Connection], T]) -> T:
        """`write` for work that changes nothing, and so need not wait for other writers."""
        return await self._run(lambda: self._transact(work, writing=False), self._connections)

    def queue(self, change: Change) -> Callable[[], Awaitable[None]]:
        """The change goes with the next commit, or else within 20 ms.

        What this returns commits it now, if need be. It raises `Conflict` or `StoreError`.
        """
        hurry = self._commits.queue(change)

        async def wait() -> None:
            try:
                await hurry()
            except Conflict:
                raise
            except Refused as refusal:
                raise self._failure(refusal.__cause__) from None

        return wait

    async def commit(self, change: Change) -> None:
        """`queue`, and wait until it is on disk."""
        await self.queue(change)()

    async def flush(self) -> None:
        """Wait for all that has been queued."""
        await self._commits.flush()

    async def fetch(self, work: Callable[[Fetch], T]) -> T:
        """`read` for what every run asks, at a fraction of the cost."""
        return await self._run(partial(self._backend.fetch, work), self._connections)

    async def erase_deleted(self) -> None:
        """Clear every deleted row out of SQLite's files, or raise `StoreError`.

        This rewrites the database, so call it once after many deletions.
        """
        try:
            await self._empty_log()  # or each rebuild would add a copy to a log that is stuck
            if self._rebuilds:
                await self._run(self._backend.rebuild, self._writers, self._connections)
                await self._empty_log()
        except StoreError as error:
            raise StoreError(
                f"The rows are deleted, but their text may still be on disk. Delete again. {error}"
            ) from None

    def insert_if_absent(self, table: Table) -> Insert:
        """An insert that does nothing if the row's key is taken."""
        return self._backend.insert_if_absent(table)

    @asynccontextmanager
    async def lock(self, key: str, timeout: float) -> AsyncIterator[None]:
        """This process's callers queue up in order, and the first of them asks the database."""
        number, deadline = lock_number(key), asyncio.get_running_loop().time() + timeout
        async with self._local_lock(key, timeout):
            try:
                if not await self._take(number, deadline):
                    raise busy(key)
                yield
            finally:
                if not self._backend.locks_block:
                    self._backend.unlock(number)
                elif not self._closed:
                    await self._in_thread(lambda: self._backend.unlock(number))

    async def _take(self, number: int, deadline: float) -> bool:
        pause = FIRST_POLL
        while not await self._try_lock(number):
            if asyncio.get_running_loop().time() >= deadline:
                return False
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_POLL)
        return True

    async def _try_lock(self, number: int) -> bool:
        if self._backend.locks_block or self._closed:
            return await self._run(lambda: self._backend.try_lock(number), self._locker)
        try:
            return self._backend.try_lock(number)
        except OSError as error:
            raise self._failure(error) from None

    async def _commit(self, batch: Batch) -> None:
        await self._run(lambda: self._backend.commit(batch), self._writers, self._connections)

    async def _empty_log(self) -> None:
        """An attempt holds writers up while it waits for readers, so it is short and repeated."""
        clock = asyncio.get_running_loop().time
        deadline, patience = clock() + self._timeout, FIRST_PATIENCE
        while clock() < deadline:
            patience = min(patience, LONGEST_PATIENCE, self._timeout / 4)
            attempt = partial(self._backend.try_empty_log, patience)
            if await self._run(attempt, self._writers, self._connections):
                return
            await asyncio.sleep(LONGEST_POLL)
            patience *= 2
        raise StoreError(
            f"Another connection kept the database {self._backend.name} busy for sql.timeout, "
            f"{self._timeout:g} s."
        )

    def _transact(self, work: Callable[[Connection], T], *, writing: bool) -> T:
        with self._backend.transaction(writing=writing) as connection:
            return work(connection)

    async def _run(self, work: Callable[[], T], *places: asyncio.Semaphore) -> T:
        held = []
        try:
            is_crowded = any(place.locked() for place in places)
            async with asyncio.timeout(self._timeout) if is_crowded else nullcontext():
                for place in places:
                    await place.acquire()
                    held.append(place)
            return await self._in_thread(work)
        except (SQLAlchemyError, OSError, self._backend.driver_error) as error:
            raise self._failure(error) from None
        finally:
            for place in held:
                place.release()

    def _in_thread(self, work: Callable[[], T]) -> asyncio.Future[T]:
        if self._closed:
            raise StoreError(f"The database {self._backend.name} is closed.")
        return self._threads.run(work)

    def _failure(self, error: BaseException | None) -> StoreError:
        # Later lines can quote a row.
        problem = str(getattr(error, "orig", None) or error).partition("\n")[0]
        if isinstance(error, TimeoutError):
            problem = f"no answer within sql.timeout, {self._timeout:g} s"
        return StoreError(
            self._redactor.text(f"The database {self._backend.name} failed: {problem}")
        )


def _parsed(text: str) -> URL:
    try:
        url = make_url(text)
        if "@" not in f"{url.host}{url.database}" or url.get_backend_name() == "sqlite":
            return url
    except (ArgumentError, ValueError):
        pass  # its text can quote the password
    raise ConfigurationError(
        "sql.url: write it as sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE, "
        "with any @ in the password as %40."
    )


def _backend(url: URL, settings: SqlSettings, config_dir: Path) -> Backend:
    kind = url.get_backend_name()
    if kind == "sqlite":
        from mainspring_starters.sql.sqlite import Sqlite

        return Sqlite(url, settings, config_dir)
    if kind not in ("postgresql", "postgres"):
        raise ConfigurationError(f"sql.url: '{kind}' is not supported. Use sqlite or postgresql.")
    try:
        from mainspring_starters.sql.postgres import Postgres

        return Postgres(url, settings)
    except ImportError as error:
        raise ConfigurationError(
            "sql.url: PostgreSQL needs psycopg. Install Mainspring with its extra: "
            "mainspring[postgres]."
        ) from error
