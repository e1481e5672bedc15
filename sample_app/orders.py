"""Orders and refunds. The customer comes from the run's principal, never from the model."""

from decimal import Decimal
from sqlite3 import Connection, Row
from typing import Annotated

from pydantic import Field, WithJsonSchema

from mainspring import Inject, ToolContext, ToolError, tool
from sample_app.database import ShopSettings, dollars

APPROVAL_ABOVE = 500

Dollars = Annotated[
    Decimal, Field(gt=0, max_digits=12, decimal_places=2), WithJsonSchema({"type": "number"})
]


class OrderTools:
    def __init__(self, config: ShopSettings) -> None:
        self._demo_customer = config.demo_customer

    @tool(read_only=True)
    def find_order(self, order_id: str, db: Inject[Connection], context: ToolContext) -> str:
        """Get an order's status, its items and how much was paid for it."""
        order = self._own_order(order_id, db, context)
        refunded = f" Refunded so far: {dollars(order['refunded'])}." if order["refunded"] else ""
        return (
            f"Order {order['id']} is {order['status']}. Items: {order['quantity']} x "
            f"{order['name']}. Total: {dollars(order['total'])}.{refunded}"
        )

    @tool(approval=lambda args: args["amount"] > APPROVAL_ABOVE)
    def refund(
        self, order_id: str, amount: Dollars, db: Inject[Connection], context: ToolContext
    ) -> str:
        """Send money back. Only for a customer who asks for a refund."""
        db.execute("BEGIN IMMEDIATE")  # no other refund can come between the check and the update
        order, cents = self._own_order(order_id, db, context), int(amount * 100)
        _check_refund(order, cents)
        db.execute("INSERT INTO refunds VALUES (?, ?, ?)", (context.call_id, order["id"], cents))
        db.execute("UPDATE orders SET refunded = refunded + ? WHERE id = ?", (cents, order["id"]))
        return f"Refunded {dollars(cents)} on order {order['id']}."

    def _own_order(self, order_id: str, db: Connection, context: ToolContext) -> Row:
        """Someone else's order looks the same as one that does not exist."""
        customer = context.principal.id if context.principal else self._demo_customer
        order: Row | None = db.execute(
            "SELECT orders.*, name FROM orders JOIN products ON products.id = product "
            "WHERE orders.id = ? AND customer = ?",
            (order_id.strip(), customer),
        ).fetchone()
        if order is None:
            raise ToolError(f"The customer has no order {order_id}.")
        return order


def _check_refund(order: Row, cents: int) -> None:
    left = order["total"] - order["refunded"]
    if not left:
        raise ToolError(f"Order {order['id']} was already refunded.")
    if cents > left:
        raise ToolError(f"At most {dollars(left)} can be refunded on order {order['id']}.")
    # The approval rule sees one call, so small refunds must not add up to a large one.
    if cents <= APPROVAL_ABOVE * 100 < order["refunded"] + cents:
        raise ToolError(
            f"Refunds on one order cannot add up to more than ${APPROVAL_ABOVE} without approval. "
            "The customer should contact the shop's staff."
        )
