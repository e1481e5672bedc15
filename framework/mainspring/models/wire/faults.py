"""Telling what a provider's error means. Statuses vary, so the text is read first."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import orjson

from mainspring.messages import errors
from mainspring.models.provider import Connection
from mainspring.support.redaction import Redactor

MAX_QUOTED_CHARS = 500


class ReasoningConflictError(errors.ModelError):
    """On Chat Completions this model takes tools or reasoning, but not both."""


# The first match wins.
_BY_TEXT: list[tuple[type[errors.ModelError], str]] = [
    (errors.ModelError, r"invalid json schema in format"),  # which Ollama sends as a 500
    (errors.ModelError, r"image input"),  # which a text-only llama.cpp or Ollama refuses with a 500
    (ReasoningConflictError, r"function tools with reasoning_effort"),
    (
        errors.ToolsUnsupportedError,
        r"does not support (tools|function calling)|--tool-call-parser|requires --jinja"
        r"|unsupported param: tools|that support tool use|function call(ing)? is not supported",
    ),
    (
        errors.ContextOverflowError,
        r"context_length_exceeded|exceeds? (the )?(available )?context (window|size|length)"
        r"|maximum context length|exceed_context_size|range of input length|max_seq_len"
        r"|prompt is too long|request_too_large|input token count.{0,40}exceeds the maximum"
        r"|context length is only|(longer|greater) than the (model.s )?context length"
        r"|prompt too long|exceed context limit|input is too long|maximum prompt length"
        r"|exceeded model token limit",
    ),
    (
        errors.BillingError,
        r"insufficient_quota|credit_balance_exhausted|billing_not_active|(spend|usage)_limit_exceeded"
        r"|arrearage|insufficient (balance|credits)|credit balance is too low",
    ),
    (errors.AuthenticationError, r"invalid[_ -](x-)?api[_ -]key|api[_ ]key[_ ](not valid|invalid)"),
    (
        errors.ContentFilterError,
        r"content_filter|content_policy|data_inspection_failed|moderation"
        r"|bio_policy|policy_violation",
    ),
]

_BY_STATUS: dict[int, type[errors.ModelError]] = {
    401: errors.AuthenticationError,
    402: errors.BillingError,
    403: errors.AuthenticationError,
    408: errors.ModelUnavailableError,
    409: errors.ModelUnavailableError,
    413: errors.ContextOverflowError,
    429: errors.RateLimitError,
}

_REMEDIES: dict[type[errors.ModelError], str] = {
    errors.AuthenticationError: "Check the key in {key}.",
    errors.BillingError: "Add credit to the account, or raise its spending limit.",
    errors.ToolsUnsupportedError: "Set providers.{name}.tool_calling to auto or prompted.",
    ReasoningConflictError: "Set providers.{name}.api to auto or responses.",
}


def fault_of(
    provider: Connection, body: Any, status: int | None = None, headers: Mapping[str, str] = {}
) -> errors.ModelError:
    """`status` is None for an error inside a 200, whose body may carry one."""
    text = body if isinstance(body, str) else orjson.dumps(body).decode()
    error = _error_object(text)
    status = status or _status_in(error)
    retry_after = _retry_after(headers)
    kind = _kind(provider, text[:20_000].lower(), status, retry_after)
    key = f"providers.{provider.name}.api_key"
    remedy = _REMEDIES.get(kind, "").format(name=provider.name, key=provider.api_key_env or key)
    if kind is errors.ModelError and status and (status == 404 or status < 400):
        remedy = f"Check providers.{provider.name}.base_url and model."
    prefix = f"{provider.name}: HTTP {status}" if status else provider.name
    message = f"{prefix}: {_quoted(provider, str(error.get('message') or text))} {remedy}"
    fault = kind(message.strip(), status=status, retry_after=retry_after)
    if headers.get("x-should-retry") == "false":
        fault.retryable = False
    return fault


def _kind(
    provider: Connection, text: str, status: int | None, retry_after: float | None
) -> type[errors.ModelError]:
    throttled = status == 429 and any(phrase in text for phrase in provider.throttle_phrases)
    if throttled or (status == 402 and retry_after is not None):
        return errors.RateLimitError
    outage = status is not None and (status >= 500 or status == 429)
    if not text.lstrip().startswith("<"):  # a gateway's HTML page says nothing about the model
        for kind, pattern in _BY_TEXT:
            if re.search(pattern, text) and not (kind is errors.ContentFilterError and outage):
                return kind
    if status is None or status >= 500:
        return errors.ModelUnavailableError
    return _BY_STATUS.get(status, errors.ModelError)


def _error_object(text: str) -> dict[str, Any]:
    """Nested under "error", flat, or the one item of a list."""
    try:
        body = orjson.loads(text)
    except ValueError:
        return {}
    body = body[0] if isinstance(body, list) and body else body
    body = body.get("error") or body if isinstance(body, dict) else body
    return body if isinstance(body, dict) else {"message": body}


def _status_in(error: dict[str, Any]) -> int | None:
    code = str(error.get("code"))
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    ours = error.get("type") == "invalid_request_error"
    return 400 if ours or code.startswith(("invalid_", "image_", "data_residency")) else None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _quoted(provider: Connection, text: str) -> str:
    """Servers echo keys, and send whole pages."""
    key = provider.api_key.get_secret_value() if provider.api_key else ""
    text = Redactor().including([key, *provider.headers.values()]).text(text[:20_000])
    if text.lstrip().startswith("<"):
        title = re.search(r"<(?:title|h1)>([^<]*)", text, re.IGNORECASE)
        text = f"an HTML page instead of a reply ({title[1] if title else 'untitled'})"
    line = "".join(filter(str.isprintable, " ".join(text.split())))[:MAX_QUOTED_CHARS]
    return (line or "no details").rstrip(".") + "."
