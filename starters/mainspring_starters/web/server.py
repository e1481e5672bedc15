"""uvicorn around an open application, with a shutdown that lets running work finish."""

import asyncio
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

import uvicorn

from mainspring import ConfigurationError
from mainspring_starters.web.access import NEEDS_AUTHENTICATION, is_loopback
from mainspring_starters.web.admission import Admission
from mainspring_starters.web.service import Service
from mainspring_starters.web.starter import WebStarter

# For the last replies to be read, once no work is left.
CLOSING_SECONDS = 3


async def serve(app: WebStarter, *, announce: Callable[[str], None]) -> None:
    """Until SIGINT or SIGTERM. A second signal cancels the running work at once."""
    async with app:
        service = app.get(Service)
        settings = service.settings
        if not (service.access.authenticates or is_loopback(settings.host)):
            problem = f"other machines could reach '{settings.host}'. {NEEDS_AUTHENTICATION}"
            raise app.config.error("web.host", problem)
        _allow_open_files(4 * settings.max_runs + 256)
        config = uvicorn.Config(
            app.asgi(),
            host=settings.host,
            port=settings.port,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=CLOSING_SECONDS,
        )
        await _Server(config, service.admission, announce).serve()


class _Server(uvicorn.Server):
    def __init__(
        self, config: uvicorn.Config, admission: Admission, announce: Callable[[str], None]
    ) -> None:
        super().__init__(config)
        self._admission, self._announce = admission, announce
        self._loop = asyncio.get_running_loop()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            await super().startup(sockets)
        except SystemExit:  # uvicorn has logged the cause
            address = f"{self.config.host} port {self.config.port}"
            raise ConfigurationError(f"Cannot listen on {address}. Choose another.") from None
        host, port, *_ = self.servers[0].sockets[0].getsockname()
        self._announce(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # The port stays open meanwhile, so that /ready can tell a load balancer.
        await self._admission.drain()
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn's own would raise the signal again before the application has closed."""
        if self.should_exit:
            self._loop.call_soon_threadsafe(self._admission.cancel)
        self.should_exit = True


def _allow_open_files(wanted: int) -> None:
    """A run holds two sockets, and the usual soft limit is 1,024 files."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if 0 <= soft < allowed:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
