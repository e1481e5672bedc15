"""Every failure as an RFC 9457 problem: a fitting status, no traceback and no secret."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from mainspring import (
    AccessDeniedError,
    ConfigurationError,
    ContentFilterError,
    ContextOverflowError,
    InputError,
    LimitError,
    MainspringError,
    ModelError,
    NotFoundError,
    OutputError,
    Redactor,
    RunConflictError,
    RunTimeoutError,
    StoreError,
)
from mainspring.support import Log, to_json, well_formed, whereabouts

log = Log(__name__)

MEDIA_TYPE = "application/problem+json"
MAX_DETAIL_CHARS = 2000

# A run's model faults are never 429 or 503, which invite a proxy to repeat its tools.
_STATUSES: dict[type, int] = {
    AccessDeniedError: 403,
    NotFoundError: 404,
    RunConflictError: 409,
    InputError: 422,
    LimitError: 422,
    ContentFilterError: 422,
    ContextOverflowError: 422,
    ModelError: 502,
    OutputError: 502,
    ConfigurationError: 503,
    StoreError: 503,
    RunTimeoutError: 504,
}


class Problem(BaseModel):
    title: str
    status: int
    detail: str
    code: str
    retryable: bool
    run_id: str | None = None  # of a run that had begun, whose tools may have acted


@dataclass(frozen=True, slots=True)
class Failure:
    body: dict[str, Any]
    headers: Mapping[str, str] = field(default_factory=dict)

    def response(self) -> Response:
        return Response(to_json(self.body), self.body["status"], self.headers, MEDIA_TYPE)


def failure_of(error: Exception, redactor: Redactor) -> Failure:
    status, detail = _status_and_detail(error)
    if status == 503 and _must_not_repeat(error):
        status = 500
    title = HTTPStatus(status).phrase
    problem = Problem(
        title=title,
        status=status,
        detail=redactor.text(well_formed(detail))[:MAX_DETAIL_CHARS],
        code=title.title().replace(" ", ""),
        retryable=status in (408, 429, 503),
    )
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if isinstance(error, MainspringError):
        problem.code, problem.retryable = type(error).__name__, error.retryable
        problem.run_id = error.result.run_id if error.result else None
    if isinstance(error, ModelError) and error.retry_after and not _must_not_repeat(error):
        headers["Retry-After"] = str(math.ceil(error.retry_after))
    return Failure(problem.model_dump(exclude_none=True), headers)


def _must_not_repeat(error: Exception) -> bool:
    """Proxies and clients repeat a request after a 503 or a `Retry-After`, without reading on."""
    if not isinstance(error, MainspringError):
        return False
    return bool(error.result and error.result.wrote and not error.retryable)


def _status_and_detail(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, str(error.detail)
    if isinstance(error, RequestValidationError):
        return 422, _invalid_fields(error.errors())
    for kind in type(error).__mro__:
        if kind in _STATUSES:
            return _STATUSES[kind], str(error)
    # This text is not ours, and may hold a secret that the redactor does not know.
    log.error("request_failed", error=whereabouts(error.__cause__ or error))
    return 500, "The server failed. Its log says where."


def _invalid_fields(problems: Sequence[Any]) -> str:
    return "; ".join(f"{'.'.join(map(str, p['loc']))}: {p['msg']}" for p in problems[:5])
