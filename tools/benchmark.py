#!/usr/bin/env python3
"""Times seamcheck on copies of the estates that are given, and on generated ones, and prints ratios as Markdown.

The commands take turns, so that a machine whose speed drifts changes each of them alike. A time is the median.
It needs Linux, taskset and two cores.
"""

import argparse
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
from dataclasses import dataclass, field
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
QUERY = re.compile(rb"select\s", re.IGNORECASE)


@dataclass
class Times:
    lines: int = 0
    seconds: dict[str, list[float]] = field(default_factory=dict)
    megabytes: dict[str, int] = field(default_factory=dict)

    def take(self, name: str, command: list[str], cores: int = 2) -> None:
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
        start = time.perf_counter()
        with subprocess.Popen(["taskset", "-c", allowed, *command], stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        self.seconds.setdefault(name, []).append(time.perf_counter() - start)
        self.megabytes[name] = max(self.megabytes.get(name, 0), usage.ru_maxrss // 1024)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            sys.exit(f"{shlex.join(command)} failed")

    def median(self, name: str) -> float:
        return statistics.median(self.seconds[name])

    def ratio(self, one: str, other: str, digits: int = 1) -> str:
        has_both = one in self.seconds and other in self.seconds
        return f"{self.median(one) / self.median(other):.{digits}f}" if has_both else ""


def measure(binary: str, root: Path, runs: int, peer: str | None) -> Times:
    def command(*words: str) -> list[str]:
        return [binary, *words, "--root", str(root)]

    check, cache, times = command("check", "--format", "json"), root / ".seamcheck_cache", Times()
    result = json.loads(subprocess.run(check, capture_output=True, check=False).stdout)
    code = sorted(path for path in root.rglob("*") if path.suffix in (".py", ".sql") and path.is_file())
    times.lines = sum(path.read_bytes().count(b"\n") for path in code)
    if (root / "breaks.json").exists():
        expected = sorted((one["path"], one["field"]) for one in json.loads((root / "breaks.json").read_text()))
        if sorted((one["path"], one["field"]) for one in result["findings"]) != expected:
            sys.exit(f"the findings in {root} are not its known breaks")
    readers = [path for path in code if "test" not in str(path.relative_to(root)) and QUERY.search(path.read_bytes())]
    subprocess.run(command("record"), capture_output=True, check=True)
    for path in random.Random(1).choices(readers, k=runs):
        times.take("parse", command("parse"))
        shutil.rmtree(cache, ignore_errors=True)
        times.take("one core", check, cores=1)
        shutil.rmtree(cache, ignore_errors=True)
        times.take("cold", check)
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
        times.ratio("ratchet", "cold"),
        times.ratio("one core", "cold", 2),
        f"{times.megabytes['cold']:,} and {times.megabytes['ratchet']:,}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("estates", nargs="*", type=Path, help="folders, which are not changed")
    parser.add_argument("--bin", default=str(TOOLS.parent / "target/release/seamcheck"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peer", help="another checker, which is run as PEER check --root FOLDER")
    parser.add_argument("--lines", type=int, default=100_000, help="of the smaller generated estate; 0 for none")
    arguments = parser.parse_args()
    os.environ.pop("SEAMCHECK_NO_CACHE", None)
    print("| Estate | Lines | Cold | Cold / parse | Peer / cold | Edit / cold | Ratchet / cold | One core / two | MB |")
    print("|---" * 9 + "|")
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


if __name__ == "__main__":
    main()
