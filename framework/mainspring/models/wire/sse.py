"""Server-sent events, decoded a network read at a time.

The SDK's decoder hides whether `[DONE]` came, drops `error:` fields and costs a coroutine step for
every line.
"""

from typing import Any

import orjson

DONE = object()


class EventDecoder:
    """Turns the bytes of server-sent events into their JSON payloads."""

    def __init__(self) -> None:
        self._partial: list[bytes] = []  # of a line
        self._data: list[bytes] = []  # of an event whose JSON spans lines
        self.other_lines: list[bytes] = []  # the whole body, if the server did not stream

    def feed(self, chunk: bytes) -> list[Any]:
        """The payloads completed by `chunk`. Raises `ValueError` on one that is not JSON."""
        end = chunk.rfind(b"\n") + 1
        if not end:
            self._partial.append(chunk)
            return []
        whole = b"".join([*self._partial, chunk[:end]])
        self._partial = [chunk[end:]]
        payloads: list[Any] = []
        for line in whole.splitlines():
            if line.startswith(b"data:"):
                self._read_data(line[5:], payloads)
            elif not line:
                if self._data:
                    payloads.append(orjson.loads(b"\n".join(self._data)))
                    self._data = []
            elif line.startswith(b"error:"):
                payloads.append({"error": _loads_or_text(line[6:])})
            elif not line.startswith((b":", b"event:", b"id:", b"retry:")):
                self.other_lines.append(line)
        return payloads

    def finish(self) -> list[Any]:
        return self.feed(b"\n\n")

    def _read_data(self, data: bytes, payloads: list[Any]) -> None:
        if self._data:
            self._data.append(data)
            return
        try:
            payloads.append(orjson.loads(data))
        except ValueError:
            if data.strip() == b"[DONE]":
                payloads.append(DONE)
            elif data.strip():
                self._data.append(data)


def _loads_or_text(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except ValueError:
        return data.decode(errors="replace")
