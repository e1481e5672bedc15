from contextlib import asynccontextmanager

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


@asynccontextmanager
async def agent(url, system, tools):
    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="none"))
    peer = Agent(model, instructions=system, tools=tools)

    async def run(question):
        return (await peer.run(question)).output

    async def stream(question):
        async with peer.run_stream(question) as result:
            return "".join([text async for text in result.stream_text(delta=True)])

    yield run, stream
