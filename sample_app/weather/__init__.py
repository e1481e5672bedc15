"""The weather, from OpenWeatherMap or from Open-Meteo (whose data is under CC BY 4.0)."""

from sample_app.weather.service import WeatherSettings
from sample_app.weather.tools import WeatherTools

__all__ = ["WeatherSettings", "WeatherTools"]
