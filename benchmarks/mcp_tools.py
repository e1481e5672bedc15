"""What a step with an MCP tool costs over stdio, beside the bare SDK client and a local tool.

python -m benchmarks.mcp_tools
"""

import asyncio
import statistics
import sys
import tempfile
import time

from mcp import Client
from mcp.client.stdio import StdioServerParameters

from benchmarks.audit import ROUNDS, STEPS, application, cost_per_step, report
from mainspring_starters import AgentStarter, McpStarter

SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("stock")
@server.tool()
async def restock(item: str, count: int) -> int:
    return count
server.run()
"""
BARE = "the SDK's call alone"


async def bare_cost():
    samples = []
    async with Client(StdioServerParameters(command=sys.executable, args=["-c", SERVER])) as client:
        for count in range(ROUNDS * STEPS):
            wall, cpu = time.perf_counter(), time.process_time()
            await client.call_tool("restock", {"item": "tea", "count": count})
            samples.append((time.perf_counter() - wall, time.process_time() - cpu))
    return [statistics.median(column) * 1e6 for column in zip(*samples, strict=True)]


async def main():
    settings = {
        "mcp": {"servers": {"stock": {"command": [sys.executable, "-c", SERVER]}}},
        "agents": {"default": {"tools": ["stock"]}},
    }
    with tempfile.TemporaryDirectory() as folder:
        async with (
            application(AgentStarter, folder=folder) as local,
            application(McpStarter, folder=folder, tools=[], **settings) as remote,
        ):
            costs = await cost_per_step({"a local tool": local, "an MCP tool": remote})
    report({BARE: await bare_cost(), **costs}, lambda name: BARE)


if __name__ == "__main__":
    asyncio.run(main())
