#!/usr/bin/env python3
"""Times seamcheck on copies of the estates that are given, and on generated ones, and prints ratios as Markdown.

A second table holds them against the targets.

The commands take turns, so that a machine whose speed drifts changes each of them alike. A time is the median.
It needs Linux, taskset, GNU time and two cores.
"""

import argparse
import ast
import json
import math
import os
import random
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
QUERY = re.compile(rb"select\s", re.IGNORECASE)
NUMBERED = re.compile(r"(V?)(\d+)")
REVISION = re.compile(r"^revision\b[^=]*= *['\"](.+?)['\"]", re.MULTILINE)
DOWN_REVISION = re.compile(r"^down_revision\b[^=]*= *(\([^)]*\)|.*)", re.MULTILINE)
IMPORT = re.compile(rb"^\s*(?:from|import) +([\w.]+)", re.MULTILINE)


@dataclass
class Times:
    lines: int = 0
    seconds: dict[str, list[float]] = field(default_factory=dict)
    megabytes: dict[str, int] = field(default_factory=dict)

    def take(self, name: str, command: list[str]) -> None:
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
        # The peak of a direct child would start at this script's own.
        timed = ["taskset", "-c", allowed, "time", "--format", "%M", *command]
        start = time.perf_counter()
        done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
        self.seconds.setdefault(name, []).append(time.perf_counter() - start)
        if done.returncode not in (0, 1):
            sys.exit(f"{shlex.join(command)} failed:\n{done.stderr}")
        self.megabytes[name] = max(self.megabytes.get(name, 0), int(done.stderr.split()[-1]) // 1024)

    def median(self, name: str) -> float:
        return statistics.median(self.seconds[name])

    def ratio(self, one: str, other: str) -> float | None:
        return self.median(one) / self.median(other) if one in self.seconds and other in self.seconds else None


@dataclass
class Ratio:
    title: str
    one: str
    other: str
    digits: int
    most: float | None = None


RATIOS = [
    Ratio("Peer / cold", "peer", "cold", 1),
    Ratio("Cold / parse", "cold", "parse", 1, 3),
    Ratio("Edit / cold", "edit", "cold", 2, 1 / 3),
    Ratio("Body / cold", "body", "cold", 2, 1 / 3),
    Ratio("Shared body / cold", "shared", "cold", 2, 1 / 3),
    Ratio("New migration / cold", "migration", "cold", 2, 1 / 3),
    Ratio("New module / cold", "module", "cold", 2),
    Ratio("Ratchet / cold", "ratchet", "cold", 1, 5),
]
# How many times as fast as the peer a cold check is to be, by a word of the estate's name, and for any other.
LEADS = {"bigquery-etl": 10, "mattermost": 8, "listenbrainz": 3, "": 1.5}
# In seconds. Below these, a time is mostly that of starting up, and no target applies.
LEAST_COLD, LEAST_PEER = 0.3, 1.0


def series(code: list[Path]) -> tuple[str, list[Path]] | None:
    """The tool and the files of the longest series of migrations."""
    folders = defaultdict(list)
    for path in code:
        text = path.read_text(errors="replace") if path.suffix == ".py" else ""
        if "migrations.Migration" in text and NUMBERED.match(path.name):
            folders["django", path.parent].append(path)
        elif REVISION.search(text) and DOWN_REVISION.search(text):
            folders["alembic", path.parent].append(path)
        elif path.suffix == ".sql" and NUMBERED.match(path.name):
            folders["sql", path.parent].append(path)
    found = [(tool, paths) for (tool, _), paths in folders.items() if len(paths) > 1]
    return max(found, key=lambda one: len(one[1]), default=None)


def next_migration(code: list[Path], table: str) -> tuple[Path, str] | None:
    """One more migration, which adds a column to a table."""
    if not (found := series(code)):
        return None
    tool, paths = found
    ddl = f"ALTER TABLE {table} ADD COLUMN benchmark integer"
    if tool == "alembic":
        texts = [path.read_text(errors="replace") for path in paths]
        followed = " ".join(link for text in texts for link in DOWN_REVISION.findall(text))
        names = [name for text in texts for name in REVISION.findall(text)]
        heads = tuple(name for name in names if not re.search(f"['\"]{re.escape(name)}['\"]", followed))
        head = f"from alembic import op\n\nrevision = 'benchmark'\ndown_revision = {heads!r}\n\n\n"
        return paths[0].with_name("benchmark.py"), f"{head}def upgrade():\n    op.execute({ddl!r})\n"
    numbers = [(int(match[2]), match[1], path) for path in paths if (match := NUMBERED.match(path.name))]
    number, prefix, last = max(numbers)
    path = last.with_name(f"{prefix}{number + 1:04}__benchmark{last.suffix}")
    if tool == "sql":
        return path, f"{ddl};\n"
    link = (last.parent.parent.name, last.stem)
    head = "from django.db import migrations\n\n\nclass Migration(migrations.Migration):\n"
    return path, f"{head}    dependencies = [{link!r}]\n    operations = [migrations.RunSQL({ddl!r})]\n"


def new_files(code: list[Path], reads: list[dict[str, str]], root: Path) -> dict[str, tuple[Path, str]]:
    """A migration of the table that is read most, which makes the most verdicts stale, and a module that reads it."""
    seams = Counter(read["seam"] or "" for read in reads if read["verdict"] == "holds")
    tables = [seam for seam, _ in seams.most_common() if seam.startswith("table:")]
    table = tables[0].removeprefix("table:").split("/")[-1] if tables else "orders"
    files = {}
    if migration := next_migration(code, table):
        files["migration"] = migration
    programs = Counter(Path(read["path"]).parent for read in reads if read["path"].endswith(".py"))
    folder = root / programs.most_common(1)[0][0] if programs else root
    files["module"] = folder / "a_benchmark.py", f"def rows(conn):\n    return conn.execute('SELECT * FROM {table}')\n"
    return files


def edited_body(path: Path) -> tuple[Path, bytes] | None:
    """A module with one more statement in its first function."""
    text = path.read_bytes()
    try:
        functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    except (SyntaxError, ValueError):
        return None
    lines = text.splitlines(keepends=True)
    for function in functions:
        last = function.body[-1]
        indent = lines[last.lineno - 1][: last.col_offset]
        if indent.isspace() and not getattr(last, "decorator_list", None):
            lines.insert(last.lineno - 1, indent + b"benchmark = 1\n")
            return path, b"".join(lines)
    return None


def most_imported(programs: list[Path]) -> Iterator[Path]:
    imported = Counter(name.decode() for path in programs for name in sorted(set(IMPORT.findall(path.read_bytes()))))
    for name, _ in imported.most_common():
        stem = "/" + name.strip(".").replace(".", "/")
        found = [path for path in programs if str(path).endswith((f"{stem}.py", f"{stem}/__init__.py"))]
        if len(found) == 1 and name.split(".")[0] not in sys.stdlib_module_names:
            yield found[0]


def measure(binary: str, root: Path, runs: int, peer: str | None) -> Times:
    def command(*words: str) -> list[str]:
        return [binary, *words, "--root", str(root)]

    check, cache, times = command("check", "--format", "json"), root / ".seamcheck_cache", Times()
    result = json.loads(subprocess.run([*check, "--reads"], capture_output=True, check=False).stdout)
    code = sorted(path for path in root.rglob("*") if path.suffix in (".py", ".sql") and path.is_file())
    times.lines = sum(path.read_bytes().count(b"\n") for path in code)
    shipped = [path for path in code if "test" not in str(path.relative_to(root))]
    additions, programs = new_files(shipped, result["reads"], root), [path for path in shipped if path.suffix == ".py"]
    shared = next(filter(None, map(edited_body, most_imported(programs))), None)
    bodies = filter(None, map(edited_body, random.Random(1).sample(programs, len(programs))))
    if (root / "breaks.json").exists():
        expected = sorted((one["path"], one["field"]) for one in json.loads((root / "breaks.json").read_text()))
        if sorted((one["path"], one["field"]) for one in result["findings"]) != expected:
            sys.exit(f"the findings in {root} are not its known breaks")
    readers = [path for path in shipped if QUERY.search(path.read_bytes())]
    subprocess.run(command("record"), capture_output=True, check=True)
    for path in random.Random(1).choices(readers, k=runs):
        times.take("parse", command("parse"))
        shutil.rmtree(cache, ignore_errors=True)
        times.take("cold", check)
        changes = {name: (new, content.encode()) for name, (new, content) in additions.items()}
        # A line at the top moves everything in the file.
        changes["edit"] = path, b"\n" + path.read_bytes()
        changes |= {name: edit for name, edit in [("body", next(bodies, None)), ("shared", shared)] if edit}
        for name, (changed, content) in changes.items():
            # Each change meets the cache as the cold run left it.
            saved = {file: file.read_bytes() for file in [*cache.glob("answers"), changed] if file.exists()}
            changed.write_bytes(content)
            times.take(name, check)
            changed.unlink()
            for file, old in saved.items():
                file.write_bytes(old)
        times.take("ratchet", command("ratchet", "--format", "json"))
        if peer:
            times.take("peer", [*shlex.split(peer), "check", "--root", str(root)])
    return times


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*titles: str) -> None:
    row(*titles)
    print("|---" * len(titles) + "|")


