"""Ingest beside a bare loop that reads, hashes and inserts the same files into FTS5.

python -m bench.ingest [--tree FOLDER] [--times 10] [--rounds 3] [--chat]

Each run has a process and a home of its own. Its clock starts after the imports and stops once
the search index is complete; the code graph is off. The larger tree is copies in which every word
is respelt, so that neither the store nor the index finds anything to share.
"""

import argparse
import hashlib
import multiprocessing
import os
import re
import socket
import sqlite3
import statistics
import string
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx

from bench.common import free_port, wait_until
from bench.loadkit.proc import private_mb
from dume.access.grant import OPEN_GRANT
from dume.core.names import Entity
from dume.intake.crawl import Crawl, Found
from dume.intake.jobs import PathJob
from dume.kinds.documents.files import list_files
from dume.ops.ingest import run_ingest
from dume.ops.operation import Call
from dume.runtime import Runtime
from dume.settings import load_settings

_ENTITY = Entity.named("bench")
_STRUCTURED = re.compile(r"\.(json|toml|ya?ml|html?|pdf|docx|xlsx)$")  # respelling would break them


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


class Result(NamedTuple):
    bare: Cost
    first: Cost
    unchanged: Cost


def copy_tree(source: Path, target: Path, shift: int) -> None:
    lower, upper = string.ascii_lowercase, string.ascii_uppercase
    rotated = lower[shift:] + lower[:shift] + upper[shift:] + upper[:shift]
    table = bytes.maketrans((lower + upper).encode(), rotated.encode())
    for entry in Crawl(source):
        if isinstance(entry, Found):
            data, copy = (source / entry.path).read_bytes(), target / entry.path
            copy.parent.mkdir(parents=True, exist_ok=True)
            kept = data + b"\n" * shift
            copy.write_bytes(kept if _STRUCTURED.search(entry.path) else data.translate(table))


def bare_loop(paths: list[str], database: Path) -> None:
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("CREATE VIRTUAL TABLE files USING fts5(path UNINDEXED, hash UNINDEXED, text)")
        for path in paths:
            data = Path(path).read_bytes()
            row = (path, hashlib.sha256(data).hexdigest(), data.decode(errors="replace"))
            db.execute("INSERT INTO files VALUES (?, ?, ?)", row)


def ingest(tree: Path, home: Path) -> None:
    with Runtime(load_settings(home=home, code_graph=False)) as runtime:
        run_ingest(Call(runtime, OPEN_GRANT, _ENTITY, "cli"), PathJob(Crawl(tree)))


def ingested_paths(home: Path) -> list[str]:
    with Runtime(load_settings(home=home)) as runtime, runtime.store.read(OPEN_GRANT.tenant) as now:
        return sorted(file.location for file in list_files(now, _ENTITY.id))


def timed(work: Callable[[], None]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def alone(work: Callable[[], None]) -> Cost:
    """Memory is sampled from here, where that costs the work nothing."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        worker = pool.submit(os.getpid).result()
        running = pool.submit(timed, work)
        peak = private_mb([worker])
        while wait([running], timeout=0.01).not_done:
            peak = max(peak, private_mb([worker]))
        return Cost(*running.result(), peak)


def compare(tree: Path, rounds: int) -> Result:
    results = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as scratch:
            home = Path(scratch, "home")
            first, unchanged = (alone(partial(ingest, tree, home)) for _ in range(2))
            paths = ingested_paths(home)
            bare = alone(partial(bare_loop, paths, Path(scratch, "bare.sqlite3")))
            results.append(Result(bare, first, unchanged))
    size = sum(Path(path).stat().st_size for path in paths)
    print(f"{tree.name}: {len(paths):,} files, {size / 1e6:.0f} MB; medians of {rounds}")
    result = Result(*map(_median, zip(*results, strict=True)))
    for name, cost in result._asdict().items():
        print(f"  {name:10} {cost.wall:7.2f} s  {cost.cpu:7.2f} s CPU  {cost.megabytes:5.0f} MB")
    return result


def _median(costs: tuple[Cost, ...]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def figures(small: Result, large: Result, times: int) -> list[tuple[str, float]]:
    rows = [("time per byte, large / small", large.first.wall / times / small.first.wall)]
    for name, (bare, first, unchanged) in (("small", small), ("large", large)):
        rows += [
            (f"{name}: ingest / bare loop", first.wall / bare.wall),
            (f"{name}: ingest / bare loop, CPU", first.cpu / bare.cpu),
            (f"{name}: unchanged / first", unchanged.wall / first.wall),
            (f"{name}: peak private MB", first.megabytes),
        ]
    return rows


def chat_meanwhile(tree: Path) -> None:
    """Latency of `dume-echo` chats on a server that is idle, and then ingesting over REST."""
    port = free_port()
    with tempfile.TemporaryDirectory() as home, socket.socket() as upstream:
        upstream.bind(("127.0.0.1", 0))  # never answers: the echo model needs no upstream
        flags = ["--port", str(port), "--upstream", f"http://127.0.0.1:{upstream.getsockname()[1]}"]
        env = os.environ | {"DUME_HOME": home, "DUME_CODE_GRAPH": "false"}
        dume = [sys.executable, "-m", "dume"]
        subprocess.run([*dume, "allow", str(tree)], env=env, check=True, capture_output=True)
        http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False)
        with subprocess.Popen([*dume, *flags], env=env, stdout=subprocess.DEVNULL) as server, http:
            try:
                wait_until(lambda: server.poll() or _answers(http), timeout=60)
                _chat_around_ingest(http, tree)
            finally:
                server.terminate()


def _answers(http: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return http.get("/ready").is_success
    return False


def _chat_around_ingest(http: httpx.Client, tree: Path) -> None:
    until = time.monotonic() + 3
    _chat_until(http, "idle", lambda: time.monotonic() > until)
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(http.post, "/dume/ingest/directory", json={"directory_path": str(tree)})
        _chat_until(http, "ingesting", reply.done)
        reply.result().raise_for_status()


def _chat_until(http: httpx.Client, label: str, done: Callable[[], bool]) -> None:
    taken: dict[str, list[float]] = {"reading": [], "writing": []}
    while not done():
        for kind, words in (("reading", "Hello"), ("writing", f"dume: set N={time.time_ns()}")):
            body = {"model": "dume-echo", "messages": [{"role": "user", "content": words}]}
            started = time.perf_counter()
            http.post("/v1/chat/completions", json=body).raise_for_status()
            taken[kind].append((time.perf_counter() - started) * 1000)
            time.sleep(0.005)
    for kind, each in taken.items():
        cuts = statistics.quantiles(each, n=100, method="inclusive")
        spread = f"p50 {cuts[49]:6.1f}  p99 {cuts[98]:6.1f}  max {max(each):6.1f} ms"
        print(f"  {kind} chat, {label:10} {spread}  of {len(each)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, default=Path(sysconfig.get_path("stdlib")))
    parser.add_argument("--times", type=int, default=10, choices=range(2, 27), metavar="2..26")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chat", action="store_true", help="also time chats during an ingest")
    options = parser.parse_args()
    tree = options.tree.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        larger = Path(scratch, f"{tree.name} x {options.times}").resolve()
        for shift in range(options.times):
            copy_tree(tree, larger / f"copy{shift}", shift)
        small, large = compare(tree, options.rounds), compare(larger, options.rounds)
        if options.chat:
            chat_meanwhile(larger)
    for name, value in figures(small, large, options.times):
        print(f"{name:34} {value:7.2f}")


if __name__ == "__main__":
    main()
