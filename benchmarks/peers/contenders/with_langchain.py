from contextlib import asynccontextmanager

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


@asynccontextmanager
async def agent(url, system, tools):
    model = ChatOpenAI(model="m", base_url=url, api_key="none")
    peer = create_agent(model, tools, system_prompt=system)

    async def run(question):
        state = await peer.ainvoke({"messages": [question]}, {"recursion_limit": 200})
        return state["messages"][-1].content

    async def stream(question):
        chunks = peer.astream({"messages": [question]}, stream_mode="messages")
        return "".join([chunk.content async for chunk, _ in chunks])

    yield run, stream
