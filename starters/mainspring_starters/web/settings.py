"""The `web` section."""

import re
from typing import Annotated, Literal, get_args

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
)

from mainspring import settings
from mainspring.context import Settings

Role = Literal["approver", "auditor", "admin"]


def _origin(value: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9+.-]*://[^/\s*]+", origin := value.lower().rstrip("/")):
        raise ValueError("give a scheme and a host, such as https://shop.example")
    return origin


class Account(Settings):
    """One entry under `web.tokens`, whose key is the principal's id."""

    token: SecretStr
    roles: list[str] = []

    @field_validator("token")
    @classmethod
    def _hard_to_guess(cls, token: SecretStr) -> SecretStr:
        if not re.fullmatch(r"[!-~]{16,}", token.get_secret_value()):
            raise ValueError("a token is 16 or more ASCII characters, without spaces")
        return token


class LocalCaller(Settings):
    """Who every caller is while there is no authentication, and so none but this machine."""

    id: str = "local"
    roles: list[str] = list(get_args(Role))


@settings("web")
class WebSettings(Settings):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8080
    tokens: dict[str, Account] = {}
    local: LocalCaller = LocalCaller()
    origins: list[Annotated[str, AfterValidator(_origin)]] = []
    agents: list[str] = []
    console: bool = True
    gateway: bool = False
    max_body_bytes: PositiveInt = 1024 * 1024
    max_runs: PositiveInt = 1000
    client_timeout: PositiveFloat = 30
    keep_alive: PositiveFloat = 15
    shutdown_timeout: NonNegativeFloat = 25

    @field_validator("tokens")
    @classmethod
    def _one_owner_each(cls, accounts: dict[str, Account]) -> dict[str, Account]:
        if len({account.token for account in accounts.values()}) < len(accounts):
            raise ValueError("two principals have the same token")
        return accounts
