"""A model that follows the question: "steps=3" makes three calls, "chunks=9" says nine words.

Its answer is the sum of the results that it was sent, so a wrong loop gives a wrong answer.
With "recall=1" it also counts the earlier questions and results, so dropped history does too.
The question's "drip=1" has a stream written event by event, and not all at once.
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


def last_question(messages):
    """Its position, and what it asks for."""
    start = max(i for i, message in enumerate(messages) if "steps=" in text_of(message))
    return start, {key: int(n) for key, n in re.findall(r"(\w+)=(\d+)", text_of(messages[start]))}


def recall(history):
    roles = [message["role"] for message in history]
    return f" after {roles.count('user')} questions and {roles.count('tool')} results"


def next_message(body, start, wanted):
    messages = body["messages"]
    prompted = "tools" not in body
    replies = [text_of(m) for m in messages[start + 1 :] if m["role"] != "assistant"]
    results = [int(re.search(r"\d+", reply)[0]) for reply in replies]
    step = len(results)
    if step == wanted["steps"]:
        recalled = recall(messages[:start]) if wanted.get("recall") else ""
        return {"content": "word " * wanted.get("chunks", 0) + f"total {sum(results)}{recalled}"}
    name, arguments = f"tool_{step % 5}", {"order_id": f"A-{step}", "count": step}
    if prompted:
        return {"content": orjson.dumps({"action": name, "action_input": arguments}).decode()}
    function = {"name": name, "arguments": orjson.dumps(arguments).decode()}
    # Some peers drop a call whose id is already in the conversation.
    call = {"index": 0, "id": f"call_{start}_{step}", "type": "function", "function": function}
    return {"content": None, "tool_calls": [call]}


def event(choices, **more):
    chunk = {**HEADER, "object": "chat.completion.chunk", "choices": choices, **more}
    return b"data: " + orjson.dumps(chunk) + b"\n\n"


def events(message, finish):
    words = re.findall(r"\S+ ?", message["content"] or "")
    for delta in [message | {"content": ""}, *({"content": word} for word in words)]:
        yield event([{"index": 0, "delta": delta, "finish_reason": None}])
    yield event([{"index": 0, "delta": {}, "finish_reason": finish}])
    yield event([], usage=USAGE) + b"data: [DONE]\n\n"


async def complete(request):
    body = orjson.loads(await request.read())
    start, wanted = last_question(body["messages"])
    message = {"role": "assistant", **next_message(body, start, wanted)}
    finish = "tool_calls" if "tool_calls" in message else "stop"
    if not body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": finish}
        reply = {**HEADER, "object": "chat.completion", "choices": [choice], "usage": USAGE}
        return web.Response(body=orjson.dumps(reply), content_type="application/json")
    headers = {"Content-Type": "text/event-stream"}
    if not wanted.get("drip"):
        return web.Response(body=b"".join(events(message, finish)), headers=headers)
    response = web.StreamResponse(headers=headers)
    await response.prepare(request)
    for data in events(message, finish):
        await response.write(data)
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
