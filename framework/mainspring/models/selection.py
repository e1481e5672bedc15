"""Choosing a provider and its key for each run."""

from collections.abc import Awaitable
from dataclasses import dataclass, field
from types import EllipsisType
from typing import Protocol

from pydantic import SecretStr

from mainspring.context.beans.registry import by_declaration
from mainspring.messages.errors import InputError
from mainspring.messages.runs import RunInfo


@dataclass(frozen=True, slots=True)
class ProviderChoice:
    """A name from `providers`, and a key in place of its own. The key is never stored."""

    provider: str
    api_key: SecretStr | str | EllipsisType = field(default=..., repr=False)

    def __post_init__(self) -> None:
        if self.api_key is not ... and not self.key:  # or the provider's own key would pay
            raise InputError(f"The ProviderSelector gave an empty key for '{self.provider}'.")

    @property
    def key(self) -> str | None:
        given = self.api_key
        text = given.get_secret_value() if isinstance(given, SecretStr) else given
        return text.strip() if isinstance(text, str) else None


@by_declaration
class ProviderSelector(Protocol):
    """A bean of this type is asked whenever a run begins or resumes, as to serve tenants."""

    def select(
        self, run: RunInfo, provider: str
    ) -> ProviderChoice | Awaitable[ProviderChoice | None] | None:
        """None keeps `provider`, which the run would have had. A choice has no fallbacks."""