def estate_row(name: str, times: Times) -> None:
    ratios = [(times.ratio(ratio.one, ratio.other), ratio.digits) for ratio in RATIOS]
    cells = [f"{value:.{digits}f}" if value else "" for value, digits in ratios]
    memory = f"{times.megabytes['cold']:,} and {times.megabytes['ratchet']:,}"
    row(name, f"{times.lines:,}", f"{times.median('cold'):.2f} s", *cells, memory)


def target_row(title: str, values: dict[str, float], digits: int, most: float = math.inf, least: float = 0) -> None:
    if not values:
        return
    low, high = (f"{value:,.{digits}f}" for value in (min(values.values()), max(values.values())))
    target = f"at least {least:g}" if least else f"at most {most:,.{digits}f}"
    missed = [name for name, value in values.items() if not least <= value <= most]
    row(title, target, low if low == high else f"{low} to {high}", ", ".join(missed))


def ratio_targets(estates: dict[str, Times]) -> None:
    leads = {name: times.ratio("peer", "cold") for name, times in estates.items()}
    left = {name: lead for name, lead in leads.items() if lead and estates[name].median("peer") >= LEAST_PEER}
    for word, least in LEADS.items():
        own = {name: left.pop(name) for name in list(left) if word in name}
        target_row(f"Peer / cold, {word or 'the others'}", own, 1, least=least)
    slow = {name: times for name, times in estates.items() if times.median("cold") > LEAST_COLD}
    for ratio in RATIOS:
        values = {name: value for name, times in slow.items() if (value := times.ratio(ratio.one, ratio.other))}
        if ratio.most:
            target_row(ratio.title, values, ratio.digits, ratio.most)


