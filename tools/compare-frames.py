#!/usr/bin/env python3
"""Compares seamcheck's verdicts on data frames with what pandas, Polars or Spark really does.

It writes random chains of operations that the library accepts, and then a read of each of several names. A read that
seamcheck calls broken has to raise, and one that it says holds must not. It needs the library installed.
"""

import argparse
import collections
import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

SCHEMA = "CREATE TABLE t (a integer, b integer, c integer, d integer);\nCREATE TABLE u (a integer, b integer, e integer);\n"
NAMES = ["a", "b", "c", "d", "e", "n", "m", "b_x", "b_y", "b_right", "index", "size", "len", "A", "p_a", "literal"]

# `$x`, `$y` and `$z` are columns that the frame has, and `$n` is any name.
PANDAS = """df[[$x, $y]]
df[df[$x] > 0]
df.loc[:, [$x, $y]]
df.loc[df[$x] > 0, [$y]]
df.loc[:, $x:$y]
df.iloc[:, :2]
df.rename(columns={$x: $n})
df.rename(columns={$x: $y, $y: $x})
df.rename({$n: 'm'}, axis=1)
df.rename({$x: $n})
df.rename(columns=str.upper)
df.drop(columns=[$x])
df.drop($x, axis=1)
df.drop(columns=$n, errors='ignore')
df.assign(n=df[$x] + 1, m=lambda d: d['n'])
df; df[$n] = 1
df; df.loc[df[$x] > 0, $n] = 1
df; del df[$x]
df; df.insert(0, $n, 1)
df; df.rename(columns={$x: $n}, inplace=True)
df; df.rename(columns={$x: $n})
df; other = df; other[$n] = 1
df; other = df.copy(); other[$n] = 1
df; df.index.name = $n
df; df.columns = df.columns.str.upper()
df.set_index($x)
df.set_index([$x, $y], drop=False)
df.set_index($x, append=True)
df.reset_index()
df.reset_index(drop=True)
df.sort_values($x, ignore_index=True)
df.drop_duplicates(subset=[$x], ignore_index=True)
df.sort_index(ignore_index=True)
df.dropna(axis=1)
df.add_prefix('p_')
df.reindex(columns=[$x, $n])
df.merge(u, on='a')
df.merge(u)
df.merge(u, left_on=$x, right_on='a', how='left')
df.merge(u, left_on=$x, right_index=True)
df.merge(u, how='cross', suffixes=('', '_right'))
df.join(u, rsuffix='_y')
df.join(u.set_index('a'), on=$x, lsuffix='_x')
pd.concat([df, u])
pd.concat([df, u], ignore_index=True)
pd.concat([df, u[['e']]], axis=1)
df.groupby($x).sum()
df.groupby([$x, $y], as_index=False).max()
df.groupby($x)[$y].sum().reset_index()
df.groupby($x)[[$y]].mean()
df.groupby($x, as_index=False)[$y].sum()
df.groupby($x).size().reset_index(name=$n)
df.groupby($x, as_index=False).size()
df.groupby($x)[$y].size().reset_index()
df.groupby($x)[$y].count().to_frame($n)
df.groupby($x).agg(n=($y, 'sum'), m=($z, 'max'))
df.groupby($x).agg({$y: 'sum'})
df.groupby($x)[$y].agg(['size', 'max'])
df.groupby($x)[$y].agg(n='sum')
df.groupby(df[$x] + 1).sum()
df.groupby(level=0).sum()
df.groupby($x).head(1)
df.melt(id_vars=[$x])"""

POLARS = """df.select($x, $y)
df.select([pl.col($x), pl.col($y).alias($n)])
df.select(pl.col($x) + pl.col($y))
df.select(1 + pl.col($y))
df.select(pl.all().exclude($x))
df.select(pl.exclude($x))
df.select(pl.col($x, $y).sum())
df.select(pl.len(), pl.first($x))
df.select(n=$x, m=pl.col($y) * 2)
df.select(pl.sum_horizontal($x, $y))
df.select(pl.col($x).name.prefix('p_'))
df.with_columns(pl.lit(1))
df.with_columns(n=pl.when(pl.col($x) > 0).then(pl.col($y)).otherwise(0))
df.with_columns(pl.col($x).sum().over($y).alias($n))
df.with_row_index()
df.filter(pl.col($x) > 0)
df.rename({$x: $n})
df.rename({$n: 'm'}, strict=False)
df.drop($x)
df.drop($n, strict=False)
df.lazy().sort($x).collect()
df.group_by($x).agg(pl.col($y).sum(), n=pl.len())
df.group_by($x).len()
df.group_by(n=pl.col($x)).sum()
df.group_by(pl.col($x).alias('m')).first()
df.join(u, on='a')
df.join(u, on='a', how='full')
df.join(u, on='a', how='right')
df.join(u, on='a', how='anti')
df.join(u, left_on=$x, right_on='e', how='left')
df.join(u, how='cross')
pl.concat([df, u], how='diagonal')"""

