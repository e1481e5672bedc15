from contextlib import asynccontextmanager

from mainspring import TextDelta
from mainspring_starters import AgentStarter


@asynccontextmanager
async def agent(url, system, functions):
    class App(AgentStarter):
        tools = functions

    config = {
        "providers": {"mock": {"base_url": url, "model": "m"}},
        "agents": {"default": {"system": system, "max_steps": 100}},
    }
    async with App(config=config) as app:

        async def run(question):
            return (await app.agent.run(question)).text

        async def stream(question):
            events = app.agent.stream(question)
            return "".join([event.text async for event in events if isinstance(event, TextDelta)])

        yield run, stream
