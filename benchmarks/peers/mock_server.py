"""A model that follows the question: "steps=3" makes three calls, "chunks=9" says nine words.

Its answer is the sum of the results that it was sent, so a wrong loop gives a wrong answer.
"""

import asyncio
import re

import orjson
from aiohttp import web

USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
HEADER = {"id": "chatcmpl-1", "created": 1, "model": "m"}


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def next_message(body):
    messages = body["messages"]
    start = max(i for i, message in enumerate(messages) if "steps=" in text_of(message))
    wanted = {key: int(n) for key, n in re.findall(r"(\w+)=(\d+)", text_of(messages[start]))}
    prompted = "tools" not in body
    replies = [text_of(m) for m in messages[start + 1 :] if m["role"] != "assistant"]
    results = [int(re.search(r"\d+", reply)[0]) for reply in replies]
    step = len(results)
    if step == wanted["steps"]:
        return {"content": "word " * wanted.get("chunks", 0) + f"total {sum(results)}"}
    name, arguments = f"tool_{step % 5}", {"order_id": f"A-{step}", "count": step}
    if prompted:
        return {"content": orjson.dumps({"action": name, "action_input": arguments}).decode()}
    function = {"name": name, "arguments": orjson.dumps(arguments).decode()}
    call = {"index": 0, "id": f"call_{step}", "type": "function", "function": function}
    return {"content": None, "tool_calls": [call]}


def event(choices, **more):
    chunk = {**HEADER, "object": "chat.completion.chunk", "choices": choices, **more}
    return b"data: " + orjson.dumps(chunk) + b"\n\n"


async def complete(request):
    body = orjson.loads(await request.read())
    message = {"role": "assistant", **next_message(body)}
    finish = "tool_calls" if "tool_calls" in message else "stop"
    if not body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": finish}
        reply = {**HEADER, "object": "chat.completion", "choices": [choice], "usage": USAGE}
        return web.Response(body=orjson.dumps(reply), content_type="application/json")
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    words = re.findall(r"\S+ ?", message["content"] or "")
    for delta in [message | {"content": ""}, *({"content": word} for word in words)]:
        await response.write(event([{"index": 0, "delta": delta, "finish_reason": None}]))
    await response.write(event([{"index": 0, "delta": {}, "finish_reason": finish}]))
    await response.write_eof(event([], usage=USAGE) + b"data: [DONE]\n\n")
    return response


async def main():
    app = web.Application(client_max_size=2**28)
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
