"""Credentials that are known by their name, or by their place in a URL."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:(?:api|secret|access|private|license|subscription)[_-]?key|secret|token|pwd"
    r"|credentials?|auth(?:orization)?|cookie)$|pass(?:wd|word|phrase)$|^(?:secrets|tokens|api_?keys)$",
    re.IGNORECASE,
)


_URL_PASSWORD = re.compile(r"://(?:[^/\s:@]*:([^/\s]+)|([\w.~%-]{20,}))@")  # or a token alone

_ASSIGNMENT = re.compile(r"(?<![\w.%-])([\w.%-]+)=([^&;#\s]+)")  # as in a query, or an argument

SECRET_PARAMETER = re.compile(r"(?:^|[_.-])(?:key|code|sig|signature|jwt|pass)$", re.IGNORECASE)

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def embedded_secrets(text: str) -> Iterator[tuple[int, int]]:
    for password in _URL_PASSWORD.finditer(text):
        yield password.span(password.lastindex or 0)
    for assignment in _ASSIGNMENT.finditer(text):
        in_query = text[assignment.start() - 1 : assignment.start()] in ("?", "&")
        name = _CAMEL_HUMP.sub("_", unquote(assignment[1]))
        if SECRET_NAME.search(name) or (in_query and SECRET_PARAMETER.search(name)):
            yield assignment.span(2)
