"""The `temporal` section, and the client that it describes."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr
from temporalio.client import Client

from mainspring import MainspringError, settings
from mainspring.context import Settings


class FleetError(MainspringError):
    """Temporal cannot be reached, or no worker saw the run through."""

    retryable = True


@settings("temporal")
class TemporalSettings(Settings):
    address: str = "127.0.0.1:7233"
    namespace: str = "default"
    queue: str = "mainspring"
    api_key: SecretStr | None = None
    tls: bool | None = None  # by default, if there is a key
    max_runs: PositiveInt = 100
    max_attempts: PositiveInt = 10
    heartbeat_timeout: PositiveFloat = 15
    queue_timeout: PositiveFloat = 300
    shutdown_timeout: NonNegativeFloat = 25

    def unreachable(self, error: Exception) -> FleetError:
        return FleetError(f"Temporal at {self.address} (temporal.address) failed: {error}")


async def connect(settings: TemporalSettings) -> Client:
    try:
        return await Client.connect(
            settings.address,
            namespace=settings.namespace,
            api_key=settings.api_key.get_secret_value() if settings.api_key else None,
            tls=settings.tls,
        )
    except (RuntimeError, ValueError) as error:
        raise settings.unreachable(error) from None
