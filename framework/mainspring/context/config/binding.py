"""Binding a section of the settings to a typed model."""

from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any, Literal, TypeVar, get_args

from pydantic import BaseModel, SecretStr, ValidationError
from pydantic_core import ErrorDetails, PydanticUndefined

from mainspring.context.config.fitting import fitted
from mainspring.context.config.settings import Settings
from mainspring.context.config.tree import Config, KeyPath, key_path, leaves, variable_path
from mainspring.messages.errors import ConfigurationError, suggest

Model = TypeVar("Model", bound=BaseModel)

_SECTION = "__mainspring_section__"

# An application's own sections are no typos, even under a profile in which nothing reads them.
application_sections: set[str] = set()
_models: dict[tuple[str, str], type[BaseModel]] = {}  # by the package that has it, and its section


def settings(section: str) -> Callable[[type[Model]], type[Model]]:
    """Make a pydantic model injectable, bound to a section such as `orders` or `shop.orders`."""
    if not isinstance(section, str):
        raise ConfigurationError('@settings needs the name of a section: @settings("orders").')

    def mark(model: type[Model]) -> type[Model]:
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise ConfigurationError(f"@settings('{section}') needs a pydantic BaseModel.")
        setattr(model, _SECTION, section)
        _models[_package_of(model), section] = model
        if not issubclass(model, Settings):
            application_sections.add(section.partition(".")[0])
        return model

    return mark


def section_of(kind: Any) -> str | None:
    return getattr(kind, _SECTION, None) if isinstance(kind, type) else None


def declared_default(key: str, asker: type) -> object:
    """The default that a `@settings` model in the asker's package gives this key, if any."""
    section, _, name = key.rpartition(".")
    model = _models.get((_package_of(asker), section))
    field = model.model_fields.get(name) if model else None
    default = "" if field is None or field.default is PydanticUndefined else field.default
    return default.value if isinstance(default, Enum) else default


def _package_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def bind(config: Config, path: str | KeyPath, model: type[Model], values: Any = None) -> Model:
    """Validate `values`, by default those at `path`. Errors name the origin and never a value."""
    at = key_path(path)
    values = config.get(at) if values is None else values
    config.require_resolved(at, values)
    extra: Literal["forbid"] | None = None if "extra" in model.model_config else "forbid"
    try:
        bound = model.model_validate(
            {} if values is None else fitted(config, at, values, model), extra=extra
        )
    except ValidationError as invalid:
        problems = sorted(invalid.errors(), key=lambda p: p["type"] != "extra_forbidden")
        lines = [config.error((*at, *p["loc"]), _explain(p, model)) for p in problems]
        raise ConfigurationError("\n".join(map(str, lines))) from None
    config.secret_paths.update(map(variable_path, _secret_paths(bound, at)))
    return bound


def mapping_at(config: Config, path: str | KeyPath) -> dict[str, Any]:
    """A section whose keys are names that the user chooses."""
    values = config.get(path)
    if not isinstance(values, dict | None):
        raise config.error(path, "give a mapping here, with its keys indented below this one.")
    return values or {}


def _explain(problem: ErrorDetails, model: type[BaseModel]) -> str:
    if problem["type"] == "missing":
        return "this setting is required."
    if problem["type"] == "extra_forbidden":
        *parents, key = problem["loc"]
        for parent in parents:
            if field := model.model_fields.get(str(parent)):
                model = next(_models_in(field.annotation), model)
        known = [field.alias or name for name, field in model.model_fields.items()]
        return f"unknown key. {suggest(str(key), known)}"
    return f"{problem['msg']}."


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _secret_paths(bound: Any, at: KeyPath) -> Iterator[KeyPath]:
    for path, value in leaves(bound, at):
        if isinstance(value, SecretStr):
            yield path
        elif isinstance(value, BaseModel):
            for name, field in type(value).model_fields.items():
                yield from _secret_paths(getattr(value, name), (*path, field.alias or name))
