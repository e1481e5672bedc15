"""Credentials that are known by their name, or by their place in a URL."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:(?:api|app|auth|secret|access|private|license|subscription)[_-]?key|secret|token"
    r"|pwd|credentials?|auth(?:orization)?|cookie)$"
    r"|pass(?:wd|word|phrase|code)$|^(?:secrets|tokens|api_?keys)$"
)
_SECRET_PARAMETER = re.compile(r"(?:^|[_.-])(?:key|code|sig|signature|jwt|pass)$")
_SECRET_LABEL = re.compile(r"^bearer$|(?:^|[_-])(?:pass|pin|otp|cv[cv])(?:[_-]?(?:code|number))?$")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_URL_PASSWORD = re.compile(r"://(?:[^/\s:@]*:([^/\s]+)|([\w.~%-]{20,}))@")  # or a token alone
# As in a query, or a command's argument.
_ASSIGNMENT = re.compile(r"(?<![\w.%-])([\w.%-]+)(?:\[\d*\])?=([^&;#\s]+)")


def names_a_secret(name: str) -> bool:
    """Whatever value has this name is one."""
    return bool(_SECRET_NAME.search(_in_words(name)))


def names_a_secret_parameter(name: str) -> bool:
    """The same for a query's parameter, or a header."""
    return names_a_secret(name) or bool(_SECRET_PARAMETER.search(_in_words(name)))


def may_name_a_secret(name: str) -> bool:
    """A value with this name that equals a known secret does not do so by chance."""
    return names_a_secret(name) or bool(_SECRET_LABEL.search(_in_words(name)))


def embedded_secrets(text: str) -> Iterator[tuple[int, int]]:
    for password in _URL_PASSWORD.finditer(text):
        yield password.span(password.lastindex or 0)
    for assignment in _ASSIGNMENT.finditer(text):
        in_query = text[assignment.start() - 1 : assignment.start()] in ("?", "&")
        if (names_a_secret_parameter if in_query else names_a_secret)(unquote(assignment[1])):
            yield assignment.span(2)


def _in_words(name: str) -> str:
    return _CAMEL_HUMP.sub("_", name).lower().removesuffix("[]")
