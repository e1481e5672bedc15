"""The application: which starters it stands on, its tools, and the beans that they need."""

import sqlite3
from collections.abc import AsyncIterator, Iterator

import aiohttp

from mainspring import bean
from mainspring_starters import AuditStarter, LocalStarter, SqlStarter
from sample_app.database import Database
from sample_app.orders import OrderTools
from sample_app.products import search_products
from sample_app.weather import WeatherSettings, WeatherTools


class Shop(LocalStarter, AuditStarter, SqlStarter):
    """Conversations, paused runs and the audit trail are kept in SQLite, across restarts."""

    tools = [OrderTools, search_products, WeatherTools]  # application.yml adds one more

    @bean(scope="call")
    def transaction(self, database: Database) -> Iterator[sqlite3.Connection]:
        """Committed before a call is reported as a success, and rolled back if it raises."""
        with database.transaction() as connection:
            yield connection

    @bean
    async def http(self, config: WeatherSettings) -> AsyncIterator[aiohttp.ClientSession]:
        timeout = aiohttp.ClientTimeout(total=config.timeout)
        async with aiohttp.ClientSession(timeout=timeout, trust_env=True) as session:
            yield session
