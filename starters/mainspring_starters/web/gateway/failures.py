"""Problems that OpenAI's clients can also read: their statuses, and their `error` member."""

from http import HTTPStatus

from mainspring import ContextOverflowError, ModelError, RateLimitError, Redactor
from mainspring_starters.web.problems import Failure, failure_of


def openai_failure_of(error: Exception, redactor: Redactor) -> Failure:
    failure = failure_of(error, redactor)
    status, code = _status(error, failure.body["status"]), failure.body["code"]
    told = {
        "message": failure.body["detail"],
        "type": "invalid_request_error" if status < 500 else "server_error",
        "code": "context_length_exceeded" if isinstance(error, ContextOverflowError) else code,
        "param": None,
    }
    changes = {"status": status, "title": HTTPStatus(status).phrase, "error": told}
    return Failure(failure.body | changes, failure.headers)


def _status(error: Exception, usual: int) -> int:
    """No tool has run here, so a provider's 429 and 400 can be passed on."""
    if isinstance(error, RateLimitError):
        return 429
    refused = isinstance(error, ModelError) and error.status in (400, 422)
    return 400 if refused or usual == 422 else usual
