"""Conversations, runs and starters' own tables in SQLite or PostgreSQL.

Each name is imported when first used, so that importing the package does not load SQLAlchemy.
"""

from typing import TYPE_CHECKING

from mainspring.support import lazy_exports

__all__ = ["AnyText", "Codec", "Database", "Schema", "Serial", "SqlStores", "Write", "escaped"]

if TYPE_CHECKING:
    from mainspring_starters.sql.changes import Write
    from mainspring_starters.sql.codec import Codec
    from mainspring_starters.sql.columns import AnyText, Serial, escaped
    from mainspring_starters.sql.database import Database
    from mainspring_starters.sql.schema import Schema
    from mainspring_starters.sql.starter import SqlStores
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "AnyText": "columns",
            "Codec": "codec",
            "Database": "database",
            "Schema": "schema",
            "Serial": "columns",
            "SqlStores": "starter",
            "Write": "changes",
            "escaped": "columns",
        },
    )
