from billing.tasks import refund
from common import bus, db

publisher = bus.Publisher(bus.ORDERS)


def place(customer_id, basket, coupon=None):
    total = sum(line.quantity * line.unit_cents for line in basket)
    with db.transaction() as cur:
        cur.execute(
            "INSERT INTO orders (customer_id, amount_cents) VALUES (%s, %s) RETURNING id, currency",
            (customer_id, total),
        )
        order = cur.fetchone()
        cur.executemany(
            "INSERT INTO order_lines (order_id, sku, quantity, unit_cents) VALUES (%s, %s, %s, %s)",
            [(order["id"], line.sku, line.quantity, line.unit_cents) for line in basket],
        )
    event = {
        "type": "placed",
        "order_id": order["id"],
        "customer_id": customer_id,
        "total": {"cents": total, "currency": order["currency"]},
    }
    if coupon:
        event["coupon"] = coupon
    publisher.publish(event)


def cancel(order_id, reason):
    with db.transaction() as cur:
        cur.execute("UPDATE orders SET status = 'cancelled' WHERE id = %s", (order_id,))
    publisher.publish({"type": "cancelled", "order_id": order_id, "reason": reason})
    refund.delay(order_id, reason=reason)


def history(customer_id, status=None):
    query = "SELECT id, status, amount_cents FROM orders WHERE customer_id = %(customer)s"
    if status:
        query += " AND status = %(status)s"
    return db.fetch_all(query + " ORDER BY placed_at DESC", customer=customer_id, status=status)
