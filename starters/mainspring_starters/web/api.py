"""WebStarter's own routes, and who may call it."""

from collections.abc import Callable
from dataclasses import replace
from inspect import getdoc
from typing import Any, cast

from fastapi import APIRouter, Depends
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from mainspring_starters.web import problems
from mainspring_starters.web.endpoints import ask, console, conversations, operations, runs
from mainspring_starters.web.events import EVENT_NAMES
from mainspring_starters.web.gateway import endpoints as gateway
from mainspring_starters.web.gateway.failures import openai_failure_of
from mainspring_starters.web.gateway.wire import Completion
from mainspring_starters.web.guards import Policy
from mainspring_starters.web.settings import WebSettings
from mainspring_starters.web.views import RunView
from mainspring_starters.web.working import EVENT_STREAM

_TEXT = {"schema": {"type": "string"}}
_EVENT = {  # a stream is described by one of its events
    "schema": {"type": "object", "properties": dict.fromkeys(["event", "data"], _TEXT["schema"])}
}
_PROBLEM = {problems.MEDIA_TYPE: {"schema": problems.Problem.model_json_schema()}}
_FAILURES = {
    "4XX": {"description": "The request was refused.", "content": _PROBLEM},
    "5XX": {"description": "The model, a store or the server failed.", "content": _PROBLEM},
}
_RUN = {
    "model": RunView,
    "description": f"With `Accept: {EVENT_STREAM}`, the events {', '.join(EVENT_NAMES)}.",
    "content": {EVENT_STREAM: _EVENT},
}
_ANSWERS = {
    200: _RUN | {"content": {EVENT_STREAM: _EVENT, "text/plain": _TEXT}},
    202: {"description": "The run waits for approval.", "content": {"text/plain": _TEXT}},
}
_COMPLETIONS = {200: {"model": Completion, "content": {EVENT_STREAM: _EVENT}}}


def add_routes(router: APIRouter, caller: Policy, settings: WebSettings) -> None:
    anyone = replace(caller, public=True)
    approver = replace(caller, role="approver")
    admin = replace(caller, role="admin")
    add = RouteAdder(router, settings).add

    body = {"requestBody": ask.REQUEST_BODY}
    add("POST /ask", caller, ask.ask, responses=_ANSWERS, openapi_extra=body)
    add("GET /conversations", caller, conversations.list_conversations)
    add("GET /conversations/{id:path}", caller, conversations.get_conversation)
    add(
        "DELETE /conversations/{id:path}",
        caller,
        conversations.delete_conversation,
        status_code=204,
    )
    add("GET /runs", caller, runs.list_runs)
    add("GET /runs/{run_id}", caller, runs.get_run)
    add("POST /runs/{run_id}/cancel", caller, runs.cancel_run)
    add("POST /runs/{run_id}/decisions", approver, runs.decide, responses={200: _RUN})
    add("GET /approvals", approver, runs.list_approvals)
    add("GET /beans", admin, operations.list_beans)
    add("GET /tools", admin, operations.list_tools)
    add("GET /settings", admin, operations.list_settings)
    add("GET /me", caller, operations.me)
    add("GET /health", anyone, operations.health)
    add("GET /ready", anyone, operations.ready)
    if settings.console:
        add("GET /", anyone, console.page, include_in_schema=False)
        add("GET /console/{name}", anyone, console.asset, include_in_schema=False)
    if settings.gateway:
        client = replace(caller, any_query=True, failure_of=openai_failure_of)
        add("GET /v1/models", client, gateway.list_models)
        add("POST /v1/chat/completions", client, gateway.complete, responses=_COMPLETIONS)


class RouteAdder:
    """Gives each route its guards, and describes them."""

    def __init__(self, router: APIRouter, settings: WebSettings) -> None:
        self._router = router
        # This only describes the scheme. The route's guards check the token.
        self._described = [Depends(HTTPBearer(auto_error=False))] if settings.tokens else []

    def add(
        self, line: str, policy: Policy, endpoint: Callable[..., Any], **options: Any
    ) -> APIRoute:
        method, path = line.split()
        needs = f"\n\nNeeds the role `{policy.role}`." if policy.role else ""
        described = [] if policy.public else self._described
        defaults: dict[str, Any] = {
            "operation_id": endpoint.__name__,
            "description": f"{getdoc(endpoint) or ''}{needs}",
        }
        merged: dict[str, Any] = {
            "responses": options.get("responses", {}) | _FAILURES,
            "dependencies": [*described, *options.get("dependencies", ())],
        }
        self._router.add_api_route(
            path,
            endpoint,
            methods=[method],
            route_class_override=policy.route_class(),
            **defaults | options | merged,
        )
        return cast(APIRoute, self._router.routes[-1])
