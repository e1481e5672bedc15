from contextlib import asynccontextmanager
from functools import lru_cache

from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    Runner,
    SQLiteSession,
    function_tool,
    set_tracing_disabled,
)
from openai import AsyncOpenAI


@asynccontextmanager
async def agent(url, system, tools, database=None):
    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=url, api_key="none"))
    peer = Agent("peer", instructions=system, model=model, tools=[*map(function_tool, tools)])

    # A conversation keeps its session, as in the docs. Each holds files open, hence the bound.
    @lru_cache(maxsize=10)
    def session_of(conversation):
        return SQLiteSession(conversation, database.removeprefix("sqlite:///"))

    async def run(question, conversation=None):
        session = session_of(conversation) if conversation else None
        return (await Runner.run(peer, question, max_turns=100, session=session)).final_output

    async def stream(question):
        events = Runner.run_streamed(peer, question).stream_events()
        raw = (event.data async for event in events if event.type == "raw_response_event")
        return "".join([e.delta async for e in raw if e.type == "response.output_text.delta"])

    yield run, stream
