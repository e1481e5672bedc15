"""Declaring routes and console pages. Nothing here needs FastAPI."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from mainspring import ConfigurationError
from mainspring_starters.web.tables import Table

Method = TypeVar("Method", bound=Callable[..., Any])
PageMethod = TypeVar("PageMethod", bound=Callable[..., Awaitable[Table]])

_DECLARATION = "__mainspring_route__"
_CONSOLES_OWN = ("chat", "approvals", "beans", "tools", "settings")


class Routes:
    """The base of a bean whose `@route` and `@console_page` methods `WebStarter` serves."""


@dataclass(frozen=True, slots=True)
class Declaration:
    method: str
    path: str
    role: str | None = None
    public: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    title: str | None = None  # of a console page


def route(
    line: str, *, role: str | None = None, public: bool = False, **options: Any
) -> Callable[[Method], Method]:
    """Serve a method of a `Routes` bean, whose parameters and result are FastAPI's.

    Args:
        line: The method and the path, as "GET /notes/{id}".
        role: What a caller needs. By default, any authenticated caller is let in.
        public: Ask for no credentials.
        options: For FastAPI's `add_api_route`, such as `status_code`.
    """
    if not (isinstance(line, str) and re.fullmatch(r"(GET|POST|PUT|PATCH|DELETE) /\S*", line)):
        raise ConfigurationError('@route needs a method and a path: @route("GET /notes").')
    if public and role:
        raise ConfigurationError(f"{line}: a public route has no caller, so it takes no role.")
    method, path = line.split()
    return lambda function: _marked(function, Declaration(method, path, role, public, options))


def console_page(
    name: str, title: str, *, role: str | None = "admin"
) -> Callable[[PageMethod], PageMethod]:
    """Show the `Table` that an async method of a `Routes` bean returns, as a page of the console.

    Its docstring stands under the title, and each query parameter becomes a filter.
    """
    if not re.fullmatch(r"[a-z][a-z0-9-]*", name) or name in _CONSOLES_OWN:
        raise ConfigurationError(
            f"A page cannot be named '{name}'. Use lower-case letters, digits and hyphens, "
            f"and none of {', '.join(_CONSOLES_OWN)}."
        )

    def mark(function: PageMethod) -> PageMethod:
        is_async: bool = inspect.iscoroutinefunction(function)
        if not is_async:
            raise ConfigurationError(f"The page '{name}' needs an async method.")
        return _marked(function, Declaration("GET", f"/pages/{name}", role, title=title))

    return mark


def declared_in(bean: Routes) -> Iterator[tuple[Declaration, Callable[..., Any]]]:
    """In the order written. An override keeps its base's route, and so its role."""
    declared = {
        name: getattr(member, _DECLARATION)
        for cls in reversed(type(bean).__mro__)
        for name, member in vars(cls).items()
        if hasattr(member, _DECLARATION)
    }
    return ((declaration, getattr(bean, name)) for name, declaration in declared.items())


def _marked(function: Method, declaration: Declaration) -> Method:
    if hasattr(function, _DECLARATION):
        raise ConfigurationError(f"{function.__qualname__} can have only one route or page.")
    setattr(function, _DECLARATION, declaration)
    return function
