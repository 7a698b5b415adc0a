"""A node on PostgreSQL beside a single machine: `python -m bench.cluster` (Linux, as root).

PostgreSQL runs on its defaults, so every commit is synced. For requests, the gateway has one core;
the load, the mock upstream and PostgreSQL share another. Writes use both. Medians over the rounds.
"""

import argparse
import asyncio
import multiprocessing
import os
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import uvloop

from bench.gateway import check_every_request_had_memory, check_the_prompt, mock_upstream
from bench.homes import build_home
from bench.loadkit import proc, proxies, rig
from bench.loadkit.client import connect, fetch, get, post
from bench.loadkit.load import PORT, Target, measure
from bench.loadkit.workloads import SMALL, WORKLOADS
from bench.postgres import Postgres, find_programs
from dume.access.grant import OPEN_GRANT
from dume.core.names import Entity
from dume.kinds.registers.changes import SetRegister
from dume.ops.upkeep import migrate
from dume.records.commit import Ask
from dume.records.policy import Author
from dume.runtime import Runtime
from dume.settings import load_settings
from dume.store.contract import Draft
from dume.store.spaces import Space

WRITERS = 32
AUTHOR = Author.through("rest", OPEN_GRANT)
DUME = proxies.dume(Path())
REQUEST_WORKLOADS = ("small-c1", "small-c32", "agent-c32")

Figures = dict[str, float]
Write = Callable[[Runtime, Entity, int], Future[Any]]


@contextmanager
def gateway(core: int, home: Path, url: str | None) -> Iterator[Target]:
    """On a copy of the home, which is first moved into the database if there is one."""
    with TemporaryDirectory() as copy:
        shutil.copytree(home, copy, dirs_exist_ok=True)
        if url:
            migrate(load_settings(home=copy, database_url=url))
        dume = DUME.at(Path(copy), DUME_DATABASE_URL=url or "")
        with rig.running(dume.command, core, dume.env) as process:
            yield Target(process.pid, dume.headers)


async def until_answered(request: bytes) -> float:
    began = time.perf_counter()
    async with asyncio.timeout(60):
        while True:
            try:
                if (await fetch(PORT, request)).status == 200:
                    return time.perf_counter() - began
            except ConnectionError:
                pass
            await asyncio.sleep(0.01)


async def request_costs(target: Target, database: Postgres, seconds: float) -> Figures:
    """Milliseconds of CPU for a request, in the gateway and in the database."""
    await until_answered(get("/ready"))
    await check_the_prompt(target.headers)
    await measure(replace(SMALL, concurrency=4), target, 0.5)
    figures = {}
    for name in REQUEST_WORKLOADS:
        backends = proc.tree(database.process.pid)
        before = proc.cpu_ms(backends)
        result = await measure(WORKLOADS[name], target, seconds)
        check_every_request_had_memory(result)
        figures[name] = result.per_request(result.cpu_ms)
        figures[f"{name} database"] = result.per_request(proc.cpu_ms(backends) - before)
    return figures


async def http_writes(seconds: float) -> float:
    deadline = time.perf_counter() + seconds

    async def writer(number: int) -> int:
        client = await connect(PORT)
        for done in count():
            if time.perf_counter() > deadline:
                break
            body = {"entity_id": f"writer-{number}", "opcode": f"KEY_{done % 20}", "value": done}
            reply = await client.request(post("/api/mutate", body, DUME.headers))
            if reply.status != 200:
                raise RuntimeError(f"a write was refused: {reply.body!r}")
        client.transport.close()
        return done

    return sum(await asyncio.gather(*map(writer, range(WRITERS)))) / seconds


async def recovery(database: Postgres) -> Figures:
    write = post("/api/mutate", {"opcode": "AFTER", "value": 1}, DUME.headers)
    database.crash()
    refusal = await fetch(PORT, write)
    if refusal.status != 503:
        raise RuntimeError(f"a write without a database got {refusal.status}")
    await asyncio.sleep(1)
    database.start()
    return {"refusal": refusal.total_s, "recovery": await until_answered(write)}


def put_cell(runtime: Runtime, entity: Entity, number: int) -> Future[Any]:
    def decide(draft: Draft) -> None:
        draft.put(Space.PAYLOAD, entity.id + bytes([number % 20]), b"%100d" % number)

    return runtime.store.write(decide, by=OPEN_GRANT.actor("rest"))


def set_register(runtime: Runtime, entity: Entity, number: int) -> Future[Any]:
    """Seven cells: the record, its payload, history, two of priority, the block and the journal."""
    asks = [Ask(SetRegister(f"KEY_{number % 20}", number))]
    return runtime.records.submit(AUTHOR, entity, asks, strict=True)


