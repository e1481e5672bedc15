import os
import sys
from pathlib import Path

from mainspring import ChatClient
from mainspring.testing import ScriptedModel, call
from mainspring_starters import AuditStarter, McpStarter

PEER = [sys.executable, "-S", str(Path(__file__).with_name("peer.py"))]


class App(McpStarter, AuditStarter):
    """An agent that lists every server."""

    def __init__(self, listed=None, **servers):
        self.model = ScriptedModel()
        agents = {"default": {"tools": list(servers) if listed is None else listed}}
        config = {"mcp": {"servers": servers}, "agents": agents}
        super().__init__(config=config, beans={ChatClient: self.model})

    async def use(self, name, /, **arguments):
        """The tool message that the model gets for this call."""
        self.model.then(call(name, **arguments), "Done.")
        return (await self.agent.run("Go.")).messages[2]

    @property
    def offered(self):
        return self.agent.toolbox().tools


def peer(**settings):
    return {"command": PEER, **settings}


def lines(name):
    return Path(name).read_text().split() if Path(name).exists() else []


def alive():
    """The peers that are still running."""
    return [pid for pid in map(int, lines("pids")) if _exists(pid)]


def _exists(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
