"""The console's files. Their policy lets no text become markup, and reaches no other host."""

from functools import cache
from importlib.resources import files

from fastapi import HTTPException, Response

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "same-origin"}
_MEDIA_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}


async def page() -> Response:
    return await asset("index.html")


async def asset(name: str) -> Response:
    if name not in _assets():
        raise HTTPException(404, "The console has no such file.")
    return Response(_assets()[name], 200, _HEADERS, _MEDIA_TYPES[name.rpartition(".")[2]])


@cache
def _assets() -> dict[str, bytes]:
    folder = files("mainspring_starters.web") / "console"
    known = (file for file in folder.iterdir() if file.name.rpartition(".")[2] in _MEDIA_TYPES)
    return {file.name: file.read_bytes() for file in known}
