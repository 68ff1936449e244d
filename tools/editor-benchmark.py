#!/usr/bin/env python3
"""Times `seamcheck server` from an edit to its diagnostics, against a cold `check`, and follows its memory.

Each edit changes a file at random among those that have a read: it adds a character to one field's name, or takes
that back. So every edit changes a verdict. Prints a Markdown table. The memory is read from /proc.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

MIB = 1024


class Server:
    def __init__(self, binary: str, root: Path) -> None:
        self.process = subprocess.Popen([binary, "server"], cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.send(id=0, method="initialize", params={"rootUri": root.as_uri(), "capabilities": {}})

    def send(self, **message: Any) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def wait_for(self, uri: str, version: int) -> None:
        """The edited file's diagnostics are the last that an edit brings."""
        assert self.process.stdout
        while True:
            length = int(self.process.stdout.readline().split(b":")[1])
            self.process.stdout.readline()
            params = json.loads(self.process.stdout.read(length)).get("params", {})
            if (params.get("uri"), params.get("version")) == (uri, version):
                return

    def memory(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) // MIB


def cold(binary: str, root: Path, *flags: str) -> tuple[float, bytes]:
    start, environment = time.perf_counter(), os.environ | {"SEAMCHECK_NO_CACHE": "1"}
    done = subprocess.run([binary, "--root", root, "check", *flags], env=environment, capture_output=True, check=False)
    return time.perf_counter() - start, done.stdout


def measure(binary: str, root: Path, count: int) -> str:
    whole = statistics.median(cold(binary, root)[0] for _ in range(5))
    places: dict[str, list[dict[str, int]]] = {}
    for read in json.loads(cold(binary, root, "--format", "json", "--reads")[1])["reads"]:
        if read["verdict"] == "holds":
            places.setdefault(read["path"], []).append({"line": read["line"] - 1, "character": read["column"]})
    server, chance, opened = Server(binary, root), random.Random(0), set()
    times: list[float] = []
    memory: list[int] = []
    while len(times) < count:
        path = chance.choice(sorted(places))
        uri, at = (root / path).as_uri(), chance.choice(places[path])
        if path not in opened:
            opened.add(path)
            document = {"uri": uri, "version": -1, "text": (root / path).read_bytes().decode(errors="replace")}
            server.send(method="textDocument/didOpen", params={"textDocument": document})
            server.wait_for(uri, -1)
        for end, text in ((at, "x"), (at | {"character": at["character"] + 1}, "")):
            change = {"range": {"start": at, "end": end}, "text": text}
            params = {"textDocument": {"uri": uri, "version": len(times)}, "contentChanges": [change]}
            start = time.perf_counter()
            server.send(method="textDocument/didChange", params=params)
            server.wait_for(uri, len(times))
            times.append(time.perf_counter() - start)
            memory.append(server.memory())
    server.process.kill()
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    tenths = [statistics.median(memory[at * count // 10 :][: count // 10]) for at in (1, 5, 9)]
    cells = [f"{seconds * 1000:.0f} ms" for seconds in (whole, median, slow)]
    return f"| {root.name} | {' | '.join(cells)} | {slow / whole:.2f} | {', '.join(f'{one:.0f}' for one in tenths)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/seamcheck")
    parser.add_argument("--edits", type=int, default=1000)
    parser.add_argument("estates", nargs="+", type=Path)
    arguments = parser.parse_args()
    print("| Estate | Cold `check` | Median | 95th percentile | That / cold | MiB: early, midway, at the end |")
    print("|---|--:|--:|--:|--:|--:|")
    for root in arguments.estates:
        print(measure(str(Path(arguments.bin).resolve()), root.resolve(), arguments.edits), flush=True)


if __name__ == "__main__":
    main()
