"""How a starter describes its tables."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sqlalchemy import ColumnClause, Connection, MetaData

from mainspring import ConfigurationError
from mainspring_starters.sql.columns import AnyText

Upgrade = Callable[[Connection], object]


@dataclass(frozen=True)
class Schema:
    """A starter's tables. Declare it as a bean, and the database has them when it opens.

    Args:
        name: The name under which the database records the version. Never change it.
        metadata: The tables as they are now. A database that lacks the schema gets these.
        upgrades: The first takes version 1 to version 2, and so on. None may commit.
        deleted_with_run: `AnyText` columns that hold a run's id. A row goes when its run does.
        deleted_with_conversation: The same, for a conversation's id.
    """

    name: str
    metadata: MetaData
    _: KW_ONLY
    upgrades: Sequence[Upgrade] = ()
    deleted_with_run: Sequence[ColumnClause[Any]] = ()
    deleted_with_conversation: Sequence[ColumnClause[Any]] = ()

    def __post_init__(self) -> None:
        own = [table for table in self.metadata.tables.values() if table.schema is None]
        for column in (*self.deleted_with_run, *self.deleted_with_conversation):
            # Another type would spell some ids differently, and so keep their rows.
            if not (isinstance(column.type, AnyText) and column.table in own):
                raise ConfigurationError(
                    f"The schema '{self.name}' deletes rows by {column}, which must be an AnyText "
                    "column of one of its tables, in the database's default namespace."
                )

    @property
    def version(self) -> int:
        """One more than the number of upgrades."""
        return len(self.upgrades) + 1
