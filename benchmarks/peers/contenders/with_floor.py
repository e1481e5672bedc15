"""A bare loop on aiohttp, with no validation, retries or threads."""

import json
from contextlib import asynccontextmanager

import aiohttp

PARAMETERS = {
    "type": "object",
    "properties": {
        "order_id": {"type": "string", "description": "The order's number."},
        "count": {"type": "integer", "description": "How many items were seen so far."},
        "urgent": {"type": "boolean", "description": "Whether to skip the cache."},
    },
    "required": ["order_id", "count"],
}


@asynccontextmanager
async def agent(url, system, tools):
    named = {tool.__name__: tool for tool in tools}
    specs = [
        {"type": "function", "function": {"name": name, "parameters": PARAMETERS}} for name in named
    ]

    def opening(question):
        return [{"role": "system", "content": system}, {"role": "user", "content": question}]

    def post(messages, **more):
        body = {"model": "m", "messages": messages, "tools": specs, **more}
        return session.post(f"{url}/chat/completions", json=body)

    async def run(question):
        messages = opening(question)
        while True:
            async with post(messages) as response:
                messages.append((await response.json())["choices"][0]["message"])
            if not (calls := messages[-1].get("tool_calls")):
                return messages[-1]["content"]
            for call in calls:
                function = call["function"]
                result = named[function["name"]](**json.loads(function["arguments"]))
                result = result if isinstance(result, str) else await result
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    async def stream(question):
        async with post(opening(question), stream=True) as response:
            events = [json.loads(line[6:]) async for line in response.content if line[6:7] == b"{"]
        return "".join(c["delta"].get("content", "") for e in events for c in e["choices"])

    async with aiohttp.ClientSession() as session:
        yield run, stream
