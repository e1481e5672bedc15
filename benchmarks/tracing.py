"""What tracing adds to a step: one model turn and one tool call, so two spans.

python -m benchmarks.tracing
"""

import asyncio
import os
import tempfile
from contextlib import AsyncExitStack

from benchmarks.audit import application, cost_per_step, report
from mainspring_starters import AgentStarter, TracingStarter
from tests.starters.tracing.collector import Collector


async def main():
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        del os.environ[name]
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        collector = stack.enter_context(Collector())

        async def opened(starter):
            return await stack.enter_async_context(application(starter, folder=folder))

        apps = {"none": await opened(AgentStarter), "no exporter": await opened(TracingStarter)}
        costs = await cost_per_step(apps)  # first, since an exporter's provider becomes global
        os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = collector.url
        costs |= await cost_per_step({"OTLP": await opened(TracingStarter)})
        report(costs, lambda name: "none")
    print(f"The collector got {len(collector.spans)} spans.")


if __name__ == "__main__":
    asyncio.run(main())
