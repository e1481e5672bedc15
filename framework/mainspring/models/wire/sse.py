"""Server-sent events, decoded a network read at a time.

The SDK's decoder hides whether `[DONE]` came, drops `error:` fields and costs a coroutine step for
every line.
"""

from collections.abc import Iterator
from typing import Any

import orjson

DONE = object()
_NOTHING_YET = object()


class EventDecoder:
    """Turns the bytes of server-sent events into their JSON payloads."""

    def __init__(self) -> None:
        self._partial: list[bytes] = []  # of a line
        self._data: list[bytes] = []  # of an event whose JSON spans lines
        self.other_lines: list[bytes] = []  # the whole body, if the server did not stream

    def feed(self, chunk: bytes) -> Iterator[Any]:
        """The payloads completed by `chunk`. Raises `ValueError` on one that is not JSON.

        They come one at a time: thousands held at once would set off the garbage collector.
        """
        end = chunk.rfind(b"\n") + 1
        if not end:
            self._partial.append(chunk)
            return
        whole = b"".join([*self._partial, chunk[:end]])
        self._partial = [chunk[end:]]
        for line in whole.splitlines():
            if not line:
                if self._data:
                    data, self._data = self._data, []
                    yield orjson.loads(b"\n".join(data))
            elif line.startswith(b"data:"):
                if (payload := self._read_data(line[5:])) is not _NOTHING_YET:
                    yield payload
            elif line.startswith(b"error:"):
                yield {"error": _loads_or_text(line[6:])}
            elif not line.startswith((b":", b"event:", b"id:", b"retry:")):
                self.other_lines.append(line)

    def finish(self) -> Iterator[Any]:
        return self.feed(b"\n\n")

    def _read_data(self, data: bytes) -> Any:
        if not self._data:
            try:
                return orjson.loads(data)
            except ValueError:
                if data.strip() == b"[DONE]":
                    return DONE
        if self._data or data.strip():
            self._data.append(data)
        return _NOTHING_YET


def _loads_or_text(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except ValueError:
        return data.decode(errors="replace")
