"""The dialects and text formats that an application has."""

from collections.abc import Sequence

from mainspring import ChatClient, Config, Provider, settings
from mainspring.context import Settings
from mainspring.messages import suggest
from mainspring.prompted import STANDARD_DIALECTS, Dialect, TextFormat, ToolCallSimulator


@settings("prompting")
class PromptingSettings(Settings):
    dialect: str = "react_json"  # for providers that name none


class Simulators:
    """A `Dialect` bean adds a dialect or replaces one of its name; a `TextFormat` reads first."""

    def __init__(
        self,
        config: Config,
        prompting: PromptingSettings,
        dialects: Sequence[Dialect],
        formats: Sequence[TextFormat],
    ) -> None:
        self._config, self._default, self._formats = config, prompting.dialect, formats
        self._dialects = {dialect.name: dialect for dialect in (*STANDARD_DIALECTS, *dialects)}

    def wrap(self, client: ChatClient, provider: Provider) -> ChatClient:
        at = ("providers", provider.name)
        name = provider.dialect or self._default
        if name not in self._dialects:
            where = (*at, "dialect") if provider.dialect else ("prompting", "dialect")
            raise self._config.error(where, f"unknown dialect. {suggest(name, self._dialects)}")
        if provider.prompt and "{tools}" not in provider.prompt:
            raise self._config.error((*at, "prompt"), "put {tools} where the tools are to go.")
        return ToolCallSimulator(client, provider, self._dialects[name], self._formats)
