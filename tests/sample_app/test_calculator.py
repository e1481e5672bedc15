import pytest

from mainspring import ToolError
from sample_app.calculator import calculate


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0.1 + 0.2", "0.3"),
        ("(2 + 3) × 4 ÷ 8", "2.5"),
        ("2 + 3 ^ 2", "11"),
        ("-2 ** 2", "-4"),
        ("3 * $39.50", "118.5"),
        ("1 / 3 * 3", "1"),
        ("2 / 3", "0.6666666667"),
        ("10 * 100", "1000"),
        ("2 ** 100", "1267650600228229401496703205376"),
    ],
)
def test_arithmetic_is_decimal(expression, value):
    assert calculate(expression).endswith(f" = {value}")


@pytest.mark.parametrize(
    ("expression", "problem"),
    [
        ("__import__('os').getcwd()", "only numbers"),
        ("'a' * 3", "only numbers"),
        ("True + 1", "only numbers"),
        ("1,000 + 1", "only numbers"),
        ("", "only numbers"),
        ("9 ** 9 ** 9", "too large"),
        ("1e999", "too large"),
        ("1 / 0", "undefined"),
        ("0 ** -1", "undefined"),
        ("(-8) ** 0.5", "undefined"),
        ("1+" * 200 + "1", "longer than"),
    ],
)
def test_anything_else_is_refused(expression, problem):
    with pytest.raises(ToolError, match=problem):
        calculate(expression)