def node_writes(write: Write, url: str | None, writers: range, start: float, seconds: float) -> int:
    """Each writer has an entity of its own, and waits for one receipt before the next write."""

    async def writer(runtime: Runtime, entity: Entity) -> int:
        for done in count():
            if time.time() > start + seconds:
                break
            await asyncio.wrap_future(write(runtime, entity, done))
        return done

    async def run(runtime: Runtime) -> int:
        await asyncio.sleep(start - time.time())
        entities = (Entity.named(f"writer-{number}") for number in writers)
        return sum(await asyncio.gather(*(writer(runtime, each) for each in entities)))

    with TemporaryDirectory() as home, Runtime(load_settings(home=home, database_url=url)) as node:
        return uvloop.run(run(node))


def store_writes(write: Write, database: Postgres, nodes: int, seconds: float) -> Figures:
    """No nodes means a single machine."""
    url, processes = database.new_schema() if nodes else None, max(nodes, 1)
    shares = [range(first, WRITERS, processes) for first in range(processes)]
    work = partial(node_writes, write, url, start=time.time() + 2, seconds=seconds)
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        writes = sum(pool.map(work, shares))
    if url is None:
        return {"writes": writes / seconds}
    ((head, commits),) = database.run("SELECT max(revision), count(*) FROM dume_commits", url)
    if head != writes:
        raise RuntimeError(f"{writes} writes were acknowledged, but the head is at {head}")
    return {"writes": writes / seconds, "commits": commits / seconds}


async def one_round(
    database: Postgres, home: Path, core: int, seconds: float
) -> dict[str, Figures]:
    with gateway(core, home, None) as target:
        alone = await request_costs(target, database, seconds)
        alone["http"] = await http_writes(seconds)
    with gateway(core, home, database.new_schema()) as target:
        node = await request_costs(target, database, seconds)
        node["http"] = await http_writes(seconds)
        node |= await recovery(database)
    return {"alone": alone, "node": node}


async def measure_requests(
    programs: Path, cores: tuple[int, int], rounds: int, seconds: float
) -> None:
    with Postgres(programs) as database, TemporaryDirectory() as scratch:
        build_home(home := Path(scratch, "home"), scale=1)
        async with mock_upstream(cores[0]):
            runs = [await one_round(database, home, cores[1], seconds) for _ in range(rounds)]

    def middle(side: str, name: str) -> float:
        return median(run[side][name] for run in runs)

    print("| CPU a request | Single machine | Node | Ratio | PostgreSQL | Ratio with it |")
    print("|---|---|---|---|---|---|")
    for name in REQUEST_WORKLOADS:
        alone, node = middle("alone", name), middle("node", name)
        backend = middle("node", f"{name} database")
        cells = f"{alone:.3f} ms | {node:.3f} ms | {node / alone:.2f}x | {backend:.3f} ms"
        print(f"| {name} | {cells} | {(node + backend) / alone:.2f}x |")
    rates = middle("alone", "http"), middle("node", "http")
    print(
        "\nPOST /api/mutate, one worker: {:,.0f} a second alone, {:,.0f} as a node".format(*rates)
    )
    print(f"Database down: a write is refused in {middle('node', 'refusal') * 1000:.0f} ms,")
    print(f"and the first is accepted {middle('node', 'recovery'):.2f} s after its return\n")


def measure_writes(programs: Path, rounds: int, seconds: float) -> None:
    print(f"| Writes a second, from {WRITERS} writers | Single machine | One node | Two nodes |")
    print("|---|---|---|---|")
    with Postgres(programs) as database:
        for write, name in ((put_cell, "one cell"), (set_register, "one register")):
            measure_on = partial(store_writes, write, database, seconds=seconds)
            runs = [[measure_on(nodes) for nodes in range(3)] for _ in range(rounds)]
            alone, *clusters = zip(*runs, strict=True)
            rate = median(run["writes"] for run in alone)
            print(f"| {name} | {rate:,.0f} |", *(_beside(rate, each) for each in clusters))


def _beside(alone: float, runs: tuple[Figures, ...]) -> str:
    writes, commits = (median(run[key] for run in runs) for key in ("writes", "commits"))
    return f"{writes:,.0f} ({writes / alone:.2f}x), {writes / commits:.0f} a commit |"


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--rounds", type=int, default=3)
    cli.add_argument("--seconds", type=float, default=3)
    cli.add_argument("--only", choices=["requests", "writes"])
    options = cli.parse_args()
    if (programs := find_programs()) is None:
        raise SystemExit("PostgreSQL is missing: apt-get install postgresql")
    cores = rig.isolate()
    if options.only != "writes":
        uvloop.run(measure_requests(programs, cores, options.rounds, options.seconds))
    if options.only != "requests":
        os.sched_setaffinity(0, cores)
        measure_writes(programs, options.rounds, options.seconds)


if __name__ == "__main__":
    main()
