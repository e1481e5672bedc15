"""dependency-injector's `@inject` and `Provide`, in an application's own modules."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from mainspring.context.beans.container import Container
from mainspring.messages.errors import ConfigurationError

_WIRING = "dependency_injector.wiring"


_wired: set[ModuleType] = set()


@contextmanager
def wired(application: type, container: Container) -> Iterator[None]:
    """A module's markers lead to one container, so only one open application can have them."""
    modules = _modules_of(application)
    for module in _wired.intersection(modules):
        raise ConfigurationError(
            f"{module.__name__} uses Provide, and is wired to an application that is still open. "
            "Close that one first, or take beans as Inject[...]."
        )
    if modules:
        container.as_dynamic.wire(modules=modules)
    _wired.update(modules)
    try:
        yield
    finally:
        _wired.difference_update(modules)


def _modules_of(application: type) -> list[ModuleType]:
    """Those that have imported `Provide`, in the folders of the application's classes."""
    if (wiring := sys.modules.get(_WIRING)) is None:
        return []
    homes = {_home(sys.modules.get(each.__module__)) for each in application.__mro__} - {None}
    return [
        module
        for module in list(sys.modules.values())
        if isinstance(module, ModuleType)
        and vars(module).get("Provide") is wiring.Provide
        and _home(module) in homes
    ]


def _home(module: ModuleType | None) -> str | Path | None:
    """Its outermost package or, for a script and its neighbours, their folder."""
    if module is None:
        return None
    if module.__package__:
        return module.__package__.partition(".")[0]
    file = getattr(module, "__file__", None)
    return Path(file).parent if file else module.__name__
