"""dependency-injector's `@inject` and `Provide`, in an application's own modules."""

import sys
from pathlib import Path
from types import ModuleType

_WIRING = "dependency_injector.wiring"


def modules_to_wire(application: type) -> list[ModuleType]:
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
