"""Open-Meteo, which needs no key."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal

from mainspring import ToolError
from sample_app.weather.service import Conditions, Units, WeatherService

Day = Literal["today", "tomorrow"] | date

_RECENT = timedelta(days=30)  # older days are asked of the archive
_DAILY = "time", "weather_code", "temperature_2m_min", "temperature_2m_max"
_CURRENT = "weather_code", "temperature_2m", "relative_humidity_2m"

# The lowest WMO code of each kind of weather.
_SKIES = {
    0: "clear",
    1: "partly cloudy",
    3: "overcast",
    45: "fog",
    51: "drizzle",
    61: "rain",
    71: "snow",
    80: "rain showers",
    85: "snow showers",
    95: "thunderstorms",
}


@dataclass(frozen=True)
class Forecast:
    place: str
    day: str
    sky: str
    low: float
    high: float


class OpenMeteo(WeatherService):
    async def now(self, city: str, units: Units) -> Conditions:
        scale = "celsius" if units == "metric" else "fahrenheit"
        place, reply = await self._about(
            city, self.config.forecast_url, current=",".join(_CURRENT), temperature_unit=scale
        )
        code, temperature, humidity = (reply["current"][name] for name in _CURRENT)
        return Conditions(place, _sky(code), temperature, humidity)

    async def on(self, day: Day, location: str) -> Forecast:
        url, span = self.config.forecast_url, {"forecast_days": "1" if day == "today" else "2"}
        if isinstance(day, date):  # "today" is left to the service, which knows the time zone
            span = {"start_date": str(day), "end_date": str(day)}
            url = self.config.archive_url if date.today() - day > _RECENT else url
        place, reply = await self._about(location, url, daily=",".join(_DAILY[1:]), **span)
        when, code, low, high = (reply["daily"][name][-1] for name in _DAILY)
        if None in (code, low, high):
            raise ToolError(f"The weather service has no data for {when}.")
        return Forecast(place, when, _sky(code), low, high)

    async def _about(self, name: str, url: str, **query: str) -> tuple[str, Any]:
        language = "zh" if re.search("[\u4e00-\u9fff]", name) else "en"
        found = await self.fetch(self.config.geocoding_url, name=name, count=1, language=language)
        if not found.get("results"):
            raise ToolError(f"No place is named {name}. Give the city's name alone.")
        place = found["results"][0]
        position = {axis: place[axis] for axis in ("latitude", "longitude")}
        label = ", ".join(filter(None, (place["name"], place.get("country"))))
        return label, await self.fetch(url, **position, timezone="auto", **query)


def _sky(code: int) -> str:
    return _SKIES[max(lowest for lowest in _SKIES if lowest <= code)]
