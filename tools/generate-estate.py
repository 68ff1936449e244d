#!/usr/bin/env python3
"""Writes an estate of about LINES lines into FOLDER, and the breaks that it has into FOLDER/breaks.json.

Each domain has migrations, Python that queries its tables and unpacks the rows, a Kafka topic that the next domain
reads, reports in SQL, and three layers of dbt models. Every seventh domain has one break of each kind.
"""

import argparse
import json
import random
from pathlib import Path

TABLES = 6
WORDS = ["amount", "status", "region", "owner", "price", "total", "label", "score", "weight", "code", "tier", "note"]


class Estate:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lines = 0
        self.breaks: list[dict[str, str]] = []

    def write(self, path: str, text: str) -> None:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)
        self.lines += text.count("\n")

    def broken(self, path: str, field: str) -> str:
        self.breaks.append({"path": path, "field": field})
        return field


def listed(columns: list[str], prefix: str = "", indent: int = 4) -> str:
    return f",\n{' ' * indent}".join(prefix + column for column in columns)


def access_module(table: str, columns: list[str], read: str) -> str:
    filters = "".join(
        f'    if "{column}" in wanted:\n        query += " AND {column} = %({column})s"\n' for column in columns[1:4]
    )
    return f'''import logging

from common.db import connect, fetch

log = logging.getLogger(__name__)


def find(key):
    rows = fetch("""
        SELECT {listed(columns, indent=15)}
          FROM {table}
         WHERE id = %s
    """, key)
    for row in rows:
        log.debug("found %s", row["id"])
        yield row["{read}"], row["{columns[2]}"]


def search(wanted, limit=100):
    query = "SELECT id, {columns[1]} FROM {table} WHERE true"
{filters}    with connect() as connection, connection.cursor() as cursor:
        cursor.execute(query + " LIMIT %(limit)s", {{**wanted, "limit": limit}})
        return {{key: value for key, value in cursor.fetchall()}}


def save(values):
    with connect() as connection, connection.cursor() as cursor:
        cursor.execute("""
            INSERT INTO {table} ({", ".join(columns[:4])})
            VALUES (%s, %s, %s, %s)
        """, values)


def summarise(pairs):
    totals, skipped = {{}}, 0
    for name, value in pairs:
        if value is None:
            skipped += 1
            continue
        totals[name] = totals.get(name, 0) + len(str(value))
    if skipped:
        log.warning("%d rows had no value", skipped)
    return sorted(totals.items(), key=lambda pair: pair[1], reverse=True)
'''


def domain(estate: Estate, index: int, rng: random.Random) -> None:
    name, is_broken = f"d{index:04}", index % 7 == 3
    tables = {f"{name}_t{n}": ["id", *(f"{word}_{n}" for word in rng.sample(WORDS, 11))] for n in range(TABLES)}
    for n, (table, columns) in enumerate(tables.items()):
        home, spoils = f"services/{name}", is_broken and n == 0
        definitions = listed([f"{column} text" for column in [*columns[:-1], "legacy"]])
        estate.write(f"{home}/migrations/{2 * n + 1:03}_create.sql", f"CREATE TABLE {table} (\n    {definitions}\n);\n")
        estate.write(
            f"{home}/migrations/{2 * n + 2:03}_rename.sql", f"ALTER TABLE {table} RENAME legacy TO {columns[-1]};\n"
        )
        path = f"{home}/{table}.py"
        estate.write(path, access_module(table, columns, estate.broken(path, "legacy") if spoils else columns[1]))

        path, other = f"{home}/reports/{table}.sql", f"{name}_t{(n + 1) % TABLES}"
        shown = [*columns[:-1], estate.broken(path, "legacy") if spoils else columns[-1]]
        estate.write(
            path,
            f"WITH recent AS (\n    SELECT id, count(*) AS seen\n    FROM {other}\n    GROUP BY id\n)\n"
            f"SELECT\n    {listed(shown, 't.')},\n    recent.seen\nFROM {table} t\nJOIN recent USING (id)\n"
            f"WHERE t.{columns[1]} IS NOT NULL\nORDER BY recent.seen DESC;\n",
        )

        models = f"warehouse/models/{name}"
        estate.write(
            f"{models}/stg_{table}.sql", f"select\n    {listed(columns)}\nfrom {{{{ source('{name}', '{table}') }}}}\n"
        )
        cleaned = listed([f"{{{{ tidy('a.{column}') }}}} as {column}" for column in columns[1:]])
        estate.write(
            f"{models}/int_{table}.sql",
            f"select\n    a.id,\n    {cleaned}\nfrom {{{{ ref('stg_{table}') }}}} a\n"
            f"left join {{{{ ref('stg_{other}') }}}} b on b.id = a.id\n",
        )
        path = f"{models}/fct_{table}.sql"
        shown = [*columns[1:6], estate.broken(path, "legacy") if spoils else columns[-1]]
        estate.write(
            path,
            f"{{{{ config(materialized='table') }}}}\nselect\n    {listed(shown)},\n    count(*) as seen\n"
            f"from {{{{ ref('int_{table}') }}}}\ngroup by 1, 2, 3, 4, 5, 6\n",
        )
    sources = "".join(f"      - name: {table}\n" for table in tables)
    estate.write(
        f"warehouse/models/{name}/sources.yml",
        f"sources:\n  - name: {name}\n    schema: public\n    tables:\n{sources}",
    )
    keys = "".join(f'        "{word}": order.{word},\n' for word in WORDS[:8])
    estate.write(
        f"services/{name}/events.py",
        f'from common.bus import publish\n\n\ndef announce(order):\n    publish("{name}.events", {{\n{keys}    }})\n',
    )
    path = f"services/{name}/consumer.py"
    reads = "".join(
        f'        print(event["{key}"])\n'
        for key in [*WORDS[:4], estate.broken(path, "legacy") if is_broken else "total"]
    )
    estate.write(
        path,
        "from common.bus import events\n\n\ndef main():\n"
        f'    for event in events("d{max(index - 1, 0):04}.events"):\n{reads}',
    )


COMMON = {
    "seams.toml": 'dialect = "postgres"\n',
    "common/__init__.py": "",
    "common/db.py": """import psycopg2
import psycopg2.extras


def connect():
    return psycopg2.connect("dbname=shop")


def fetch(sql, *values):
    with connect() as connection, connection.cursor(cursor_factory=psycopg2.extras.RealDictCursor) as cursor:
        cursor.execute(sql, values)
        return cursor.fetchall()
""",
    "common/bus.py": """import json

from kafka import KafkaConsumer, KafkaProducer


def publish(topic, event):
    KafkaProducer().send(topic, json.dumps(event).encode())


def events(topic):
    for message in KafkaConsumer(topic):
        yield json.loads(message.value)
""",
    "warehouse/dbt_project.yml": "name: warehouse\nprofile: warehouse\n",
    "warehouse/macros/tidy.sql": "{% macro tidy(column) %}nullif(trim({{ column }}), ''){% endmacro %}\n",
}


def generate(folder: Path, lines: int) -> None:
    estate, rng, index = Estate(folder), random.Random(1), 0
    for path, text in COMMON.items():
        estate.write(path, text)
    while estate.lines < lines:
        domain(estate, index, rng)
        index += 1
    (folder / "breaks.json").write_text(json.dumps(estate.breaks, indent=1) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("lines", type=int)
    arguments = parser.parse_args()
    generate(arguments.folder, arguments.lines)
