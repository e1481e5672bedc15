"""The `mcp` section."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, HttpUrl, PositiveFloat, model_validator

from mainspring import settings
from mainspring.context import Settings


class Policy(Settings):
    approval: bool | None = None
    roles: list[str] | None = None
    read_only: bool | None = None
    repeatable: bool | None = None
    timeout: PositiveFloat | None = None


class ToolSettings(Policy):
    """What is set here wins over what is set for the tool's server."""

    enabled: bool = True
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")] | None = None
    description: str | None = None


class ServerSettings(Policy):
    enabled: bool = True
    optional: bool = False
    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{0,32}$")] = ""
    tools: dict[str, ToolSettings] = {}
    trust_hints: bool = False
    connect_timeout: PositiveFloat = 30
    probe_timeout: PositiveFloat = 5

    command: list[str] | str | None = None
    args: list[str] = Field(default=[], repr=False)
    env: dict[str, str] = Field(default={}, repr=False)
    cwd: Path = Path()

    url: HttpUrl | None = Field(default=None, repr=False)
    headers: dict[str, str] = Field(default={}, repr=False)

    @property
    def argv(self) -> list[str]:
        """No shell is involved. Beside `args`, a string is the program alone."""
        if isinstance(self.command, str) and not self.args:
            return shlex.split(self.command, posix=os.name == "posix")
        command = [self.command] if isinstance(self.command, str) else self.command or []
        return [*command, *self.args] if command else []

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.argv) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        misplaced = {"args", "env", "cwd"} if self.url else {"headers"}
        for key in sorted(misplaced & self.model_fields_set):
            raise ValueError(f"`{key}` has no effect with `{'url' if self.url else 'command'}`")
        return self


@settings("mcp")
class McpSettings(Settings):
    enabled: bool = True  # False connects to no server
    servers: dict[str, ServerSettings] = {}
