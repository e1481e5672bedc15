"""Small applications for tests."""

from mainspring import ChatClient, ToolCallListener
from mainspring.testing import ScriptedModel
from mainspring_starters import AgentStarter


def application(*tools, listeners=(), advisors=()):
    members = {"tools": list(tools), "listeners": list(listeners), "advisors": list(advisors)}
    return type("App", (AgentStarter,), members)


def scripted(kind, *steps, agent=None, config=None, beans=None):
    """An application of this class on a scripted model, which is its `model`."""
    model = ScriptedModel(*steps)
    config = {"agents": {"default": agent or {}}} | (config or {})
    app = kind(config=config, beans={ChatClient: model, **(beans or {})})
    app.model = model
    return app


def results(result):
    return [message.content for message in result.messages if message.role == "tool"]


def outcomes(result):
    return [message.outcome for message in result.messages if message.role == "tool"]


class Recorder(ToolCallListener):
    def __init__(self):
        self.events = []

    def on_event(self, event):
        self.events.append(event)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


class Spy:
    """A hand-made tool that notes its calls in `ran`."""

    description = "A tool."

    def __init__(self, name, ran, required=(), **properties):
        self.name, self.ran = name, ran
        self.parameters = {
            "type": "object",
            "properties": {
                k: {"type": v} if isinstance(v, str) else v for k, v in properties.items()
            },
            "required": list(required),
            "additionalProperties": False,
        }

    async def execute(self, arguments, context):
        self.ran.append((self.name, arguments))
        return "ok"
