"""Databases and an audit file that the release with schema 1 wrote."""

import sqlite3
from contextlib import closing
from pathlib import Path

STORED = Path(__file__).parents[1] / "starters" / "sql" / "version_1"


def restore(dump, path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((STORED / dump).read_text("utf-8"))
