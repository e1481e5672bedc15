"""One entry under `agents`."""

from typing import Any

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from mainspring.agent.templates import compiled
from mainspring.context.config.settings import Settings
from mainspring.models.params import Params


class HistorySettings(Settings):
    """How much of a conversation is sent."""

    max_tokens: PositiveInt | None = None  # by default, what the context window has room for
    summarize: bool = True


class AgentSettings(Settings):
    """One agent's model, prompt, tools and limits. `docs/agents.md` explains each field."""

    provider: str | None = None
    fallbacks: list[str] = []
    system: str = ""
    system_template: str | None = None
    params: Params = {}
    advisors: list[Any] = []  # of this agent alone: package.module:name, or in code the object
    description: str = ""  # shown to an agent that has this one as a tool
    tools: list[str] | None = None

    history: HistorySettings = Field(default_factory=HistorySettings)
    max_steps: PositiveInt = 20
    timeout: PositiveFloat = 600
    max_tokens: PositiveInt | None = None
    max_tool_calls: NonNegativeInt | None = None
    max_cost: PositiveFloat | None = None
    max_corrections: NonNegativeInt = 2
    max_depth: PositiveInt = 5
    max_tools: PositiveInt = 100

    @field_validator("system_template")
    @classmethod
    def _usable(cls, template: str | None, known: ValidationInfo) -> str | None:
        if template and known.data.get("system"):
            raise ValueError('an agent has `system` or `system_template`. Set `system: ""`')
        if template:
            compiled(template)
        return template
