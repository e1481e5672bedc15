from contextlib import asynccontextmanager

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI


@asynccontextmanager
async def agent(url, system, tools):
    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=url, api_key="none"))
    peer = Agent("peer", instructions=system, model=model, tools=[*map(function_tool, tools)])

    async def run(question):
        return (await Runner.run(peer, question, max_turns=100)).final_output

    async def stream(question):
        events = Runner.run_streamed(peer, question).stream_events()
        raw = (event.data async for event in events if event.type == "raw_response_event")
        return "".join([e.delta async for e in raw if e.type == "response.output_text.delta"])

    yield run, stream
