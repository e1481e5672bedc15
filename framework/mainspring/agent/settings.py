"""One entry under `agents`."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from mainspring.context.config.settings import Settings


class AgentSettings(Settings):
    provider: str | None = None
    fallbacks: list[str] = []
    system: str = ""
    description: str = ""  # shown to an agent that has this one as a tool
    tools: list[str] | None = None

    max_steps: PositiveInt = 20
    timeout: PositiveFloat = 600
    max_tokens: PositiveInt | None = None
    max_tool_calls: NonNegativeInt | None = None
    max_cost: PositiveFloat | None = None
    max_corrections: NonNegativeInt = 2
    max_depth: PositiveInt = 5
    max_tools: PositiveInt = 100
