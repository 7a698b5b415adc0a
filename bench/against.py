"""A benchmark of this checkout beside the same one of another, such as the last release.

    python -m bench.against ../release writes
    python -m bench.against ../release ingest [--tree FOLDER]

The other checkout needs its own `.venv`. The two take turns, one round at a time. For each figure
in the benchmark's tables, this prints the two medians and the median of the rounds' own ratios.
"""

import argparse
import os
import re
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.loadkit.proc import private_mb
from bench.loadkit.report import figure, table

HERE = Path(__file__).parent.parent
BENCHMARKS = {
    "requests": "bench.gateway --proxies dume --workloads small-c32 agent-c32 recall-c4",
    "nodes": "bench.cluster --only requests",
    "writes": "bench.cluster --only writes",
}

_NUMBER = re.compile(r"\d[\d,.]*(?= |$)")  # a cell that is itself a ratio ends in x

Figures = dict[tuple[str, str], float]  # by row and column


def one_round(checkout: Path, benchmark: str, homes: Path) -> Figures:
    python = str(checkout / ".venv/bin/python")
    command = [python, "-m", *BENCHMARKS[benchmark].split(), "--rounds", "1"]
    if benchmark == "requests":
        command += ["--homes", str(homes)]  # building a home takes longer than measuring it
        command += ["--seconds", "6"]  # in 2 s, paced streams make one wave, on a cold process
    printed = subprocess.check_output(command, cwd=checkout, text=True)
    figures: Figures = {}
    for head, _, *rows in _tables(printed):
        for row in rows:
            label = " ".join(cell for cell in row if cell[:1].isalpha())
            for column, cell in zip(head, row, strict=True):
                if number := _NUMBER.match(cell):
                    figures[label, column] = float(number[0].replace(",", ""))
    return figures


def ingest_round(checkout: Path, tree: Path, scratch: Path) -> Figures:
    # Only one of the two may have been installed with its bytecode, so each makes its own.
    env = os.environ | {"PYTHONPATH": str(checkout), "PYTHONPYCACHEPREFIX": str(scratch / "code")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    env["PYTHONSAFEPATH"] = "1"  # or the files beside the program would hide modules
    program = [checkout / ".venv/bin/python", HERE / "bench/ingest_once.py", tree]
    figures: Figures = {}
    with TemporaryDirectory() as folder:
        for row in ("first", "unchanged"):
            costs = _costs([*program, Path(folder, "home")], env)
            figures |= {(row, column): value for column, value in costs.items()}
    return figures


def _costs(command: list[Path], env: dict[str, str]) -> dict[str, float]:
    """Memory is sampled from here, where that costs the ingest nothing."""
    peak = 0.0
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as child:
        while child.poll() is None:
            peak = max(peak, private_mb([child.pid]))
            time.sleep(0.01)
        printed, _ = child.communicate()
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    wall, cpu = map(float, printed.split())
    return {"wall s": wall, "CPU s": cpu, "peak private MB": peak}


def _tables(printed: str) -> Iterator[list[list[str]]]:
    for is_table, lines in groupby(printed.splitlines(), lambda line: line.startswith("|")):
        if is_table:
            yield [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def comparison(ours: list[Figures], theirs: list[Figures]) -> str:
    rows = []
    for name in ours[0]:
        if all(each.get(name) for each in (*ours, *theirs)):
            here = [each[name] for each in ours]
            there = [each[name] for each in theirs]
            ratio = median(a / b for a, b in zip(here, there, strict=True))
            rows.append([*name, figure(here), figure(there), f"{ratio:.2f}x"])
    return table(["row", "figure", "here", "there", "ratio"], rows)


def main() -> None:
    cli = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    cli.add_argument("--rounds", type=int, default=5)
    cli.add_argument("--tree", type=Path, default=Path(sysconfig.get_path("stdlib")))
    cli.add_argument("checkout", type=Path)
    cli.add_argument("benchmark", choices=[*BENCHMARKS, "ingest"])
    options = cli.parse_args()

    def measure(checkout: Path, homes: str) -> Figures:
        if options.benchmark == "ingest":
            return ingest_round(checkout, options.tree.resolve(), Path(homes))
        return one_round(checkout, options.benchmark, Path(homes))

    ours: list[Figures] = []
    theirs: list[Figures] = []
    with TemporaryDirectory() as our_homes, TemporaryDirectory() as their_homes:
        turns = [(HERE, our_homes, ours), (options.checkout.resolve(), their_homes, theirs)]
        if options.benchmark == "ingest":
            for checkout, homes, _ in turns:
                measure(checkout, homes)  # which makes the bytecode, and is not counted
        for number in range(options.rounds):
            for checkout, homes, rounds in turns:
                rounds.append(measure(checkout, homes))
            turns.reverse()  # so that neither always goes first
            print(f"Round {number + 1} of {options.rounds} is done.", file=sys.stderr)
    print(comparison(ours, theirs))


if __name__ == "__main__":
    main()
