"""The `sql` section."""

from pydantic import Field, PositiveFloat, PositiveInt

from mainspring import settings
from mainspring.context import Settings


@settings("sql")
class SqlSettings(Settings):
    url: str = Field(default="sqlite:///mainspring.db", repr=False)
    create: bool = True
    pool_size: PositiveInt = 8
    timeout: PositiveFloat = 30
    vacuum: bool = True
    retention_days: PositiveFloat | None = None
