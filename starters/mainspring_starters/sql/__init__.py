"""Conversations and runs in SQLite or PostgreSQL."""


def has_database(application: type) -> bool:
    """Whether it has `SqlStarter`'s beans. Asking does not load SQLAlchemy."""
    return hasattr(application, "sql_database")
