"""The weather as the model sees it."""

from mainspring import tool
from sample_app.weather.open_meteo import Day, OpenMeteo
from sample_app.weather.open_weather_map import OpenWeatherMap
from sample_app.weather.service import Units, WeatherSettings


class WeatherTools:
    def __init__(self, config: WeatherSettings, free: OpenMeteo, keyed: OpenWeatherMap) -> None:
        self._forecasts = free
        self._current = keyed if config.openweather_api_key else free

    @tool(read_only=True)
    async def get_weather(self, city: str, units: Units = "metric") -> str:
        """Get the weather in a city right now."""
        now = await self._current.now(city, units)
        degrees = f"{now.temperature:g}°{'C' if units == 'metric' else 'F'}"
        return f"{now.place} now: {now.sky}, {degrees}, humidity {now.humidity:g}%."

    @tool(read_only=True)
    async def weather_query(self, location: str, date: Day) -> str:
        """Get the weather forecast for a place on a date."""
        day = await self._forecasts.on(date, location)
        return f"{day.place} on {day.day}: {day.sky}, {day.low:g}°C to {day.high:g}°C."
