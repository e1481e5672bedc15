import pytest

from mainspring import Inject, ModelError, tool
from mainspring.testing import call
from mainspring_starters import DeepSeekStarter


class Stock:
    def count(self):
        raise AssertionError


class FakeStock:
    def count(self):
        return 3


class Shop(DeepSeekStarter):
    @tool
    def in_stock(self, stock: Inject[Stock]) -> int:
        return stock.count()


def test_an_application_runs_offline_with_a_bean_replaced(start_app, scripted_model):
    scripted_model.then(call("in_stock"), lambda request: request.messages[-1].content)
    assert start_app(Shop, beans={Stock: FakeStock()}).ask("How many?").text == "3"


def test_a_script_that_runs_out_says_so(start_app):
    with pytest.raises(ModelError, match="no reply for turn 1"):
        start_app(Shop, beans={Stock: FakeStock()}).ask("How many?")
