"""An OpenAI-compatible server on loopback, which replies from a script.

One step answers a plain request and a streamed one alike, so a test can run both ways.
"""

import asyncio
import json
import threading
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}


def wire_call(name, arguments=None, id="a", **fields):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    return {"id": id, "type": "function", "function": {"name": name, "arguments": text}, **fields}


def chunk(delta=None, finish=None, **fields):
    return {"choices": [{"index": 0, "delta": delta or {}, "finish_reason": finish}], **fields}


@dataclass
class Say:
    """A well-formed reply. `pieces` is the length of each streamed piece of text."""

    content: str | None = None
    calls: list = field(default_factory=list)
    finish: str | None = None
    fields: dict = field(default_factory=dict)
    pieces: int = 7

    async def __call__(self, request, body):
        finish = self.finish or ("tool_calls" if self.calls else "stop")
        if body.get("stream"):
            events = [*self._chunks(), chunk(finish=finish), {"choices": [], "usage": USAGE}]
            return await Events(*events, "[DONE]")(request, body)
        message = {"role": "assistant", "content": self.content, **self.fields}
        if self.calls:
            message["tool_calls"] = self.calls
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return web.json_response({"model": body["model"], "choices": [choice], "usage": USAGE})

    def _chunks(self):
        yield chunk({"role": "assistant", **self.fields})
        for piece in self._split(self.content or ""):
            yield chunk({"content": piece})
        for index, call in enumerate(self.calls):
            function = call["function"]
            opening = {**call, "index": index, "function": {**function, "arguments": ""}}
            yield chunk({"tool_calls": [opening]})
            whole = function["arguments"]
            for piece in self._split(whole) if isinstance(whole, str) else [whole]:
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})

    def _split(self, text):
        return [text[i : i + self.pieces] for i in range(0, len(text), self.pieces)]


def Call(name, /, **arguments):
    return Say(calls=[wire_call(name, arguments)])


RESET = object()


class Events:
    """Exact events: a dict or str is data, bytes go as they are, a number is a pause in seconds,
    a threading.Event is waited for, and RESET drops the connection."""

    def __init__(self, *events, content_type="text/event-stream"):
        self.events, self.content_type = events, content_type

    async def __call__(self, request, body):
        response = web.StreamResponse(headers={"Content-Type": self.content_type})
        await response.prepare(request)
        for event in self.events:
            if event is RESET:
                await asyncio.sleep(0.02)
                request.transport.abort()
                break
            if isinstance(event, int | float):
                await asyncio.sleep(event)
            elif isinstance(event, threading.Event):
                while not event.is_set():
                    await asyncio.sleep(0.005)
            elif isinstance(event, bytes):
                await response.write(event)
            else:
                data = event if isinstance(event, str) else json.dumps(event)
                await response.write(f"data: {data}\n\n".encode())
        return response


@dataclass
class Http:
    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)

    async def __call__(self, request, body):
        text = self.body if isinstance(self.body, str) else json.dumps(self.body)
        return web.Response(status=self.status, text=text, headers=self.headers)


def either(plain, streamed):
    return lambda request, body: (streamed if body.get("stream") else plain)(request, body)


class ModelServer:
    """Steps are used in order; after them `respond(body)`, if set, gives each step."""

    def __init__(self):
        self.steps = deque()
        self.respond = None
        self.requests, self.headers, self.paths = [], [], []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def script(self, *steps):
        self.steps.extend(steps)

    def config(self, **provider):
        """Settings for an application whose only provider is this server."""
        return {
            "providers": {"mock": {"base_url": self.url, "model": "m", **provider}},
            "retry": {"initial_wait": 0},
        }

    def __enter__(self):
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *error):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_post("/{path:.*}", self._handle)
        self._runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _handle(self, request):
        body = await request.json()
        self.requests.append(body)
        self.headers.append(request.headers)
        self.paths.append(request.path_qs)
        if self.steps:
            step = self.steps.popleft()
        elif self.respond:
            step = self.respond(body)
        else:
            step = Http(400, {"error": {"message": "the script has ended"}})
        return await (Say(step) if isinstance(step, str) else step)(request, body)
