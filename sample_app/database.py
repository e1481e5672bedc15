"""The shop's SQLite file. Money is stored in cents."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import BaseModel

from mainspring import settings


@settings("shop")
class ShopSettings(BaseModel):
    database: Path
    demo_customer: str | None = None  # stands in when a run has no principal


class Database:
    def __init__(self, config: ShopSettings) -> None:
        self._path = config.database
        with self.transaction() as connection:
            connection.executescript(Path(__file__).with_name("shop.sql").read_text("utf-8"))

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, timeout=10)) as connection, connection:
            connection.row_factory = sqlite3.Row
            yield connection


def dollars(cents: int) -> str:
    return f"${cents // 100}.{cents % 100:02}"
