"""Decimal arithmetic. The expression is parsed and never run, and every number is bounded."""

import ast
import decimal
import operator
from collections.abc import Callable
from decimal import Decimal

from mainspring import ToolError, tool

MAX_CHARS = 200

_LIMITS = decimal.Context(prec=40, Emax=100, Emin=-100)
_LIMITS.traps[decimal.Underflow] = True
_SYMBOLS = str.maketrans({"×": "*", "÷": "/", "^": "**", "（": "(", "）": ")", "$": ""})
_OPERATORS: dict[type[ast.AST], Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


@tool(read_only=True)
def calculate(expression: str) -> str:
    """Work out an arithmetic expression."""
    if len(expression) > MAX_CHARS:
        raise ToolError(f"The expression is longer than {MAX_CHARS} characters.")
    source = expression.translate(_SYMBOLS).strip()
    try:
        with decimal.localcontext(_LIMITS):
            value = _evaluate(ast.parse(source, mode="eval").body, source)
    except (SyntaxError, ValueError):
        raise ToolError("Use only numbers, + - * / ^ and brackets.") from None
    except (decimal.Overflow, decimal.Underflow):
        raise ToolError("A number is too large or too small to work with.") from None
    except ArithmeticError:
        raise ToolError("The result is undefined, as when dividing by zero.") from None
    return f"{source} = {_written(value)}"


def _evaluate(node: ast.AST, source: str) -> Decimal:
    match node:
        case ast.Constant(value) if type(value) in (int, float):
            # From the text, since a float has already lost digits.
            return +Decimal(ast.get_source_segment(source, node) or "")
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_evaluate(left, source), _evaluate(right, source))
            if result.is_infinite():  # zero to a negative power, which decimal does not trap
                raise ZeroDivisionError
            return result
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(operand, source))
    raise ValueError("not arithmetic")


def _written(value: Decimal) -> str:
    """Every digit before the point, and ten significant ones after it."""
    digits = min(max(value.adjusted() + 1, 0) + 10, _LIMITS.prec)
    rounded = value.normalize(decimal.Context(prec=digits))
    return f"{rounded:f}" if value.adjusted() < _LIMITS.prec else f"{rounded:e}"
