"""What the two weather services share.

OpenWeatherMap's key is part of the URL, which HTTP errors quote. So no such error leaves here.
"""

from dataclasses import dataclass
from typing import Any, Literal

import aiohttp
from pydantic import BaseModel, PositiveFloat, SecretStr

from mainspring import ToolError, settings

Units = Literal["metric", "imperial"]

_PROBLEMS = {
    400: "The weather service has no data for that place or date.",
    401: "The weather service refused the shop's key.",
    404: "The weather service does not know that place.",
    429: "The weather service is busy. Try again later.",
}


@settings("weather")
class WeatherSettings(BaseModel):
    openweather_api_key: SecretStr = SecretStr("")
    openweather_url: str = "https://api.openweathermap.org/data/2.5/weather"
    geocoding_url: str = "https://geocoding-api.open-meteo.com/v1/search"
    forecast_url: str = "https://api.open-meteo.com/v1/forecast"
    archive_url: str = "https://archive-api.open-meteo.com/v1/archive"
    timeout: PositiveFloat = 10


@dataclass(frozen=True)
class Conditions:
    place: str
    sky: str
    temperature: float
    humidity: float


class WeatherService:
    def __init__(self, config: WeatherSettings, http: aiohttp.ClientSession) -> None:
        self.config = config
        self._http = http

    async def fetch(self, url: str, **query: str | float) -> Any:
        try:
            async with self._http.get(url, params=query) as response:
                if (status := response.status) != 200:
                    raise ToolError(_PROBLEMS.get(status, f"The weather service failed: {status}."))
                return await response.json()
        except (aiohttp.ClientError, TimeoutError, ValueError):
            raise ToolError("The weather service cannot be reached.") from None
