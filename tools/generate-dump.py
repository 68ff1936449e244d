#!/usr/bin/env python3
"""Writes an estate whose schema is one large dump with its rows, and one reader of each table.

    tools/generate-dump.py FOLDER MEGABYTES

Half of the tables are dumped as mysqldump does it, with a thousand rows to an INSERT, and half as
`pg_dump --column-inserts` does, with one.
"""

import sys
from pathlib import Path

TABLES = 10


def row(number: int) -> str:
    note = "NULL" if number % 3 else f"'note {number}'"
    return f"({number}, 'name {number}', {number % 97 - 40}.5, '2024-01-01'::date, {note})"


def table(index: int, size: int) -> str:
    parts = [f"CREATE TABLE t{index} (id integer NOT NULL, name text, amount numeric, day date, note text);\n"]
    head, at_once = f"INSERT INTO t{index} (id, name, amount, day, note) VALUES ", 1000 if index % 2 else 1
    number = 0
    while size > 0:
        parts.append(head + ",".join(row(number + more) for more in range(at_once)) + ";\n")
        number += at_once
        size -= len(parts[-1])
    return "".join(parts)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    folder, size = Path(sys.argv[1]), int(sys.argv[2]) << 20
    for name in ("db", "reports"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "db/dump.sql").write_text("".join(table(index, size // TABLES) for index in range(TABLES)))
    for index in range(TABLES):
        (folder / f"reports/t{index}.sql").write_text(f"SELECT name, amount FROM t{index};\n")


if __name__ == "__main__":
    main()
