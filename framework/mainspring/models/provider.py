"""Everything that can differ between providers. A preset is some of these values."""

import re
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
)

from mainspring.context.config.settings import Settings
from mainspring.context.config.untyped import FreeForm
from mainspring.messages.usage import Usage
from mainspring.models.params import Params

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class Prices(Settings):
    """Per million tokens, in any one currency."""

    input: Annotated[float, Field(ge=0)]
    output: Annotated[float, Field(ge=0)]
    cached_input: Annotated[float, Field(ge=0)] | None = None

    def of(self, usage: Usage) -> float:
        cached_price = self.input if self.cached_input is None else self.cached_input
        return (
            (usage.input_tokens - usage.cached_tokens) * self.input
            + usage.cached_tokens * cached_price
            + usage.output_tokens * self.output
        ) / 1e6


class Connection(Settings):
    """Where a server is, who asks it, and how patiently."""

    name: str = "default"
    base_url: str = ""
    api_key: SecretStr | None = None
    api_key_env: str | None = None
    headers: dict[str, str] = Field(default={}, repr=False)
    client: str = "mainspring.models.wire.client:OpenAIChatClient"
    options: FreeForm = {}  # for a `client` other than ours

    timeout: PositiveFloat = 280  # so that a second attempt fits into a run's 600
    idle_timeout: PositiveFloat = 120
    max_concurrency: PositiveInt | None = None
    requests_per_minute: PositiveFloat | None = None
    cooldown: Annotated[float, Field(ge=0)] = 30
    throttle_phrases: list[str] = []

    @field_validator("headers")
    @classmethod
    def _sendable(cls, headers: dict[str, str]) -> dict[str, str]:
        headers = {name: value.strip() for name, value in headers.items()}
        if (
            not all(map(_HEADER_NAME.fullmatch, headers))
            or not "".join(headers.values()).isprintable()
        ):
            raise ValueError("a header's name is one word, and its value is one line")
        return headers


class ModelProfile(Settings):
    """A model's ways: how it calls tools, and what it must and must not be sent."""

    name: str = "default"
    model: str = ""
    prices: Prices | None = None
    context_window: PositiveInt | None = None

    tool_calling: Literal["auto", "native", "prompted"] = "auto"
    dialect: str | None = None
    language: Literal["auto", "en", "zh"] = "auto"
    prompt: str | None = None
    harmony_models: list[str] = ["*gpt-oss*"]

    markerless_models: list[str] = ["gpt-[0-9]*", "o[0-9]", "o[0-9]-*", "claude-*", "gemini-*"]
    api: Literal["auto", "chat", "responses"] = "auto"
    responses_models: list[str] = []
    constrained_decoding: bool = False
    system_role: bool = True
    stream_only: bool = False
    stream_usage: bool = True
    inline_references: bool = False
    replay_reasoning: bool = True
    required_reasoning_field: str | None = None
    foreign_call_fields: dict[str, Any] = {}


class RequestDefaults(Settings):
    """What each request carries, beneath an agent's and a run's own `params`."""

    params: Params = {}
    renamed_params: dict[str, str] = {}
    forced_tool_params: dict[str, Any] = {}


class Provider(Connection, ModelProfile, RequestDefaults):
    """One entry under `providers`, which sets all three. `docs/providers.md` has each field."""

    preset: str | None = None
