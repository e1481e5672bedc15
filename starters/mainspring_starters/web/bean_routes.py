"""The routes of `Routes` beans, which join a router only once the application is open."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import wraps
from inspect import getdoc
from typing import Any

from fastapi import APIRouter
from fastapi.routing import APIRoute

from mainspring import ConfigurationError
from mainspring_starters.web.api import RouteAdder
from mainspring_starters.web.guards import Policy, query_names
from mainspring_starters.web.routes import Declaration, declared_in
from mainspring_starters.web.service import PageView, Service
from mainspring_starters.web.tables import TableView, table_view


class BeanRoutes:
    """The end of one router, after the routes that it was made with."""

    def __init__(self, router: APIRouter, caller: Policy) -> None:
        self._router, self._caller = router, caller
        self._fixed = len(router.routes)

    def fill(self, service: Service) -> None:
        """Those of an earlier opening go, since their beans are closed."""
        del self._router.routes[self._fixed :]
        for bean in service.routes:
            for declaration, endpoint in declared_in(bean):
                if declaration.title is None or service.settings.console:
                    self._add(
                        f"{type(bean).__name__}.{endpoint.__name__}", declaration, endpoint, service
                    )

    def _add(
        self, label: str, declared: Declaration, endpoint: Callable[..., Any], service: Service
    ) -> None:
        _check_reachable(label, declared, self._router.routes)
        policy = replace(
            self._caller,
            role=declared.role,
            public=declared.public,
            is_work=declared.method != "GET",
        )
        options = {"operation_id": label, **declared.options}
        if declared.title is not None:
            endpoint = _as_page(endpoint, service)
            options["response_model"] = TableView
        adder = RouteAdder(self._router, service.settings)
        added = adder.add(f"{declared.method} {declared.path}", policy, endpoint, **options)
        if declared.title is not None:
            name = declared.path.rpartition("/")[2]
            service.pages[name] = PageView(
                name=name,
                title=declared.title,
                description=getdoc(endpoint) or "",
                filters=query_names(added.dependant),
                role=declared.role,
            )


def _check_reachable(label: str, declared: Declaration, earlier: Iterable[object]) -> None:
    """The first route that matches wins, and it may have another role."""
    for other in earlier:
        if (
            isinstance(other, APIRoute)
            and declared.method in (other.methods or ())
            and (other.path == declared.path or other.path_regex.match(declared.path))
        ):
            raise ConfigurationError(
                f"{label}: {declared.method} {declared.path} is already answered by "
                f"{other.path} ({other.operation_id}). Choose another path."
            )


def _as_page(endpoint: Callable[..., Any], service: Service) -> Callable[..., Any]:
    @wraps(endpoint)
    async def page(**arguments: Any) -> TableView:
        return table_view(await endpoint(**arguments), service.redactor)

    return page
