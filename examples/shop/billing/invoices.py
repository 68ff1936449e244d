from common import bus, db


def run():
    for event in bus.events(bus.ORDERS, group="billing"):
        with db.transaction() as cur:
            if event["type"] == "placed":
                cur.execute(
                    "INSERT INTO invoices (order_id, total_cents, due_on) VALUES (%s, %s, current_date + 14)",
                    (event["order_id"], event["total"]["cents"]),
                )
            elif event["type"] == "cancelled":
                print("voiding an invoice:", event["reason"])
                cur.execute("DELETE FROM invoices WHERE order_id = %s AND paid_on IS NULL", (event["order_id"],))
