"""What only a model can settle about its values: keys' spelling, text or JSON, and defaults."""

import dataclasses
from collections.abc import Collection, Iterator
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from mainspring._internal.hints import without_none
from mainspring.context.config.tree import Config, KeyPath, as_variable


def fitted(config: Config, at: KeyPath, values: Any, hint: Any, default: Any = None) -> Any:
    hint = without_none(get_args(hint)[0] if get_origin(hint) is Annotated else hint)
    if hint in (str, SecretStr) and isinstance(values, dict | list):
        return config.variable_text(at) or values
    if not isinstance(values, dict):
        return values
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        return _fitted_to_model(config, at, values, hint, default)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        hints = get_type_hints(hint)
        names = [field.name for field in dataclasses.fields(hint) if field.init]
        kept = {name: getattr(default, name) for name in names} if isinstance(default, hint) else {}
        return kept | {
            key: fitted(config, (*at, given), value, hints.get(key), kept.get(key))
            for given, key, value in _respelt(values, names)
        }
    if get_origin(hint) is not dict:
        return values
    defaults = default if isinstance(default, dict) else {}
    entries = {
        key: fitted(config, (*at, given), value, get_args(hint)[1], defaults.get(key))
        for given, key, value in _respelt(values, defaults)
    }
    # A file that lists a mapping's entries means all of them. A variable names one.
    return defaults | entries if defaults and config.is_from_variables(at) else entries


def _fitted_to_model(
    config: Config, at: KeyPath, values: dict[str, Any], model: type[BaseModel], default: Any
) -> dict[str, Any]:
    fields = {field.alias or name: (name, field) for name, field in model.model_fields.items()}
    inherited = default.model_fields_set if isinstance(default, model) else ()
    result = {key: getattr(default, name) for key, (name, _) in fields.items() if name in inherited}
    for given, key, value in _respelt(values, fields):
        if key in fields and isinstance(value, dict | list):
            field = fields[key][1]
            below = result[key] if key in result else _default_of(field)
            value = fitted(config, (*at, given), value, field.annotation, below)
        result[key] = value
    return result


def _respelt(values: dict[str, Any], known: Collection[Any]) -> Iterator[tuple[str, Any, Any]]:
    """Each key as it was given and as it is known, and its value."""
    spellings = {as_variable(str(key)): key for key in known}
    for given, value in values.items():
        yield given, given if given in known else spellings.get(given, given), value


def _default_of(field: FieldInfo) -> Any:
    if field.default_factory_takes_validated_data:
        return None
    return field.get_default(call_default_factory=True)
