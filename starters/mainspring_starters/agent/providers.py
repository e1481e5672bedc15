"""The `providers` and `presets` sections, resolved."""

from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr

from mainspring import Config, Provider
from mainspring.context import bind, mapping_at, without_unresolved
from mainspring.messages import suggest
from mainspring.models import PRESETS

LOCAL_PRESET = {
    "client": "mainspring_starters.local.client:LocalChatClient",
    "model": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "tool_calling": "prompted",
    "dialect": "smollm",
    "constrained_decoding": True,
    "params": {"temperature": 0},
}


class Providers:
    """Every entry is checked for typos at once; its key is needed only when it is used."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._presets = {**PRESETS, "local": LOCAL_PRESET}
        for name in mapping_at(config, "presets"):
            self._bound(("presets", name), lenient=True)
            self._presets[name] = self._values(("presets", name))
        self.declared = {
            name: self._bound(("providers", name), lenient=True)
            for name in mapping_at(config, "providers")
        }

    def keys(self) -> set[str]:
        """Every provider's key that is at hand, in use or not."""
        names = {preset.get("api_key_env") for preset in self._presets.values()}
        names.update(provider.api_key_env for provider in self.declared.values())
        return {self._config.variables.get(name, "").strip() for name in names if name}

    def ready(self, name: str, key: str | None = None) -> Provider:
        """The provider with its key or the given one, or an error that says what is missing."""
        at = ("providers", name)
        provider = self._bound(at, lenient=False)
        if key is not None:
            headers = {  # or the provider's own key would still pay
                name: key.strip() if name.lower() in ("api-key", "x-api-key") else value
                for name, value in provider.headers.items()
                if name.lower() != "authorization"
            }
            provider = provider.model_copy(update={"api_key": SecretStr(key), "headers": headers})
        if not provider.model:
            raise self._config.error((*at, "model"), "this setting is required.")
        if provider.client == Provider.model_fields["client"].default:
            self._check_url(provider)
        return provider.model_copy(update={"api_key": self._key(provider)})

    def _check_url(self, provider: Provider) -> None:
        at = ("providers", provider.name, "base_url")
        if not provider.base_url:
            presets = (
                "" if provider.preset else f" Or name a preset. {self._nearest(provider.name)}"
            )
            raise self._config.error(at, f"this setting is required.{presets}")
        try:
            url = urlsplit(provider.base_url)
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise self._config.error(at, "give an address such as http://localhost:8000/v1.")

    def _key(self, provider: Provider) -> SecretStr | None:
        at = ("providers", provider.name, "api_key")
        key = provider.api_key.get_secret_value().strip() if provider.api_key else ""
        if not key and (variable := provider.api_key_env):
            key = self._config.variables.get(variable, "").strip()
            if not key:
                raise self._config.error(at, f"no key. Set {variable} in the environment or .env.")
        if not (key.isascii() and key.isprintable()):
            raise self._config.error(
                at, "the key holds a character that no key has. Paste it again."
            )
        return SecretStr(key) if key else None

    def _bound(self, at: tuple[str, str], *, lenient: bool) -> Provider:
        values = self._values(at) | {"name": at[1]}
        return bind(self._config, at, Provider, without_unresolved(values) if lenient else values)

    def _values(self, at: tuple[str, str]) -> dict[str, Any]:
        own = mapping_at(self._config, at)
        name = own.get("preset") or (at[1] if at[1] in self._presets else None)
        if name is None:
            return own
        if str(name) not in self._presets:
            raise self._config.error((*at, "preset"), f"unknown preset. {self._nearest(str(name))}")
        preset = self._presets[name]
        merged = {
            key: preset[key] | value
            for key, value in own.items()
            if isinstance(value, dict) and isinstance(preset.get(key), dict)
        }
        return preset | own | merged | {"preset": name}

    def _nearest(self, name: str) -> str:
        return suggest(name, self._presets)
