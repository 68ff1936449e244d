#!/usr/bin/env python3
"""Times seamcheck on copies of the estates that are given, and on generated ones, and prints ratios as Markdown.

The commands take turns, so that a machine whose speed drifts changes each of them alike. A time is the median.
It needs Linux, taskset, GNU time and two cores.
"""

import argparse
import ast
import json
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

    def take(self, name: str, command: list[str], cores: int = 2) -> None:
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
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

    def ratio(self, one: str, other: str, digits: int = 1) -> str:
        has_both = one in self.seconds and other in self.seconds
        return f"{self.median(one) / self.median(other):.{digits}f}" if has_both else ""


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


def edited_body(code: list[Path]) -> tuple[Path, bytes] | None:
    """The module that most files import, with one more statement in its first function."""
    programs = [path for path in code if path.suffix == ".py"]
    imported = Counter(name.decode() for path in programs for name in sorted(set(IMPORT.findall(path.read_bytes()))))
    for name, _ in imported.most_common():
        stem = "/" + name.strip(".").replace(".", "/")
        found = [path for path in programs if str(path).endswith((f"{stem}.py", f"{stem}/__init__.py"))]
        if len(found) != 1 or name.split(".")[0] in sys.stdlib_module_names:
            continue
        text = found[0].read_bytes()
        try:
            functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
        except SyntaxError:
            continue
        lines = text.splitlines(keepends=True)
        for function in functions:
            last = function.body[-1]
            indent = lines[last.lineno - 1][: last.col_offset]
            if indent.isspace() and not getattr(last, "decorator_list", None):
                lines.insert(last.lineno - 1, indent + b"benchmark = 1\n")
                return found[0], b"".join(lines)
    return None


def measure(binary: str, root: Path, runs: int, peer: str | None) -> Times:
    def command(*words: str) -> list[str]:
        return [binary, *words, "--root", str(root)]

    check, cache, times = command("check", "--format", "json"), root / ".seamcheck_cache", Times()
    result = json.loads(subprocess.run([*check, "--reads"], capture_output=True, check=False).stdout)
    code = sorted(path for path in root.rglob("*") if path.suffix in (".py", ".sql") and path.is_file())
    times.lines = sum(path.read_bytes().count(b"\n") for path in code)
    shipped = [path for path in code if "test" not in str(path.relative_to(root))]
    additions, body = new_files(shipped, result["reads"], root), edited_body(shipped)
    if (root / "breaks.json").exists():
        expected = sorted((one["path"], one["field"]) for one in json.loads((root / "breaks.json").read_text()))
        if sorted((one["path"], one["field"]) for one in result["findings"]) != expected:
            sys.exit(f"the findings in {root} are not its known breaks")
    readers = [path for path in shipped if QUERY.search(path.read_bytes())]
    subprocess.run(command("record"), capture_output=True, check=True)
    for path in random.Random(1).choices(readers, k=runs):
        times.take("parse", command("parse"))
        shutil.rmtree(cache, ignore_errors=True)
        times.take("one core", check, cores=1)
        shutil.rmtree(cache, ignore_errors=True)
        times.take("cold", check)
        # Each change meets the cache as the cold run left it.
        saved = {file: file.read_bytes() for file in cache.glob("answers")}
        for name, (new, content) in additions.items():
            new.write_text(content)
            times.take(name, check)
            new.unlink()
            for file, answers in saved.items():
                file.write_bytes(answers)
        if body:
            module, text = body[0], body[0].read_bytes()
            module.write_bytes(body[1])
            times.take("body", check)
            module.write_bytes(text)
            for file, answers in saved.items():
                file.write_bytes(answers)
        # A line at the top moves everything in the file.
        text = path.read_bytes()
        path.write_bytes(b"\n" + text)
        times.take("edit", check)
        path.write_bytes(text)
        times.take("ratchet", command("ratchet", "--format", "json"))
        if peer:
            times.take("peer", [*shlex.split(peer), "check", "--root", str(root)])
    return times


def row(name: str, times: Times) -> None:
    cells = [
        name,
        f"{times.lines:,}",
        f"{times.median('cold'):.2f} s",
        times.ratio("cold", "parse"),
        times.ratio("peer", "cold"),
        times.ratio("edit", "cold", 2),
        times.ratio("body", "cold", 2),
        times.ratio("migration", "cold", 2),
        times.ratio("module", "cold", 2),
        times.ratio("ratchet", "cold"),
        times.ratio("one core", "cold", 2),
        f"{times.megabytes['cold']:,} and {times.megabytes['ratchet']:,}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def dump(binary: str, root: Path, megabytes: int) -> None:
    subprocess.run([sys.executable, TOOLS / "generate-dump.py", root, str(megabytes)], check=True)
    times = Times()
    print()
    for name in ["check", "record"]:
        shutil.rmtree(root / ".seamcheck_cache", ignore_errors=True)
        times.take(name, [binary, name, "--root", str(root)])
        print(f"A dump of {megabytes} MB, {name}: {times.median(name):.1f} s and {times.megabytes[name]:,} MB.")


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
    columns = ["Estate", "Lines", "Cold", "Cold / parse", "Peer / cold", "Edit / cold", "Body / cold"]
    columns += ["New migration / cold", "New Python file / cold", "Ratchet / cold", "One core / two", "MB"]
    print(f"| {' | '.join(columns)} |")
    print("|---" * len(columns) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for index, estate in enumerate(arguments.estates):
            copy = Path(scratch, str(index))
            shutil.copytree(estate, copy, symlinks=True, ignore=shutil.ignore_patterns(".git", "*.seams"))
            row(estate.name, measure(arguments.bin, copy, arguments.runs, arguments.peer))
        sizes = []
        for lines in [arguments.lines, 10 * arguments.lines] if arguments.lines else []:
            folder = Path(scratch, f"generated-{lines}")
            subprocess.run([sys.executable, TOOLS / "generate-estate.py", folder, str(lines)], check=True)
            sizes.append(measure(arguments.bin, folder, arguments.runs, None))
            row("generated", sizes[-1])
        for name in ["cold", "ratchet"] if sizes else []:
            growth = sizes[1].median(name) / sizes[0].median(name)
            print(f"\nTen times the estate, {name}: {growth:.1f} times the time.")
        if arguments.dump:
            dump(arguments.bin, Path(scratch, "dump"), arguments.dump)


if __name__ == "__main__":
    main()
