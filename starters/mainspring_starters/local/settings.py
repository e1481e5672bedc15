"""What a local provider's `options` and `params` may hold."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, PositiveInt, ValidationError

from mainspring import ConfigurationError
from mainspring.context import Settings
from mainspring.messages import suggest

Section = TypeVar("Section", bound=Settings)


class Options(Settings):
    # Q8_0 is left out of the default because it is several times slower without AVX-512.
    quantization: Literal["Q4K", "Q5K", "Q6K", "Q8_0"] = "Q6K"
    cache_dir: Path | None = None


class Sampling(Settings):
    max_tokens: PositiveInt = 1024
    temperature: Annotated[float, Field(ge=0)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    top_k: PositiveInt | None = None
    min_p: Annotated[float, Field(ge=0, le=1)] | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    repetition_penalty: Annotated[float, Field(gt=0)] | None = None
    stop: Annotated[list[str] | None, Field(serialization_alias="stop_seqs")] = None


def checked(section: type[Section], values: Mapping[str, Any], *, where: str) -> Section:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            cause = f"the local model has no such setting. {suggest(key, section.model_fields)}"
        else:
            cause = f"{problem['msg']}."
        raise ConfigurationError(f"{where}.{key}: {cause}") from None
