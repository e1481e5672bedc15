import logging
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import sample_app
from mainspring import ChatClient, Principal
from mainspring.testing import ScriptedModel, call
from mainspring_starters.audit import AuditFilter, AuditLog
from sample_app.application import Shop
from tests.sample_app.weather_server import KEY, WeatherServer
from tests.support.commands import mainspring
from tests.support.server import Call

FOLDER = Path(sample_app.__file__).parent


class Obedient(ScriptedModel):
    """Makes the call that `wanted` holds, and answers with its result."""

    async def call(self, request, on_delta=None):
        last = request.messages[-1]
        step = last.content if last.role == "tool" else self.wanted
        self.requests.append(request)
        return await ScriptedModel(step).call(request, on_delta)


class Customer:
    def __init__(self, weather):
        self.model = Obedient()
        config = weather.config() | {"sql": {"url": f"sqlite:///{Path.cwd()}/mainspring.db"}}
        self.app = Shop(config_dir=FOLDER, config=config, beans={ChatClient: self.model})

    def __enter__(self):
        self.app.__enter__()
        return self

    def __exit__(self, *error):
        self.app.__exit__(*error)

    def asks(self, wanted, **options):
        self.model.wanted = wanted
        return self.app.ask("Please.", **options)

    def hears(self, name, /, **arguments):
        return self.asks(call(name, **arguments)).text


@pytest.fixture
def weather():
    with WeatherServer() as running:
        yield running


@pytest.fixture
def customer(isolated, weather):
    with Customer(weather) as present:
        yield present


def sql(statement):
    with closing(sqlite3.connect("shop.db")) as db, db:
        return db.execute(statement).fetchall()


def refunds():
    return sql("SELECT order_id, amount FROM refunds")


def test_the_demo_customer_stands_in_for_no_principal(customer):
    assert customer.hears("find_order", order_id="a-17") == (
        "Order A-17 is shipped, now in Rotterdam, arriving on Friday. "
        "Items: 1 x Espresso machine. Total: $649.00."
    )


def test_an_order_is_hidden_from_other_customers(customer):
    for wanted in (call("find_order", order_id="A-18"), call("refund", order_id="A-18", amount=1)):
        told = customer.asks(wanted, principal=Principal("other")).text
        assert told == "Error: The customer has no order A-18."


def test_products_are_found_by_plural_and_in_chinese(customer):
    assert customer.hears("search_products", name="desk lamps") == "Desk lamp: $24.00, 60 in stock."
    assert customer.hears("search_products", name="耳机").endswith("$129.00, out of stock.")
    assert customer.hears("search_products", name="%' --").startswith("No product matches.")


def test_a_refund_is_exact_and_within_the_order(customer):
    told = [customer.hears("refund", order_id="A-18", amount=n) for n in (19.99, 30, 28.01, 1)]
    assert told == [
        "Refunded $19.99 on order A-18.",
        "Error: At most $28.01 can be refunded on order A-18.",
        "Refunded $28.01 on order A-18.",
        "Error: Order A-18 was already refunded.",
    ]
    assert refunds() == [("A-18", 1999), ("A-18", 2801)]


def test_a_negative_or_fractional_refund_is_invalid(customer):
    for amount in (-5, 0, 0.001, 1e30):
        assert "Invalid arguments" in customer.hears("refund", order_id="A-18", amount=amount)
    assert refunds() == []


def test_small_refunds_cannot_add_up_past_the_approval_limit(customer):
    customer.hears("refund", order_id="A-17", amount=400)
    assert "without approval" in customer.hears("refund", order_id="A-17", amount=249)
    assert refunds() == [("A-17", 40000)]


def test_racing_refunds_pay_once(customer):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: customer.hears("refund", order_id="A-18", amount=48), range(4)))
    assert refunds() == [("A-18", 4800)]


def test_a_refund_that_fails_half_way_is_rolled_back(customer):
    sql("CREATE TRIGGER jam BEFORE UPDATE ON orders BEGIN SELECT RAISE(ABORT, 'jam'); END")
    assert customer.hears("refund", order_id="A-18", amount=5).startswith("Error")
    assert refunds() == []


