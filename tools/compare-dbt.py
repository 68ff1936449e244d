#!/usr/bin/env python3
"""Builds a dbt project with real dbt on DuckDB, and compares each model's columns with those that seamcheck finds.

The project is copied first, and is not changed. Needs `dbt-core` and `dbt-duckdb`, and the project's packages in its
`dbt_packages`.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb


def columns_found(binary: str, root: Path, table: str, model: str) -> tuple[list[str], bool]:
    """The columns that seamcheck gives the table which `model` writes, and whether it takes those for all."""
    said = subprocess.run([binary, "explain", "--root", root, table], capture_output=True, text=True, check=False).stdout
    writer = re.search(rf"^  \S*{re.escape(model)}:\d+, (closed|open).*\n((?:    .*\n)*)", said, re.MULTILINE)
    return ([line.split()[0] for line in writer[2].splitlines()], writer[1] == "closed") if writer else ([], False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the estate")
    parser.add_argument("--project", default=".", help="the project's folder in it")
    parser.add_argument("--sources", type=Path, help="SQL that makes the project's sources in DuckDB")
    parser.add_argument("--vars", default="{}")
    parser.add_argument("--bin", default="seamcheck")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = shutil.copytree(args.root / args.project, Path(scratch, "project"))
        database = f"{scratch}/warehouse.duckdb"
        with duckdb.connect(database) as connection:
            connection.execute(args.sources.read_text() if args.sources else "SELECT 1")
        profile = re.findall(r"^profile: *['\"]?([\w-]+)", (project / "dbt_project.yml").read_text(), re.MULTILINE)[0]
        target = {"target": "prod", "outputs": {"prod": {"type": "duckdb", "path": database}}}
        (project / "profiles.yml").write_text(json.dumps({profile: target}))
        dbt = [str(Path(sys.executable).with_name("dbt")), "--quiet", "--no-send-anonymous-usage-stats"]
        for step in ("seed", "run"):
            subprocess.run([*dbt, step, "--vars", args.vars], cwd=project, check=True)
        nodes = json.loads((project / "target/manifest.json").read_text())["nodes"].values()
        models = [node for node in nodes if node["resource_type"] == "model" and node["relation_name"]]
        with duckdb.connect(database) as connection:
            built = [connection.sql(f"SELECT * FROM {model['relation_name']}").columns for model in models]
    different = 0
    for model, real in zip(models, built):
        found, is_closed = columns_found(args.bin, args.root, model["alias"], model["original_file_path"])
        if found != real or not is_closed:
            different += 1
            print(f"{model['name']}: dbt builds {real}, and seamcheck finds {found}{'' if is_closed else ' and more'}")
    print(f"{len(models) - different} of {len(models)} models agree, with {sum(map(len, built))} columns")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