def generated_targets(small: Times, large: Times) -> None:
    for name, command in [("cold", "check"), ("ratchet", "ratchet")]:
        target_row(f"MB at {large.lines:,} lines, `{command}`", {"generated": large.megabytes[name]}, 0, 1024)
        growth = large.median(name) / small.median(name)
        target_row(f"Time for ten times the lines, `{command}`", {"generated": growth}, 1, 15)


def dump_targets(binary: str, root: Path, megabytes: int) -> None:
    subprocess.run([sys.executable, TOOLS / "generate-dump.py", root, str(megabytes)], check=True)
    times = Times()
    for name in ["check", "record"]:
        shutil.rmtree(root / ".seamcheck_cache", ignore_errors=True)
        times.take(name, [binary, name, "--root", str(root)])
        target_row(f"MB for a dump of {megabytes} MB, `{name}`", {"dump": times.megabytes[name]}, 0, 300)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("estates", nargs="*", type=Path, help="folders, which are not changed")
    parser.add_argument("--bin", default=str(TOOLS.parent / "target/release/seamcheck"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peer", help="another checker, which is run as PEER check --root FOLDER")
    parser.add_argument("--lines", type=int, default=100_000, help="of the smaller generated estate; 0 for none")
    parser.add_argument("--dump", type=int, default=47, help="megabytes of the generated dump; 0 for none")
    arguments = parser.parse_args()
    os.environ.pop("SEAMCHECK_NO_CACHE", None)
    heading("Estate", "Lines", "Cold", *(ratio.title for ratio in RATIOS), "MB")
    with tempfile.TemporaryDirectory() as scratch:
        estates, sizes = {}, []
        for index, estate in enumerate(arguments.estates):
            copy = Path(scratch, str(index))
            shutil.copytree(estate, copy, symlinks=True, ignore=shutil.ignore_patterns(".git", "*.seams"))
            estates[estate.name] = measure(arguments.bin, copy, arguments.runs, arguments.peer)
            estate_row(estate.name, estates[estate.name])
        for lines in [arguments.lines, 10 * arguments.lines] if arguments.lines else []:
            folder = Path(scratch, f"generated-{lines}")
            subprocess.run([sys.executable, TOOLS / "generate-estate.py", folder, str(lines)], check=True)
            sizes.append(measure(arguments.bin, folder, arguments.runs, None))
            estate_row("generated", sizes[-1])
        print()
        heading("Measure", "Target", "Measured", "Missed on")
        ratio_targets(estates)
        if sizes:
            generated_targets(*sizes)
        if arguments.dump:
            dump_targets(arguments.bin, Path(scratch, "dump"), arguments.dump)


if __name__ == "__main__":
    main()
