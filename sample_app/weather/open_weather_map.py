"""OpenWeatherMap, which needs a key."""

from sample_app.weather.service import Conditions, Units, WeatherService


class OpenWeatherMap(WeatherService):
    async def now(self, city: str, units: Units) -> Conditions:
        key = self.config.openweather_api_key.get_secret_value().strip()
        reply = await self.fetch(self.config.openweather_url, q=city, units=units, appid=key)
        sky, air = reply["weather"][0]["description"], reply["main"]
        return Conditions(reply["name"], sky, air["temp"], air["humidity"])
