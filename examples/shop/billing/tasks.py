from celery import shared_task

from common import db


@shared_task
def refund(order_id, reason=None):
    with db.transaction() as cur:
        cur.execute("UPDATE orders SET status = 'refunded' WHERE id = %s", (order_id,))
