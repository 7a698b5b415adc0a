"""A register read and a block read beside a bare LMDB get, each in its own transaction.

The bare get reads the stored block's bytes from the same file, opened with the same options. All
three visit the same random entities in interleaved rounds; ratios are medians over the rounds.

    python -m bench.store [--registers 1000 1000000] [--rounds 15] [--reads 20000]
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from dume.access.grant import Grant
from dume.core.names import Entity
from dume.kinds import KINDS
from dume.kinds.registers.block import read_block
from dume.kinds.registers.changes import SetRegisters
from dume.kinds.registers.state import read_register
from dume.records.commit import Ask, Records
from dume.records.policy import Author
from dume.settings import Settings
from dume.store.cells import REVISION_BYTES, SPACE_TAGS
from dume.store.contract import tenant_named
from dume.store.local import LocalStore
from dume.store.spaces import Space

TENANT = tenant_named("bench")
KEYS = [f"setting_{number}" for number in range(20)]
BUDGET = 2000
BARE, REGISTER, BLOCK = "bare get", "register read", "block read"


def fill(store: LocalStore, registers: int) -> list[Entity]:
    entities = [Entity.named(f"user-{n}") for n in range(max(registers // len(KEYS), 1))]
    records = Records(store, Settings(state_budget=BUDGET), KINDS)
    author = Author.through("cli", Grant.whole_tenant("bench"))
    asks = [Ask(SetRegisters({key: f"the value of {key}" for key in KEYS}))]
    for future in [records.submit(author, each, asks, strict=True) for each in entities]:
        future.result()
    return entities


def readers(store: LocalStore, visits: Sequence[Entity]) -> dict[str, Callable[[], object]]:
    """Each reads every visited entity and returns the last thing it read."""
    # LMDB opens a file once per process, so the bare get borrows the store's handles.
    env, live, key = store._environment.lmdb, store._cells.live, KEYS[7]
    addresses = [TENANT + SPACE_TAGS[Space.BLOCK] + entity.id for entity in visits]

    def bare() -> object:
        for address in addresses:
            with env.begin(live) as txn:
                found = txn.get(address)
        return found and found[REVISION_BYTES:]

    def register() -> object:
        for entity in visits:
            with store.read(TENANT) as snapshot:
                found = read_register(snapshot, entity, key)
        return found

    def block() -> object:
        for entity in visits:
            with store.read(TENANT) as snapshot:
                found = read_block(snapshot, entity, BUDGET)
        return found

    return {BARE: bare, REGISTER: register, BLOCK: block}


def measure(registers: int, rounds: int, reads: int) -> dict[str, list[float]]:
    """Microseconds of CPU per read, for each round."""
    with tempfile.TemporaryDirectory() as home, closing(LocalStore(Path(home))) as store:
        runs = readers(store, random.Random(0).choices(fill(store, registers), k=reads))
        for name, run in runs.items():  # also brings the pages into memory
            if KEYS[7] not in repr(run()):
                sys.exit(f"The {name} did not find what was written.")
        times: dict[str, list[float]] = {name: [] for name in runs}
        for _ in range(rounds):
            for name, run in runs.items():
                start = time.process_time()
                run()
                times[name].append((time.process_time() - start) / reads * 1e6)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description="Time store reads beside a bare LMDB get.")
    parser.add_argument("--registers", type=int, nargs="+", default=[1000, 1_000_000])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--reads", type=int, default=20_000)
    options = parser.parse_args()
    print("| registers | read | us | x bare get |\n|---|---|---|---|")
    for registers in options.registers:
        times = measure(registers, options.rounds, options.reads)
        for name, costs in times.items():
            ratio = statistics.median(a / b for a, b in zip(costs, times[BARE], strict=True))
            print(f"| {registers:,} | {name} | {statistics.median(costs):.2f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
