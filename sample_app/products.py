"""The catalogue. A tool can be a plain function."""

from sqlite3 import Connection, Row
from typing import Annotated

from pydantic import Field

from mainspring import Inject, tool
from sample_app.database import dollars


@tool(read_only=True)
def search_products(name: Annotated[str, Field(max_length=200)], db: Inject[Connection]) -> str:
    """Get a product's price and how many are left in stock."""
    products = db.execute("SELECT * FROM products").fetchall()
    words = [word.removesuffix("s") for word in name.casefold().split() if len(word) > 1]
    scores = [sum(word in _names(product) for word in words) for product in products]
    if best := max(scores, default=0):
        return "\n".join(_describe(p) for p, n in zip(products, scores, strict=True) if n == best)
    return f"No product matches. The shop sells: {', '.join(p['name'] for p in products)}."


def _names(product: Row) -> str:
    return f"{product['name']} {product['name_zh']}".casefold()


def _describe(product: Row) -> str:
    stock = f"{product['stock']} in stock" if product["stock"] else "out of stock"
    return f"{product['name']}: {dollars(product['price'])}, {stock}."
