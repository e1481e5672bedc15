"""A bean's dependency-injector providers."""

from dataclasses import dataclass
from typing import Any

from dependency_injector import providers

from mainspring.context.beans.definition import Definition


@dataclass(frozen=True, slots=True)
class Recipe:
    definition: Definition
    provider: providers.Provider[Any]  # gives the bean, and is what an application overrides
    maker: providers.Provider[Any]  # gives what the factory returns, which may need opening
