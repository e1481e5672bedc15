from contextlib import AsyncExitStack

import pytest

from mainspring import ChatClient
from mainspring.testing import ScriptedModel
from tests.starters.web.desk import Desk, listening


@pytest.fixture
async def serve():
    """Serves an application, and gives a client whose `app` and `model` are its parts."""
    async with AsyncExitStack() as stack:

        async def start(*steps, model=None, kind=Desk, config=None, **web):
            config = {**(config or {}), "web": web}
            model = None if "providers" in config else model or ScriptedModel(*steps)
            app = kind(config=config, beans={ChatClient: model} if model else {})
            http = await stack.enter_async_context(listening(app.asgi()))
            http.app, http.model = app, model
            return http

        yield start
