"""What only a model can settle about its values: keys' spelling, text or JSON, and defaults."""

from typing import Annotated, Any, get_args, get_origin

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
    if get_origin(hint) is not dict:
        return values
    defaults = default if isinstance(default, dict) else {}
    entries = {
        key: fitted(config, (*at, key), value, get_args(hint)[1], defaults.get(key))
        for key, value in values.items()
    }
    # A file that lists a mapping's entries means all of them. A variable names one.
    return defaults | entries if defaults and config.is_from_variables(at) else entries


def _fitted_to_model(
    config: Config, at: KeyPath, values: dict[str, Any], model: type[BaseModel], default: Any
) -> dict[str, Any]:
    fields = {field.alias or name: (name, field) for name, field in model.model_fields.items()}
    spellings = {as_variable(key): key for key in fields}
    inherited = default.model_fields_set if isinstance(default, model) else ()
    result = {key: getattr(default, name) for key, (name, _) in fields.items() if name in inherited}
    for given, value in values.items():
        key = given if given in fields else spellings.get(given, given)
        if key in fields and isinstance(value, dict | list):
            field = fields[key][1]
            below = result[key] if key in result else _default_of(field)
            value = fitted(config, (*at, given), value, field.annotation, below)
        result[key] = value
    return result


def _default_of(field: FieldInfo) -> Any:
    if field.default_factory_takes_validated_data:
        return None
    return field.get_default(call_default_factory=True)
