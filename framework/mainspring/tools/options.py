"""What can be declared about a tool."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, fields, replace
from typing import Any

from mainspring.messages.errors import ConfigurationError

# Gets the validated arguments. Only a clear False skips approval.
ApprovalRule = Callable[[dict[str, Any]], object]


@dataclass(frozen=True, slots=True)
class ToolOptions:
    """None leaves an option as it was."""

    name: str | None = None
    description: str | None = None
    read_only: bool | None = None
    repeatable: bool | None = None
    approval: bool | ApprovalRule | None = None
    roles: Collection[str] | None = None
    timeout: float | None = None
    retries: int | None = None

    def __post_init__(self) -> None:
        if not (
            isinstance(self.timeout, int | float | None) and isinstance(self.retries, int | None)
        ):
            raise ConfigurationError(
                "A tool's `timeout` is a number of seconds, and `retries` a count."
            )

    @classmethod
    def of(cls, source: object) -> "ToolOptions":
        return cls(**{f.name: getattr(source, f.name, None) for f in fields(cls)})

    def overridden_by(self, other: "ToolOptions") -> "ToolOptions":
        """An override can change the approval rule or the roles, but not shed them."""
        changes = {f.name: v for f in fields(other) if (v := getattr(other, f.name)) is not None}
        changes["approval"] = other.approval or self.approval
        changes["roles"] = other.roles or self.roles
        return replace(self, **changes)
