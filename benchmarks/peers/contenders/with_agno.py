from contextlib import asynccontextmanager

from agno.agent import Agent
from agno.models.openai import OpenAIChat


def storage(database):
    # Imported here, so that a run without a store does not pay for them.
    if database.startswith("sqlite"):
        from agno.db.sqlite import SqliteDb

        db = SqliteDb(db_url=database)
    else:
        from agno.db.postgres import PostgresDb

        db = PostgresDb(db_url=database.replace("postgresql:", "postgresql+psycopg:"))
    # By default it sends only the last three runs.
    return {"db": db, "add_history_to_context": True, "num_history_runs": 1000}


@asynccontextmanager
async def agent(url, system, tools, database=None):
    model = OpenAIChat(id="m", base_url=url, api_key="none")
    options = storage(database) if database else {}
    peer = Agent(model=model, instructions=system, tools=tools, telemetry=False, **options)

    async def run(question, conversation=None):
        return (await peer.arun(question, session_id=conversation)).content

    async def stream(question):
        return "".join([event.content or "" async for event in peer.arun(question, stream=True)])

    yield run, stream
