"""Which file a SQLite URL means.

A relative path starts at `config_dir`. Release 0.1 started it at the working directory, so a
database that it left there is still found.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from mainspring import ConfigurationError
from mainspring.support import Log
from mainspring_starters.sql.tables import versions

log = Log(__name__)

# The `application_id` of files made since. One of those in the working directory is another
# application's, whose `config_dir` that is.
MADE_IN_CONFIG_DIR = int.from_bytes(b"Mspr")


def locate(name: str, config_dir: Path) -> Path:
    """Resolved, so that every route to the file leads to the same locks."""
    given = Path(name).expanduser()
    path, earlier = (config_dir / given).resolve(), given.resolve()
    if path == earlier or not _may_be_left_behind(earlier):
        return path
    if path.exists():
        raise ConfigurationError(
            f"sql.url: '{name}' could be {path}, in config_dir, or {earlier}, which an earlier "
            "release made in the working directory. Give the absolute path of the one to use, "
            "or move the other away."
        )
    remedy = f"stop the application and move {earlier.name}* to {path.parent}"
    log.warning("database_outside_config_dir", path=str(earlier), remedy=remedy)
    return earlier


def _may_be_left_behind(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        # Through SQLite: closing the file ourselves would drop this process's locks on it.
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as connection:
            [maker] = connection.execute("PRAGMA application_id").fetchone()
            ours = connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [versions.name])
            return bool(ours.fetchall()) and maker != MADE_IN_CONFIG_DIR
    except sqlite3.Error as error:
        return error.sqlite_errorcode != sqlite3.SQLITE_NOTADB  # a busy one may well be ours
