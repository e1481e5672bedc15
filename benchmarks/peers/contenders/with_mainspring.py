from contextlib import asynccontextmanager

import mainspring_starters as starters
from mainspring import TextDelta


@asynccontextmanager
async def agent(url, system, functions, database=None):
    bases = (starters.SqlStarter, starters.AuditStarter) if database else (starters.AgentStarter,)

    class App(*bases):
        tools = functions

    config = {
        "providers": {"mock": {"base_url": url, "model": "m"}},
        "agents": {"default": {"system": system, "max_steps": 100}},
    }
    if database:
        config["sql"] = {"url": database}
    async with App(config=config) as app:

        async def run(question, conversation=None):
            return (await app.agent.run(question, conversation_id=conversation)).text

        async def stream(question):
            events = app.agent.stream(question)
            return "".join([event.text async for event in events if isinstance(event, TextDelta)])

        yield run, stream
