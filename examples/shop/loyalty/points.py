from common import bus, db

AWARD = """
    INSERT INTO loyalty_points (customer_id, points) VALUES (%s, %s)
    ON CONFLICT (customer_id) DO UPDATE SET points = loyalty_points.points + excluded.points
"""


def run():
    for event in bus.events(bus.ORDERS, group="loyalty"):
        if event["type"] != "placed" or event.get("coupon"):
            continue
        with db.transaction() as cur:
            cur.execute(AWARD, (event["customer_id"], event["total"]["cents"] // 100))