def test_a_large_refund_waits_across_a_restart_and_is_audited(weather):
    with Customer(weather) as before:
        paused = before.asks(call("refund", order_id="A-17", amount=649), conversation_id="c")
    assert (paused.status, refunds()) == ("paused", [])

    with Customer(weather) as after:
        app, decisions = after.app, {paused.pending[0].id: True}
        app.wait_for(app.agent.resume(paused.run_id, decisions, by=Principal("boss")))
        after.asks("You are welcome.", conversation_id="c")
        [record] = app.wait_for(app.get(AuditLog).query(AuditFilter(tool="refund"), limit=9))
    assert refunds() == [("A-17", 64900)]
    assert (record.outcome, record.decided_by) == ("success", "boss")
    assert "Refunded $649.00 on order A-17." in [
        m.content for m in after.model.requests[-1].messages
    ]


def test_without_a_key_the_weather_comes_from_open_meteo(customer, weather):
    told = customer.hears("get_weather", city="Paris", units="imperial")
    assert told == "Paris, France now: partly cloudy, 69.8°F, humidity 40%."
    assert weather.asked == ["geocoding", "forecast"]
    assert "No place is named Atlantis" in customer.hears("get_weather", city="Atlantis")


def test_a_past_day_comes_from_the_archive_and_tomorrow_from_the_forecast(customer, weather):
    told = customer.hears("weather_query", location="北京", date="2023-11-20")
    assert told == "北京, 中国 on 2023-11-20: rain, 3°C to 11.5°C."
    assert "on 2030-05-02" in customer.hears("weather_query", location="Tokyo", date="tomorrow")
    assert weather.asked[1::2] == ["archive", "forecast"]


def test_the_openweather_key_reaches_neither_the_model_nor_a_log(weather, monkeypatch, caplog):
    monkeypatch.setenv("OPENWEATHER_API_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    with Customer(weather) as customer:
        told = [customer.hears("get_weather", city=city) for city in ("London", "Atlantis")]
        weather.hangs_up = True
        told.append(customer.hears("get_weather", city="London"))
    assert told == [
        "London now: light rain, 18.5°C, humidity 60%.",
        "Error: The weather service does not know that place.",
        "Error: The weather service cannot be reached.",
    ]
    assert KEY not in caplog.text + repr(customer.model.requests)


def test_the_tool_and_the_listener_from_yaml_are_at_work(customer, monkeypatch, caplog):
    monkeypatch.setattr("sample_app.listeners.SLOW_SECONDS", 0)
    assert customer.hears("calculate", expression="2 + 2") == "2 + 2 = 4"
    assert "calculate kept the customer waiting" in caplog.text


@pytest.fixture
def settings(isolated):
    """Copies, since a command keeps its databases beside its settings."""
    for file in FOLDER.glob("*.yml"):
        shutil.copy(file, ".")


@pytest.mark.parametrize("profile", ["deepseek", "ollama"])
def test_a_profile_switches_the_provider(server, settings, monkeypatch, profile):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-0123456789")
    server.script(Call("find_order", order_id="A-17"), "In Rotterdam.")
    address = f"providers.{profile}.base_url={server.url}"
    result = mainspring("ask", "-p", profile, "--set", address, "Where is A-17?")
    assert result.stdout == "In Rotterdam.\n"
    assert "Rotterdam" in server.requests[1]["messages"][-1]["content"]


def test_the_sample_questions_can_all_be_passed(server, settings):
    server.script(
        *(Call("find_order", order_id="A-17"), "In Rotterdam."),
        *(Call("search_products", name="kettle"), "It is $39.50."),
        *(Call("calculate", expression="129 * 17"), "2,193"),
        *(Call("get_weather", city="Paris"), "Light rain and 18°C."),
        *(Call("weather_query", location="北京", date="2023-11-20"), "晴，最高14度。"),
        *(Call("refund", order_id="A-18", amount=10.0), "Refunded."),
        "Goodbye.",
    )
    address = f"providers.ollama.base_url={server.url}"
    result = mainspring("eval", "questions.yml", "--provider", "ollama", "--set", address)
    assert "7/7" in result.stdout
    assert refunds() == []
