"""How long a reply may take, and how often it is read."""

import asyncio

from mainspring.messages.errors import ModelUnavailableError
from mainspring.models.provider import Connection
from mainspring.models.wire.reply import Reply

# After `[DONE]`, reading to the end keeps the connection usable; a server may never end it.
_DRAIN_SECONDS = 0.5
_GATHER_SECONDS = 0.002
_SMALL_READ = 8192


class ReplyClock:
    """Read time-outs never fire on a server that drips keep-alives, so this counts progress."""

    def __init__(self, provider: Connection, stream: bool) -> None:
        self._provider = provider
        self._now = asyncio.get_running_loop().time
        self._noted = self._now()
        self._end = self._noted + provider.timeout
        self._progress = 0
        self._read_at = 0.0
        idle_end = self._noted + provider.idle_timeout if stream else self._end
        self.timeout = asyncio.timeout_at(min(self._end, idle_end))

    def note(self, reply: Reply) -> None:
        now, idle = self._now(), self._provider.idle_timeout
        if reply.ended:
            self.timeout.reschedule(min(self.timeout.when() or now, now + _DRAIN_SECONDS))
        # Moving a timer costs more than reading a chunk, so it moves at most 100 times a period.
        elif now - self._noted > idle / 100 and (progress := reply.progress()) != self._progress:
            self._progress, self._noted = progress, now
            self.timeout.reschedule(min(self._end, now + idle))

    async def pace(self, size: int) -> None:
        """Small reads in quick succession cost more than their text, so let a few gather."""
        if size < _SMALL_READ and self._now() - self._read_at < _GATHER_SECONDS:
            await asyncio.sleep(_GATHER_SECONDS)
        self._read_at = self._now()

    def error(self) -> ModelUnavailableError:
        setting = "timeout" if self.timeout.when() == self._end else "idle_timeout"
        name, seconds = self._provider.name, getattr(self._provider, setting)
        return ModelUnavailableError(
            f"{name}: the reply stalled past providers.{name}.{setting}: {seconds:g} s."
        )
