"""A SQLite file, shared by the processes of one machine."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL, Connection, Insert, Table, create_engine, event, inspect
from sqlalchemy.dialects.sqlite import insert
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random

from mainspring import ConfigurationError
from mainspring_starters.sql.backend import Backend, Fetch
from mainspring_starters.sql.changes import Batch, Conflict, Refused, Write
from mainspring_starters.sql.lock_file import PRIVATE, LockFile
from mainspring_starters.sql.settings import SqlSettings
from mainspring_starters.sql.sqlite_path import MADE_IN_CONFIG_DIR, locate

T = TypeVar("T")


class Sqlite(Backend):
    max_writers = 1  # a second would only sleep in SQLite's busy handler
    driver_error = sqlite3.Error
    locks_block = False

    def __init__(self, url: URL, settings: SqlSettings, config_dir: Path) -> None:
        if url.database in (None, "", ":memory:") or url.query or url.host:
            raise ConfigurationError("sql.url: name a file, as in sqlite:///data/app.db.")
        self._path = locate(str(url.database), config_dir)
        if not (settings.create or self._path.exists()):
            raise ConfigurationError(
                f"sql.url: {self._path} does not exist. A relative path starts at config_dir, "
                "which a command takes as -C."
            )
        self._timeout = settings.timeout
        self._locks: LockFile | None = None
        self._idle: list[sqlite3.Connection] = []
        self.name = str(self._path)
        self.files = [Path(self.name + end) for end in ("", "-wal", "-shm", "-journal", "-locks")]
        self._engine = create_engine(
            URL.create("sqlite", database=self.name),
            connect_args={"timeout": settings.timeout, "isolation_level": None},
            pool_size=settings.pool_size,
            pool_use_lifo=True,  # a connection's page cache is void once another has written
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)

    def open(self, migrate: Callable[[Connection], None]) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self._path.touch(PRIVATE, exist_ok=False)  # SQLite's side files take this mode too
        with self.transaction(writing=True) as connection:
            if not inspect(connection).get_table_names():
                connection.exec_driver_sql(f"PRAGMA application_id = {MADE_IN_CONFIG_DIR}")
            migrate(connection)
        # SQLite does not wait for other processes when it changes the journal mode.
        patience = stop_after_delay(self._timeout)
        busy = retry_if_exception(_is_busy)
        Retrying(stop=patience, wait=wait_random(0, 0.05), retry=busy, reraise=True)(self._use_wal)
        self._locks = LockFile.open(Path(f"{self._path}-locks"))

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            # A transaction that reads first would fail, and not wait, if another were writing.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield connection

    def commit(self, batch: Batch) -> None:
        connection = self._take()
        try:
            connection.execute("BEGIN IMMEDIATE")
            _write(connection, batch)
        finally:
            self._give_back(connection)

    def fetch(self, work: Callable[[Fetch], T]) -> T:
        connection = self._take()
        try:
            return work(lambda query, values: connection.execute(query, values).fetchall())
        finally:
            self._give_back(connection)

    def insert_if_absent(self, table: Table) -> Insert:
        return insert(table).on_conflict_do_nothing()

    def rebuild(self) -> None:
        """`secure_delete` misses the copies that rows leave behind when they move between pages."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")

    def try_empty_log(self, patience: float) -> bool:
        with self._engine.connect() as connection:
            _wait_at_most(connection, patience)
            try:
                outcome = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
            finally:
                _wait_at_most(connection, self._timeout)
        return not outcome.busy

    def try_lock(self, number: int) -> bool:
        return self._locks is not None and self._locks.try_lock(number, self)

    def unlock(self, number: int) -> None:
        if self._locks:
            self._locks.unlock(number, self)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        self._engine.dispose()
        if self._locks:
            self._locks.close(self)
            self._locks = None

    def _take(self) -> sqlite3.Connection:
        """From a pool of our own: SQLAlchemy's would add a tenth to a short run."""
        with suppress(IndexError):
            return self._idle.pop()
        connection = sqlite3.connect(
            self.name, self._timeout, isolation_level=None, check_same_thread=False
        )
        _configure(connection, None)
        return connection

    def _give_back(self, connection: sqlite3.Connection) -> None:
        if connection.in_transaction:
            connection.rollback()
        self._idle.append(connection)

    def _use_wal(self) -> None:
        with self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def _write(connection: sqlite3.Connection, batch: Batch) -> None:
    try:
        for write, rows in batch.items():
            count = connection.executemany(_statement(write), rows).rowcount
            if write.matching and count < len(rows):
                raise Conflict
        connection.commit()
    except sqlite3.IntegrityError as error:
        raise Conflict from error
    except sqlite3.Error as error:
        raise Refused from error


@cache
def _statement(write: Write) -> str:
    if write.matching:
        changes, conditions = (
            [f'"{c}" = :{c}' for c in each] for each in (write.columns, write.matching)
        )
        return f"UPDATE {write.table} SET {', '.join(changes)} WHERE {' AND '.join(conditions)}"
    names, values = (", ".join(map(form.format, write.columns)) for form in ('"{}"', ":{}"))
    return f"INSERT INTO {write.table} ({names}) VALUES ({values}) {write.on_conflict}"


def _configure(connection: sqlite3.Connection, _: object) -> None:
    # With less than FULL, a power cut could undo the record that a tool has begun.
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA foreign_keys = ON")


def _wait_at_most(connection: Connection, seconds: float) -> None:
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {round(seconds * 1000)}").close()


def _is_busy(error: BaseException) -> bool:
    return getattr(error.__cause__, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
