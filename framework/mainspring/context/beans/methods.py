"""A starter's `@bean` methods as definitions."""

import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from mainspring.context.beans.definition import OPTIONS_ATTRIBUTE, BeanOptions, Definition
from mainspring.context.beans.registry import Registry, are_related, wrapped
from mainspring.context.config.tree import Config
from mainspring.messages.errors import ConfigurationError, suggest


class Declaration(NamedTuple):
    name: str
    owner: type
    options: BeanOptions


def declarations(starter: type) -> Iterator[Declaration]:
    """Every method that is, or overrides, a `@bean` method, base classes' first."""
    for owner in reversed(starter.__mro__):
        for name, member in vars(owner).items():
            if isinstance(options := getattr(member, OPTIONS_ATTRIBUTE, None), BeanOptions):
                yield Declaration(name, owner, options)
            elif inspect.isfunction(member):
                inherited = (getattr(base, name, None) for base in owner.__mro__)
                marks = (getattr(method, OPTIONS_ATTRIBUTE, None) for method in inherited)
                if options := next(filter(None, marks), None):
                    yield Declaration(name, owner, options)


def active_methods(starter: object, config: Config) -> list[Definition]:
    """An override whose condition is off leaves the base class's bean in place."""
    active = [d for d in declarations(type(starter)) if d.options.is_active(config, d.owner)]
    certain = _defined(starter, (each for each in active if not each.options.if_bean))
    if not any(each.options.if_bean for each in active):
        return certain
    has = Registry(certain).has
    return _defined(starter, (d for d in active if not d.options.if_bean or has(d.options.if_bean)))


def with_replacements(
    definitions: list[Definition], replacements: Mapping[Any, object]
) -> list[Definition]:
    """`beans=`: objects in place of the beans of a type or name."""
    for key, value in replacements.items():
        if isinstance(key, str):
            gone = [_named(definitions, key)]
            kind = gone[0].type
        else:
            gone = [d for d in Registry(definitions).matching(key) if not wrapped(d)]
            kind = key
        new = Definition.of_value(kind, value, gone[0].name if gone else None)
        for old in definitions:
            if old.standby and (old.type is key or old in gone):
                old.factory, old.dependencies, old.managed = new.factory, (), False
        if not (gone and gone[0].standby):
            definitions = [*(d for d in definitions if d not in gone), new]
    return definitions


def _named(definitions: list[Definition], name: str) -> Definition:
    found = [d for d in definitions if d.name == name]
    found = [d for d in found if not d.standby] or found
    if len(found) > 1:
        labels = " and ".join(d.label for d in found)
        raise ConfigurationError(f"'{name}' names {labels}. Replace one by its type.")
    if not found:
        hint = suggest(name, [d.name for d in definitions])
        raise ConfigurationError(f"No bean is named '{name}'. {hint}")
    return found[0]


def _share_a_declaration(name: str, one: type, other: type | None) -> bool:
    return any(name in vars(base) and base in getattr(other, "__mro__", ()) for base in one.__mro__)


def _defined(starter: object, declared: Iterable[Declaration]) -> list[Definition]:
    by_name: defaultdict[str, list[Definition]] = defaultdict(list)
    for name, owner, options in declared:
        method, namesakes = vars(owner)[name].__get__(starter, owner), by_name[name]
        inherited = [d for d in namesakes if d.owner in owner.__mro__]
        only = inherited[0] if len(inherited) == 1 else None
        new = Definition.of_method(name, method, owner, options, only)
        # Starters that only happen to choose one name each keep their bean.
        kin = [d for d in namesakes if _share_a_declaration(name, owner, d.owner)]
        gone = [only] if only else [d for d in kin if are_related(d.type, new.type)]
        if inherited and not gone:
            labels = " and ".join(d.label for d in inherited)
            raise ConfigurationError(
                f"{new.label} could override {labels}. Return the type of one."
            )
        new.stands_for = [kind for old in gone for kind in (old.type, *old.stands_for)]
        by_name[name] = [*(d for d in namesakes if d not in gone), new]
    return [definition for namesakes in by_name.values() for definition in namesakes]
