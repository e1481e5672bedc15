from contextlib import asynccontextmanager, nullcontext

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


def checkpointer(database):
    # Imported here, so that a run without a store does not pay for it.
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    return AsyncSqliteSaver.from_conn_string(database.removeprefix("sqlite:///"))


@asynccontextmanager
async def agent(url, system, tools, database=None):
    async def run(question, conversation=None):
        thread = {"configurable": {"thread_id": conversation}} if conversation else {}
        state = await peer.ainvoke({"messages": [question]}, {"recursion_limit": 200, **thread})
        return state["messages"][-1].content

    async def stream(question):
        chunks = peer.astream({"messages": [question]}, stream_mode="messages")
        return "".join([chunk.content async for chunk, _ in chunks])

    model = ChatOpenAI(model="m", base_url=url, api_key="none")
    async with checkpointer(database) if database else nullcontext() as saver:
        peer = create_agent(model, tools, system_prompt=system, checkpointer=saver)
        yield run, stream
