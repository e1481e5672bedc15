from contextlib import asynccontextmanager

from agno.agent import Agent
from agno.models.openai import OpenAIChat


@asynccontextmanager
async def agent(url, system, tools):
    model = OpenAIChat(id="m", base_url=url, api_key="none")
    peer = Agent(model=model, instructions=system, tools=tools, telemetry=False)

    async def run(question):
        return (await peer.arun(question)).content

    async def stream(question):
        return "".join([event.content or "" async for event in peer.arun(question, stream=True)])

    yield run, stream
