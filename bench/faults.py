"""Kills, full disks and outages under writers: `python -m bench.faults` (Linux, as root).

Two deployments take half of the faults each: two servers on one home, and two nodes on PostgreSQL.
The run fails if an acknowledged write is missing from any home, if `dume check` finds damage, if a
process dies or prints a traceback by itself, if a server that is up leaves a request unanswered, or
if writes do not come back after a fault. The seed fixes the faults, but not the system's timing.
"""

import argparse
import asyncio
import ctypes
import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from random import Random

import uvloop

from bench.faultkit.ledger import Ledger
from bench.faultkit.mishaps import Mishaps
from bench.faultkit.site import PATIENCE_SECONDS, Server, Site, small_disk
from bench.faultkit.writers import Writers
from bench.loadkit import rig, upstream
from bench.postgres import Postgres, find_programs

CLONE_NEWNS = 0x20000
WEIGHTS = {
    "server_killed": 15,
    "command_killed": 30,
    "disk_full": 30,
    "server_suspended": 8,
    "command_suspended": 8,
}
DATABASE_WEIGHTS = {"database_crashed": 22, "database_frozen": 8}
PAUSES = {"chat": 0.25, "rest": 0.25, "mcp": 0.4}  # seconds between one writer's requests
COMMAND_PAUSE = 3
AT_ONCE = 2  # faults in a deployment, so that a server also starts on a full disk


async def afflict(site: Site, writers: Writers, random: Random, faults: int) -> None:
    mishaps = Mishaps(site, writers)
    weights = WEIGHTS | DATABASE_WEIGHTS if site.database else WEIGHTS
    names = random.choices(list(weights), list(weights.values()), k=faults)
    plan = iter([(name, Random(random.random())) for name in names])
    ledger = site.ledger

    async def lane() -> None:
        for name, own_random in plan:
            await getattr(mishaps, name)(own_random)
            ledger.faults[name] += 1
            if ledger.faults.total() % 50 == 0:
                writes = len(ledger.acknowledged)
                print(f"{site.name}: {ledger.faults.total()} faults, {writes} writes", flush=True)
            await next_acknowledgement(ledger)

    await asyncio.gather(*(lane() for _ in range(AT_ONCE)))


async def next_acknowledgement(ledger: Ledger) -> None:
    before = len(ledger.acknowledged)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while len(ledger.acknowledged) == before:
        if time.monotonic() > deadline:
            raise RuntimeError(f"No write has been acknowledged for {PATIENCE_SECONDS} seconds.")
        await asyncio.sleep(0.02)


async def exercise(site: Site, seed: int, faults: int, sabotage: bool) -> None:
    writers = Writers(site, Random(f"{seed} {site.name} writers"))
    backup = str(site.folder / "early.backup")
    for disk in site.disks:
        await site.run(disk, "state")  # makes the home
    work = [writers.keep_commanding(COMMAND_PAUSE)]
    for server in site.servers:
        work.append(site.keep_serving(server))
        work += [writers.keep_writing(door, server, pause) for door, pause in PAUSES.items()]
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(each) for each in work]
        await next_acknowledgement(site.ledger)
        if sabotage:
            await site.run(site.disks[0], "backup", backup)
        await afflict(site, writers, Random(f"{seed} {site.name}"), faults)
        for task in tasks:
            task.cancel()
    await writers.finish()
    await site.kill_all()
    if sabotage:
        await site.run(site.disks[0], "restore", backup, "--yes")


async def audit(site: Site) -> None:
    ledger = site.ledger
    for disk in site.disks:
        await site.run(disk, "check")
        lost = []
        for entity in sorted({write.entity for write in ledger.acknowledged}):
            export = site.folder / f"{disk.name}-{entity}.jsonl"
            export.touch()  # an entity with nothing left has no export
            await site.run(disk, "export", str(export), "--entity", entity)
            lost += ledger.missing_from(export, entity)
        if lost:
            kinds = tally(Counter(write.kind for write in lost))
            ledger.fail(f"{disk.name} lost {len(lost)} writes ({kinds}), the first {lost[0]}")


async def try_site(site: Site, seed: int, faults: int, sabotage: bool) -> None:
    try:
        await exercise(site, seed, faults, sabotage)
        await audit(site)
    finally:
        await site.kill_all()
        await site.http.close()


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))


def report(site: Site) -> None:
    ledger = site.ledger
    writes = ledger.acknowledged
    slowest = max(ledger.chat_seconds, default=0)
    print(f"\n{site.name}")
    print(f"  faults        {ledger.faults.total():,}: {tally(ledger.faults)}")
    print(f"  under lock    {ledger.faults_under_lock:,} signals met the write lock's holder")
    print(f"  acknowledged  {len(writes):,}: {tally(Counter(write.kind for write in writes))}")
    print(f"  by door       {tally(Counter(write.door for write in writes))}")
    print(f"  not saved     {tally(ledger.refusals)}")
    print(f"  chats         {len(ledger.chat_seconds):,}, the slowest in {slowest:.1f} s")
    print(f"  failures      {len(ledger.failures)}")


async def run(folder: Path, disks: list[Path], database: Postgres, args: argparse.Namespace) -> int:
    machine, first, second = disks
    sites = [
        Site("machine", folder, [Server(machine, 8101), Server(machine, 8102)]),
        Site("cluster", folder, [Server(first, 8103), Server(second, 8104)], database),
    ]
    shares = (args.faults // 2, args.faults - args.faults // 2)
    model = asyncio.create_task(upstream.serve(upstream.Upstream("")))
    async with asyncio.TaskGroup() as group:
        for site, faults in zip(sites, shares, strict=True):
            group.create_task(try_site(site, args.seed, faults, args.sabotage))
    model.cancel()
    for site in sites:
        report(site)
    return sum(len(site.ledger.failures) for site in sites)


def isolate() -> None:
    """Only loopback, and mounts that nothing else sees."""
    cores = os.sched_getaffinity(0)
    rig.isolate()
    os.sched_setaffinity(0, cores)
    if ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0:
        raise SystemExit("No mount namespace: run as root.")
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--faults", type=int, default=1250, help="about a sixth are suspensions")
    cli.add_argument("--seed", type=int, default=1)
    cli.add_argument(
        "--sabotage", action="store_true", help="restore an early backup, so that the run must fail"
    )
    cli.add_argument("--keep", action="store_true", help="keep the logs of a run that passes")
    args = cli.parse_args()
    programs = find_programs()
    if programs is None:
        raise SystemExit("PostgreSQL is not installed.")
    isolate()
    began = time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="dume-faults-"))
    print(f"The logs are in {folder}, which is kept if the run fails.", flush=True)
    with ExitStack() as stack:
        names = ("shared-disk", "first-disk", "second-disk")
        disks = [stack.enter_context(small_disk(folder / name)) for name in names]
        # No fault here loses the system's cache, and syncing would be most of each recovery.
        database = stack.enter_context(Postgres(programs, "fsync=off"))
        failures = uvloop.run(run(folder, disks, database, args))
    print(f"\nSeed {args.seed}: {failures} failures in {time.monotonic() - began:.0f} s.")
    if failures:
        raise SystemExit(1)
    if not args.keep:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
