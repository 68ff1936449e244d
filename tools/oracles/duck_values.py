#!/usr/bin/env python3
"""Struct fields, constants and upserts run on real DuckDB. None that works may be broken, and none that fails may hold."""

import itertools
import sys

import duckdb
from duck import SEALED
from harness import Tally, check, options, verdict_of

SCHEMA = """
CREATE TYPE mood AS ENUM ('glad', 'sad');
CREATE TABLE t (
    id integer PRIMARY KEY, n integer, m mood, k text NOT NULL DEFAULT 'x' CHECK (k IN ('x', 'y')),
    s STRUCT(a STRUCT(b integer), "C" STRUCT(a integer, b integer)), l STRUCT(a STRUCT(c integer))[], UNIQUE (n, id)
);
CREATE VIEW v AS SELECT {'b': s.a, 'c': {'c': n}} AS made, s AS kept, l FROM t;
INSERT INTO t (id) VALUES (0);
"""
PATHS = [
    "SELECT s.{0}.{1} FROM t",
    "SELECT t.s.{0}.{1} FROM t",
    "SELECT l[1].{0}.{1} FROM t",
    "SELECT made.{0}.{1} FROM v",
    "SELECT kept.{0}.{1} FROM (SELECT * FROM v)",
    "SELECT x.{1} FROM (SELECT s.{0} AS x FROM t)",
    "SELECT e.{0}.{1} FROM (SELECT unnest(l) AS e FROM v)",
    "SELECT g[1].{0}.{1} FROM (SELECT list(made) AS g FROM v)",
    "SELECT {0}.{1} FROM (SELECT s.* FROM t)",
    "SELECT {0}.{1} FROM (SELECT kept.* EXCLUDE (a) FROM v)",
    "SELECT s['{0}']['{1}'] FROM t",
    "SELECT l[1]['{0}'].{1} FROM t",
    "SELECT s -> '{0}' ->> '{1}' FROM t",
    "SELECT e.{0}.{1} FROM t, UNNEST(l) u(e)",
    "SELECT p.{0}.{1} FROM (SELECT struct_pack(a := s.a, b := made) AS p FROM t, v)",
    "WITH w AS (SELECT s FROM t UNION ALL SELECT kept FROM v) SELECT s.{0}.{1} FROM w",
]


def statements() -> list[str]:
    found = [form.format(*names) for form in PATHS for names in itertools.product("abcA", "abc")]
    for column, value in itertools.product("mk", ["'glad'", "'x'", "'z'", "NULL"]):
        found += [f"INSERT INTO t (id, {column}) VALUES (1, {value})", f"UPDATE t SET {column} = {value}"]
    found += [f"INSERT INTO t (id) VALUES (1) ON CONFLICT ({key}) DO NOTHING" for key in ("id", "n", "id, n", "k")]
    # It converts a string and a number by itself.
    return [*found, "SELECT id FROM t WHERE id > 0 AND k = n", "SELECT k FROM t UNION SELECT n FROM t"]


def main() -> int:
    arguments = options(__doc__, programs=0).parse_args()
    connection = duckdb.connect(config=SEALED)
    connection.execute(SCHEMA)
    texts = statements()
    files = {"seams.toml": 'dialect = "duckdb"\n', "db/migrations/1_create.sql": SCHEMA}
    reads = check(arguments.bin, files | {"reports/all.sql": "".join(f"{text};\n" for text in texts)})
    tally = Tally()
    for line, text in enumerate(texts, 1):
        connection.begin()
        try:
            connection.execute(text)
            works = True
        except duckdb.Error:
            works = False
        connection.rollback()
        tally.add(verdict_of(reads["reports/all.sql", line]), works, text)
    return tally.finish(least_decided=len(texts) // 6)


if __name__ == "__main__":
    sys.exit(main())
