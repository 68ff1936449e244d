"""Keeps each order event as it came, for the warehouse's models."""

from psycopg.types.json import Jsonb

from common import bus, db


def run():
    for event in bus.events(bus.ORDERS, group="warehouse"):
        with db.transaction() as cur:
            cur.execute("INSERT INTO order_events (body) VALUES (%s)", (Jsonb(event),))
