"""OpenWeatherMap and Open-Meteo on loopback, answering in their documented shapes."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY = "0123456789abcdef0123456789abcdef"
PLACES = {"Paris": "France", "London": "United Kingdom", "Tokyo": "Japan", "北京": "中国"}


def openweather(query):
    if query["appid"] != KEY:
        return 401, {"cod": 401, "message": "Invalid API key."}
    if query["q"] not in PLACES:
        return 404, {"cod": "404", "message": "city not found"}
    air = {"temp": {"metric": 18.5, "imperial": 65.3}[query["units"]], "humidity": 60}
    return 200, {"name": query["q"], "weather": [{"description": "light rain"}], "main": air}


def geocoding(query):
    name = query["name"]
    if name not in PLACES:
        return 200, {"generationtime_ms": 0.1}
    place = {"name": name, "country": PLACES[name], "latitude": 39.9, "longitude": 116.4}
    return 200, {"results": [place]}


def forecast(query):
    if "current" in query:
        degrees = {"celsius": 21.0, "fahrenheit": 69.8}[query["temperature_unit"]]
        now = {"weather_code": 2, "temperature_2m": degrees, "relative_humidity_2m": 40}
        return 200, {"current": now}
    if "start_date" in query:
        days = [query["start_date"]]
    else:
        days = ["2030-05-01", "2030-05-02"][: int(query["forecast_days"])]
    values = {"weather_code": 63, "temperature_2m_min": 3.0, "temperature_2m_max": 11.5}
    return 200, {"daily": {"time": days, **{k: [v] * len(days) for k, v in values.items()}}}


ROUTES = {
    "openweather": openweather,
    "geocoding": geocoding,
    "forecast": forecast,
    "archive": forecast,
}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        route, query = url.path.strip("/"), dict(parse_qsl(url.query))
        self.server.asked.append(route)
        if self.server.hangs_up:
            return
        status, body = ROUTES[route](query)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


class WeatherServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.asked, self.hangs_up = [], False

    def config(self):
        base = f"http://127.0.0.1:{self.server_port}"
        return {"weather": {f"{route}_url": f"{base}/{route}" for route in ROUTES}}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
