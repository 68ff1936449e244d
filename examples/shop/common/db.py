"""The shop's one way to reach its database."""

import os
from contextlib import contextmanager

import psycopg
from psycopg.rows import dict_row


@contextmanager
def transaction():
    with psycopg.connect(os.environ["DATABASE_URL"], row_factory=dict_row) as conn:
        yield conn.cursor()


def fetch_all(statement, **params):
    with transaction() as cur:
        return cur.execute(statement, params).fetchall()
