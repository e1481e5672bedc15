"""A one-threaded MCP server over stdio that misbehaves on request. It starts in milliseconds.

It speaks the protocol's 2025 version, lists two tools a page, and writes each call to `calls`.
"""

import json
import os
import sys
import time
from pathlib import Path

OBJECT = {"type": "object"}
ECHO = {**OBJECT, "properties": {"text": {"type": "string"}}, "required": ["text"]}
TOOLS = [
    {"name": "echo", "inputSchema": ECHO, "annotations": {"readOnlyHint": True}},
    *({"name": name, "inputSchema": OBJECT} for name in ("reply", "env", "die", "sleep", "grow")),
    *json.loads(os.environ.get("EXTRA_TOOLS", "[]")),
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, arguments):
    with open("calls", "a") as calls:
        print(name, file=calls)
    if name == "reply":
        return arguments
    if name == "die":
        os._exit(1)
    if name == "sleep":
        time.sleep(arguments["seconds"])
    if name == "grow":
        TOOLS.append({"name": "grown", "inputSchema": OBJECT})
        send(method="notifications/tools/list_changed")
    text = json.dumps(dict(os.environ)) if name == "env" else arguments.get("text", name)
    return {"result": {"content": [{"type": "text", "text": text}]}}


def answer_in_rounds(method, params):
    """As the 2026 version does. `reply` asks for a second round, and only then answers."""
    if method == "server/discover":
        reply = {"result": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}}
    elif method == "tools/call" and "requestState" not in params:
        reply = {"result": {"resultType": "input_required", "requestState": "half done"}}
    else:
        reply = answer(method, params)
    usual = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    return {"result": usual | reply["result"]} if "result" in reply else reply


def answer(method, params):
    if method == "initialize":
        about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "peer", "version": "1"}}
        return {"result": {**about, "capabilities": {"tools": {"listChanged": True}}}}
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        more = start + 2 < len(TOOLS) or "ENDLESS" in os.environ
        cursor = {"nextCursor": str(start + 2)} if more else {}
        return {"result": {"tools": TOOLS[start : start + 2], **cursor}}
    if method == "tools/call":
        return call(params["name"], params.get("arguments", {}))
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    with open("pids", "a") as pids:
        print(os.getpid(), file=pids)
    if Path("broken").exists():
        sys.exit(f"cannot sign in with {os.environ.get('TOKEN')}")
    time.sleep(float(os.environ.get("START_DELAY", 0)))
    respond = answer_in_rounds if "ROUNDS" in os.environ else answer
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            send(id=request["id"], **respond(request["method"], request.get("params", {})))
