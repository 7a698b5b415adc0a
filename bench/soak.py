"""Chat, ingest and recall together for half an hour: `python -m bench.soak` (Linux, as root).

One worker serves the gateway benchmark's home. Chats stream from a mock that answers at once, so
their time is the gateway's own, and one in ten saves a fact. They first run alone, for a thirtieth
as long. Then each second also brings five recalls and a new memory, and every five seconds a tenth
of a source tree is edited and the tree ingested again.
"""

import argparse
import asyncio
import os
import random
import shutil
import sysconfig
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import lmdb
import uvloop

from bench.gateway import mock_upstream
from bench.homes import LIBRARY, build_home, sentences
from bench.loadkit import proxies, rig
from bench.loadkit.client import fetch, get, post
from bench.loadkit.load import PORT
from bench.loadkit.report import table
from bench.loadkit.workloads import SMALL, varied_requests

CHATS_A_SECOND, RECALLS_A_SECOND, INGEST_PAUSE = 50, 5, 5
PACKAGES = ("asyncio", "email", "json", "logging")
DUME = proxies.dume(Path())


class Sample(NamedTuple):
    private_mb: float
    mapped_mb: float
    files: int
    threads: int
    readers: int


@dataclass
class Traffic:
    tree: Path
    dice: random.Random = field(default_factory=lambda: random.Random(1))
    said: Iterator[str] = field(default_factory=lambda: sentences(seed=1))
    seconds: dict[str, list[float]] = field(default_factory=dict)

    async def send(self, kind: str, request: bytes) -> None:
        reply = await fetch(PORT, request)
        if reply.status != 200:
            raise RuntimeError(f"{kind} got {reply.status}: {reply.body[:300]!r}")
        self.seconds.setdefault(kind, []).append(reply.total_s)

    async def paced(self, rate: float, make: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """At random moments, and whether or not the last has been answered."""
        async with asyncio.TaskGroup() as started:
            while True:
                await asyncio.sleep(self.dice.expovariate(rate))
                started.create_task(make())

    async def chat(self, kind: str) -> None:
        plain = varied_requests(replace(SMALL, stream=True), DUME.headers)
        numbers = count()

        def next_chat() -> Coroutine[Any, Any, None]:
            if (number := next(numbers)) % 10:
                return self.send(kind, next(plain))
            message = {"role": "user", "content": f"dume: set STEP={kind}-{number}"}
            body = {"model": "mock", "messages": [message], "entity_id": f"writer-{number % 70}"}
            return self.send(kind, post("/v1/chat/completions", body, DUME.headers))

        await self.paced(CHATS_A_SECOND, next_chat)

    def recall(self) -> Coroutine[Any, Any, None]:
        query = " ".join(next(self.said).split()[:6])
        return self.ask("recall", "/api/recall", query=f"{query} event loop")

    def remember(self) -> Coroutine[Any, Any, None]:
        return self.ask("remember", "/api/memories", memories=[{"content": next(self.said)}])

    async def ingest(self) -> None:
        files = {path: path.read_text() for path in sorted(self.tree.rglob("*.py"))}
        while True:
            await self.ask("ingest", "/dume/ingest/directory", directory_path=str(self.tree))
            await asyncio.sleep(INGEST_PAUSE)
            for path in self.dice.sample(list(files), len(files) // 10):
                path.write_text(f"{files[path]}\n# {next(self.said)}\n")

    def ask(self, kind: str, path: str, **body: object) -> Coroutine[Any, Any, None]:
        return self.send(kind, post(path, {"entity_id": LIBRARY, **body}, DUME.headers))


def sample(pid: int, store: lmdb.Environment) -> Sample:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
    return Sample(
        int(status["RssAnon"][0]) / 1024,
        int(status["RssFile"][0]) / 1024,
        len(list(Path(f"/proc/{pid}/fd").iterdir())),
        int(status["Threads"][0]),
        sum(line.split()[0].isdigit() for line in store.readers().splitlines()),
    )


async def for_a_while(seconds: float, *work: Coroutine[Any, Any, None]) -> None:
    tasks = [asyncio.create_task(each) for each in work]
    failed, _ = await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_EXCEPTION)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    for task in failed:
        task.result()


async def soak(home: Path, tree: Path, cores: tuple[int, int], seconds: float) -> str:
    traffic, samples = Traffic(tree), list[Sample]()
    dume = DUME.at(home, DUME_INGEST_ROOTS=f'["{tree}"]', DUME_EMBEDDER="off")

    async def watch(pid: int) -> None:
        with lmdb.open(str(home / "store"), readonly=True, lib_version=0) as store:
            while True:
                await asyncio.sleep(1)
                samples.append(sample(pid, store))

    async with mock_upstream(cores[0]):
        with rig.running(dume.command, ",".join(map(str, cores)), dume.env) as process:
            await rig.wait_until_serving(process, PORT, get("/openapi.json"))
            await for_a_while(3, traffic.chat("warm-up"))
            await for_a_while(seconds / 30, traffic.chat("chat alone"))
            others = (
                traffic.paced(RECALLS_A_SECOND, traffic.recall),
                traffic.paced(1, traffic.remember),
            )
            await for_a_while(
                seconds, traffic.chat("chat"), traffic.ingest(), *others, watch(process.pid)
            )
    del traffic.seconds["warm-up"]
    return f"{latencies(traffic.seconds)}\n\n{levels(samples)}"


def latencies(seconds: dict[str, list[float]]) -> str:
    p99 = {kind: quantiles(each, n=100, method="inclusive")[98] for kind, each in seconds.items()}
    rows = (
        [
            kind,
            f"{len(each):,}",
            *(f"{at * 1000:.1f}" for at in (median(each), p99[kind], max(each))),
        ]
        for kind, each in seconds.items()
    )
    ratio = f"Chat's p99 is {p99['chat'] / p99['chat alone']:.2f}x its quiet figure."
    return f"{table(['', 'requests', 'median ms', 'p99 ms', 'longest ms'], rows)}\n\n{ratio}"


def levels(samples: list[Sample]) -> str:
    size = len(samples) // 5
    fifths = [samples[start : start + size] for start in range(0, 5 * size, size)]
    rows = (
        [name, *(f"{median(each[at] for each in fifth):.0f}" for fifth in fifths)]
        for at, name in enumerate(Sample._fields)
    )
    return table(["median in each fifth", *"12345"], rows)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--minutes", type=float, default=30)
    cli.add_argument("--homes", type=Path, help="as in bench.gateway; the soak works on a copy")
    options = cli.parse_args()
    cores = rig.isolate()
    os.sched_setaffinity(0, cores)
    with TemporaryDirectory() as scratch:
        built = Path(options.homes or scratch, "scale-1")
        home, tree = Path(scratch, "home"), Path(scratch, "tree")
        build_home(built, scale=1)
        shutil.copytree(built, home)
        for name in PACKAGES:
            source = Path(sysconfig.get_path("stdlib"), name)
            shutil.copytree(source, tree / name, ignore=shutil.ignore_patterns("__pycache__"))
        print(uvloop.run(soak(home, tree, cores, options.minutes * 60)))


if __name__ == "__main__":
    main()
