"""The base of the framework's and the starters' own sections."""

from typing import Any, get_origin

from pydantic import BaseModel, ConfigDict, model_validator

from mainspring._internal.hints import without_none


class Settings(BaseModel):
    """The base of a starter's section, which is an error in an application without the starter."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, values: Any) -> Any:
        """Except a list's heading with every line commented out, which is an empty list."""
        if not isinstance(values, dict):
            return values
        lists = {
            name
            for name, f in cls.model_fields.items()
            if get_origin(without_none(f.annotation)) is list
        }
        unset = {name for name, f in cls.model_fields.items() if f.default is not None}
        blank = {key for key, value in values.items() if value is None and key in unset | lists}
        return {k: [] if k in blank else v for k, v in values.items() if k not in blank - lists}
