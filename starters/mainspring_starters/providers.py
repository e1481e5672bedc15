"""Starters that make one provider the default."""

from typing import Any

from mainspring_starters import AgentStarter


def _default(preset: str) -> dict[str, Any]:
    return {"providers": {preset: {}}, "agents": {"default": {"provider": preset}}}


class DeepSeekStarter(AgentStarter):
    """DeepSeek, with the key in `DEEPSEEK_API_KEY`."""

    defaults = _default("deepseek")


class OpenAIStarter(AgentStarter):
    """OpenAI, with the key in `OPENAI_API_KEY`."""

    defaults = _default("openai")


class OllamaStarter(AgentStarter):
    """An Ollama server on this machine."""

    defaults = _default("ollama")


class LocalStarter(AgentStarter):
    """A small model in this process. Needs the extra `local`, and no key or server."""

    defaults = _default("local")
