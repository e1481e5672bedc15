"""Choosing a provider and its key for each run."""

from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import SecretStr

from mainspring.context.beans.registry import by_declaration
from mainspring.messages.runs import RunInfo


@dataclass(frozen=True, slots=True)
class ProviderChoice:
    """A name from `providers`, and a key in place of its own. The key is never stored."""

    provider: str
    api_key: SecretStr | str | None = field(default=None, repr=False)


@by_declaration
class ProviderSelector(Protocol):
    """A bean of this type is asked whenever a run begins or resumes, as to serve tenants."""

    def select(
        self, run: RunInfo, provider: str
    ) -> ProviderChoice | Awaitable[ProviderChoice | None] | None:
        """None keeps `provider`, which the run would have had. A choice has no fallbacks."""
