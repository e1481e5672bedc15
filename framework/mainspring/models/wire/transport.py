"""HTTP through the openai SDK's `post`, which skips the costly typed layer over it."""

import base64
import json
import ssl
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx2
import openai
import orjson

from mainspring.messages.errors import ModelError, ModelUnavailableError
from mainspring.models.provider import Connection
from mainspring.models.wire.direct_client import CONNECT_TIMEOUT, DirectClient
from mainspring.models.wire.faults import fault_of
from mainspring.support.text import well_formed

MAX_BODY_BYTES = 256_000_000


_FAILURES = (openai.APIConnectionError, httpx2.RequestError)
# Given, since the SDK would deep-copy its default for each, or make one.
_OPTIONS: openai.RequestOptions = {
    "max_retries": 0,
    "timeout": openai.Timeout(None, connect=CONNECT_TIMEOUT),
    "headers": {"x-stainless-retry-count": openai.omit},
    "params": {},
    "idempotency_key": "",
    "security": {"bearer_auth": True},
}


class Transport:
    def __init__(self, provider: Connection) -> None:
        self.provider = provider
        root, _, query = provider.base_url.partition("?")
        url = httpx2.URL(root)
        self._root = str(url.copy_with(userinfo=b"")).rstrip("/")
        self._query = query and f"?{query}"
        login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        key = provider.api_key.get_secret_value() if provider.api_key else "none"
        http, self.failures = _http_client(url)
        sdk = openai.AsyncOpenAI(api_key=key, base_url=self._root, http_client=http)
        headers: dict[str, Any] = {
            # The SDK's own can hold OpenAI's keys, which it takes from the environment.
            **dict.fromkeys(sdk.default_headers, openai.omit),
            "Authorization": f"Basic {login}" if url.userinfo else f"Bearer {key}",
            "Content-Type": "application/json",
            "User-Agent": "mainspring",
            **provider.headers,
        }
        self._sdk = sdk.with_options(default_headers=headers)

    async def close(self) -> None:
        await self._sdk.close()

    async def post(self, path: str, body: dict[str, Any]) -> "Incoming":
        """Whatever goes wrong, here or in reading, is a `ModelError`."""
        try:
            response = await self._sdk.post(
                self._root + path + self._query,
                cast_to=httpx2.Response,
                content=_encoded(body),
                options=_OPTIONS,
                stream=True,
            )
        except openai.APIStatusError as error:
            failed = error.response
            await failed.aclose()
            raise fault_of(self.provider, failed.text, failed.status_code, failed.headers) from None
        except self.failures as error:
            raise self.outage(error) from None
        return Incoming(self, response)

    def outage(self, error: Exception) -> ModelUnavailableError:
        host = httpx2.URL(self._root).netloc.decode()
        return ModelUnavailableError(
            f"{self.provider.name}: the connection to {host} failed {_why(error)}"
        )


class Incoming:
    """A reply's bytes, as they arrive. It must be closed."""

    def __init__(self, transport: Transport, response: httpx2.Response) -> None:
        self._transport, self._size, self.close = transport, 0, response.aclose
        plain: Any = response.stream  # as it is, which saves setting up a decoder
        self._chunks = aiter(
            response.aiter_bytes() if "content-encoding" in response.headers else plain
        )

    async def read(self) -> bytes | None:
        """None at the end."""
        try:
            chunk: bytes | None = await anext(self._chunks, None)
        except self._transport.failures as error:
            raise self._transport.outage(error) from None
        self._size += len(chunk or b"")
        if self._size > MAX_BODY_BYTES:
            name = self._transport.provider.name
            raise ModelError(f"{name}: the reply passed {MAX_BODY_BYTES:,} bytes.")
        return chunk

    async def read_all(self) -> bytes:
        chunks = []
        while (chunk := await self.read()) is not None:
            chunks.append(chunk)
        return b"".join(chunks)


def _http_client(url: httpx2.URL) -> tuple[httpx2.AsyncClient, tuple[type[Exception], ...]]:
    """With the errors that it raises."""
    has_proxy = getproxies().keys() & {url.scheme, "all"} and not proxy_bypass(url.netloc.decode())
    if not has_proxy:
        return DirectClient(url), _FAILURES
    import aiohttp  # 80 ms, which a direct connection need not pay

    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    client = openai.DefaultAioHttpClient(follow_redirects=False, cookies=no_cookies)
    client.headers.clear()
    return client, (*_FAILURES, aiohttp.ClientError)


def _why(error: BaseException) -> str:
    """The innermost cause, by its type alone: its text can quote a URL with a key."""
    while error.__cause__ and not isinstance(error, TimeoutError):
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"({error.verify_message}). To trust its certificate, set SSL_CERT_FILE."
    return f"({type(error).__name__}). Check that the server is up and `base_url` is right."


def _encoded(body: dict[str, Any]) -> bytes:
    try:
        return orjson.dumps(body)
    except TypeError:  # a lone surrogate, or an integer past 64 bits
        return well_formed(json.dumps(body, ensure_ascii=False)).encode()
