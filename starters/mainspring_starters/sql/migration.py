"""Bringing a database up to date: first our own tables, then each starter's."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection, inspect, select

from mainspring import ConfigurationError
from mainspring_starters.sql.links import links_of
from mainspring_starters.sql.schema import Schema
from mainspring_starters.sql.tables import metadata, starter_schemas, versions
from mainspring_starters.sql.upgrades import UPGRADES

_OWN = Schema("Mainspring", metadata, upgrades=UPGRADES)


def migrate(connection: Connection, schemas: Sequence[Schema], *, create: bool) -> None:
    """The caller gives a transaction, and keeps other processes from doing the same meanwhile."""
    _check_distinct([_OWN, *schemas])
    _migrate_own(connection, create)
    recorded = {row.name: row for row in connection.execute(select(starter_schemas))}
    for schema in schemas:
        row = recorded.get(schema.name)
        _bring_up(connection, schema, row.version if row else None, create)
        record = {"name": schema.name, "version": schema.version, "links": links_of(schema)}
        if row is None:
            connection.execute(starter_schemas.insert(), record)
        elif row._asdict() != record:
            is_it = starter_schemas.c.name == schema.name
            connection.execute(starter_schemas.update().where(is_it), record)


def _migrate_own(connection: Connection, create: bool) -> None:
    """Its version has a table to itself, where every release looks for it."""
    found = None
    if inspect(connection).has_table(versions.name):
        found = connection.execute(select(versions.c.version)).scalar_one()
    _bring_up(connection, _OWN, found, create)
    if found != _OWN.version:
        record = versions.insert() if found is None else versions.update()
        connection.execute(record, {"version": _OWN.version})


def _bring_up(connection: Connection, schema: Schema, found: int | None, create: bool) -> None:
    name = schema.name
    if found is None and not create:
        raise ConfigurationError(
            f"sql.url: the database has none of {name}'s tables. "
            "Start the application once with sql.create on."
        )
    if found is None:
        schema.metadata.create_all(connection, checkfirst=False)
    elif found > schema.version:
        raise ConfigurationError(
            f"The database has schema version {found}, from a newer release of {name}. This "
            f"release knows version {schema.version}, and has left it untouched. Upgrade {name}."
        )
    else:
        for upgrade in schema.upgrades[found - 1 :]:
            upgrade(connection)


def _check_distinct(schemas: Sequence[Schema]) -> None:
    claims = Counter(f"the name '{schema.name}'" for schema in schemas)
    claims.update(f"the table '{name}'" for schema in schemas for name in schema.metadata.tables)
    for claim, count in claims.items():
        if count > 1:
            raise ConfigurationError(f"{count} schemas have {claim}. Give each its own.")