SPARK = """df.select($x, $y)
df.select([F.col($x), df[$y].alias($n)])
df.select('*', F.lit(1).alias('n'))
df.select(F.col($x).cast('long'), F.col($y) + 1)
df.select(F.col($x).alias('m'), (F.col('m') + 1).alias('n'))
df.select(F.explode(F.array($x, $y)))
df.selectExpr($x, $y + ' + 1 AS n')
df.selectExpr('cast(' + $x + ' AS long)')
df.select($x).filter(F.col($y) > 0)
df.select($x).orderBy($y)
df.where($x + ' > 0')
df.withColumn($n, F.coalesce($x, F.lit(0)))
df.withColumns({'n': F.col($x), 'm': F.col($y)})
df.withColumnRenamed($x, $n)
df.withColumnRenamed($n, 'm')
df.withColumnsRenamed({$x: $y, $y: 'n'})
df.drop($n)
df.drop(df[$x])
df.toDF('n', 'm')
df.groupBy($x).count()
df.groupBy($x).sum($y)
df.groupBy(F.col($x).alias('m')).agg(F.max($y).alias($n), F.count('*'))
df.groupBy($x).agg({$y: 'max'})
df.agg(F.sum($x).alias($n))
df.join(u, 'a')
df.join(u, ['a', 'b'], 'left')
df.join(u, 'a', 'left_anti')
df.join(u, df[$x] == u.a).drop(u.a)
df.alias('l').join(u.alias('r'), F.col('l.' + $x) == F.col('r.a')).select('l.' + $y, 'r.e')
df.crossJoin(u.select('e'))
df.unionByName(u, allowMissingColumns=True)"""

SESSION = "from pyspark.sql import SparkSession, functions as F; spark = SparkSession.builder.getOrCreate()"
# How each is imported, how it reads a table, and its operations.
LIBRARIES = {
    "pandas": ("import pandas as pd", "pd.read_sql('SELECT * FROM {}', connection)", PANDAS),
    "polars": ("import polars as pl", "pl.read_database('SELECT * FROM {}', connection)", POLARS),
    "spark": (SESSION, "spark.table('{}')", SPARK),
}


def run(lines: list[str]) -> dict[str, Any] | None:
    """The program's variables, or None if it raises."""
    connection = sqlite3.connect(":memory:")
    connection.executescript(SCHEMA + "INSERT INTO t VALUES (1, 1, 1, 1), (0, 2, 1, 3); INSERT INTO u VALUES (1, 1, 1);")
    scope: dict[str, Any] = {"connection": connection}
    try:
        exec("\n".join(lines), scope)  # noqa: S102 - the program is this script's own
    except Exception:  # noqa: BLE001 - each library has errors of its own
        return None
    return scope


def program(library: str, chance: random.Random) -> list[str]:
    imports, read, operations = LIBRARIES[library]
    lines = [imports, "df = " + read.format("t"), "u = " + read.format("u")]
    for _ in range(chance.randint(1, 5)):
        own = [name for name in (run(lines) or {})["df"].columns if isinstance(name, str)] or ["a"]
        line = "df = " + chance.choice(operations.splitlines())
        for hole, names in [("$x", own), ("$y", own), ("$z", own), ("$n", NAMES)]:
            line = line.replace(hole, repr(chance.choice(names)))
        if run([*lines, line]):
            lines.append(line)
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("--bin", default="seamcheck")
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    chance = random.Random(args.seed)
    is_spark = args.library == "spark"
    if is_spark:
        view = "spark.sql('CREATE TEMP VIEW {}({}) AS SELECT {}')"
        run([SESSION, view.format("t", "a, b, c, d", "1, 1, 1, 1"), view.format("u", "a, b, e", "1, 1, 1")])
    programs = {f"program_{index}.py": program(args.library, chance) for index in range(args.programs)}
    with tempfile.TemporaryDirectory() as root:
        Path(root, "schema.sql").write_text(SCHEMA)
        Path(root, "seams.toml").write_text('dialect = "spark"' if is_spark else 'dialect = "postgres"')
        for path, lines in programs.items():
            Path(root, path).write_text("\n".join(lines + [f"df[{name!r}]" for name in NAMES]) + "\n")
        command = [args.bin, "check", "--format", "json", "--reads", "--root", root]
        reads = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["reads"]
    verdicts = {(read["path"], read["line"]): read["verdict"] for read in sorted(reads, key=lambda r: r["verdict"] == "broken")}
    counts: collections.Counter[str] = collections.Counter()
    for path, lines in programs.items():
        columns = (run(lines) or {})["df"].columns
        columns = [name for name in NAMES if name in columns or is_spark and name.lower() in map(str.lower, columns)]
        wrong = [line for number, line in enumerate(lines, 1) if verdicts.get((path, number)) == "broken"]
        for number, name in enumerate(NAMES, len(lines) + 1):
            # A column that the program makes itself is at no seam, and is not listed.
            verdict = verdicts.get((path, number), "unlisted")
            counts[verdict] += 1
            if verdict == ("broken" if name in columns else "holds"):
                wrong.append(f"{name} is said to be {verdict}")
        if wrong:
            counts["wrong programs"] += 1
            print(*lines[3:], *(f"  -> {what}" for what in wrong), "", sep="\n")
    print(dict(sorted(counts.items())))
    return 1 if counts["wrong programs"] else 0


if __name__ == "__main__":
    sys.exit(main())
