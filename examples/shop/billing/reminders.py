from pathlib import Path

from common.db import fetch_all

OVERDUE = (Path(__file__).parent / "sql" / "overdue.sql").read_text()


def letter(row):
    return f"Dear {row['name']}, {row['total_cents'] / 100:.2f} was due on {row['due_on']}."


def remind(mailer):
    for row in fetch_all(OVERDUE, grace_days=3):
        mailer.deliver(row["email"], letter(row))
