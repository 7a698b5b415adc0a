"""The code graph against jedi and the TypeScript compiler, and beside BM25 and droste-memory.

python -m bench.code --droste PYTHON [--python PACKAGE...] [--typescript NODE_MODULES PACKAGE...]
python -m bench.code --scale

PYTHON is the interpreter of a venv with droste-memory. NODE_MODULES holds `typescript` and npm
packages that ship their `src`. The Python resolver was tuned on httpx, click and requests.

An edge is a distinct pair of caller and callee, and one that the gold lacks counts as wrong. For
neighbour recall, a query is a name with one definition, and the wanted answers are its callers and
callees in the gold. Times are median CPU seconds of a whole ingest with its graph, in a fresh
process, without embeddings. `--scale` ingests copies of a package, each under its own name, once.
"""

import argparse
import random
import re
import shutil
import statistics
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bench import code_peers
from bench.code_gold import Calls, Spot, installed, python_calls
from bench.ingest import alone
from bench.typescript_gold import call_edges
from dume.access.grant import OPEN_GRANT
from dume.code.building import build
from dume.core.names import Entity
from dume.core.tags import BYTES_PER_TOKEN
from dume.intake.crawl import Crawl
from dume.intake.jobs import PathJob
from dume.ops.code import CodeContext, CodeMap, code_context, code_map, codebase_of
from dume.ops.ingest import run_ingest
from dume.ops.operation import Call
from dume.runtime import Runtime
from dume.settings import load_settings

HELD_OUT = ["urllib3", "markdown_it", "starlette", "uvicorn", "rich"]


class Figure(NamedTuple):
    name: str
    value: float


@contextmanager
def opened(home: Path) -> Iterator[Call]:
    with Runtime(load_settings(home=home, embedder="off")) as runtime:
        yield Call(runtime, OPEN_GRANT, Entity.named("bench"), "cli")


def index(folder: Path, home: Path) -> None:
    with opened(home) as call:
        run_ingest(call, PathJob(Crawl(folder)))
        build(codebase_of(call))


@contextmanager
def ingested(source: Path) -> Iterator[tuple[Path, Call]]:
    """A copy, since ingest passes over what lies in a venv or in node_modules."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, home = Path(scratch, source.name).resolve(), Path(scratch, "home")
        shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__pycache__"))
        index(folder, home)
        with opened(home) as call:
            yield folder, call


def graph_calls(call: Call) -> Calls:
    graph = CodeMap.model_validate(code_map(call, {"limit": 500_000}))
    spots = [
        (graph.files[file][1], 0 if kind == "module" else line)
        for file, _, kind, line, _ in graph.symbols
    ]
    return {(spots[one], spots[other]) for one, other, kind in graph.edges if kind == "calls"}


def accuracy(found: Calls, gold: Calls) -> Iterator[Figure]:
    print(f"  {len(found):,} call edges; {len(gold):,} in the gold")
    yield Figure("precision", len(found & gold) / max(len(found), 1))
    yield Figure("recall", len(found & gold) / len(gold))


def questions(
    gold: Calls, defined: dict[Spot, code_peers.Defined], count: int
) -> dict[str, set[Spot]]:
    uses = Counter(each.name for each in defined.values())
    neighbours: dict[str, set[Spot]] = defaultdict(set)
    for one, other in (pair for edge in gold for pair in (edge, edge[::-1])):
        if one != other and {one, other} <= defined.keys() and uses[defined[one].name] == 1:
            neighbours[defined[one].name].add(other)
    names = random.Random(0).sample(sorted(neighbours), min(count, len(neighbours)))
    return {name: neighbours[name] for name in names}


def speed(folder: Path, droste: Path, rounds: int) -> Iterator[Figure]:
    ours, theirs = [], []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as home:
            ours.append(alone(partial(index, folder, Path(home))).cpu)
        theirs.append(code_peers.droste(droste, folder, [], 0)[0])
    yield Figure("index seconds, droste-memory", statistics.median(theirs))
    yield Figure("index seconds, Dume", statistics.median(ours))
    yield Figure("times as fast", statistics.median(theirs) / statistics.median(ours))


def python_package(package: str, options: argparse.Namespace) -> Iterator[Figure]:
    gold = python_calls(installed(package))
    with ingested(installed(package)) as (folder, call):
        yield from accuracy(graph_calls(call), gold)
        defined = code_peers.definitions_in(folder)
        asked = questions(gold, defined, options.queries)
        names, room = list(asked), options.budget * BYTES_PER_TOKEN
        ours = [code_context(call, {"query": name, "budget": options.budget}) for name in names]
        _, theirs = code_peers.droste(options.droste, folder, names, room)
        searched = code_peers.bm25(folder, names, room)
        yield from speed(folder, options.droste, options.rounds)

    def recall(contexts: list[str]) -> float:
        return statistics.mean(
            statistics.mean(code_peers.shows(context, spot, defined[spot]) for spot in wanted)
            for context, wanted in zip(contexts, asked.values(), strict=True)
        )

    peers = {"BM25": recall(searched), "droste-memory": recall(theirs)}
    yield from (Figure(f"neighbour recall, {name}", value) for name, value in peers.items())
    own = recall([CodeContext.model_validate(each).context for each in ours])
    yield Figure("neighbour recall, Dume", own)


def typescript_package(package: str, node_modules: Path) -> Iterator[Figure]:
    source = node_modules / package / "src"
    gold = {((a, b), (c, d)) for a, b, c, d in call_edges(source, node_modules)}
    with ingested(source) as (_, call):
        yield from accuracy(graph_calls(call), gold)


def write_copies(source: Path, target: Path, at_least: int) -> int:
    """Returns the lines written. Each copy imports itself, and no two files are the same."""
    texts = {file.relative_to(source): file.read_text("utf-8") for file in source.rglob("*.py")}
    lines = sum(text.count("\n") + 1 for text in texts.values())
    copies = range(-(-at_least // lines))
    for name in (f"{source.name}{copy}" for copy in copies):
        for path, text in texts.items():
            (file := target / name / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(re.sub(rf"\b{source.name}\b", name, text) + f"# {name}\n", "utf-8")
    return lines * len(copies)


def scale(package: str) -> Iterator[Figure]:
    rates = []
    for at_least in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            tree = Path(scratch, "tree").resolve()
            lines = write_copies(installed(package), tree, at_least)
            cost = alone(partial(index, tree, Path(scratch, "home")))
        rates.append(cost.cpu / lines)
        yield Figure(f"{lines:,} lines: seconds", cost.cpu)
        yield Figure(f"{lines:,} lines: peak resident MB", cost.megabytes)
    yield Figure("time a line, large / small", rates[1] / rates[0])


def runs(options: argparse.Namespace) -> Iterator[tuple[str, Iterator[Figure]]]:
    if options.scale:
        yield f"copies of {options.scale}", scale(options.scale)
        return
    yield from ((package, python_package(package, options)) for package in options.python)
    for package in options.typescript[1:]:
        yield package, typescript_package(package, Path(options.typescript[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--droste", type=lambda path: Path(path).absolute(), metavar="PYTHON")
    parser.add_argument("--python", nargs="*", default=HELD_OUT, metavar="PACKAGE")
    parser.add_argument("--typescript", nargs="+", default=[], metavar=("NODE_MODULES", "PACKAGE"))
    parser.add_argument("--budget", type=int, default=1500)
    parser.add_argument("--queries", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", nargs="?", const="rich", metavar="PACKAGE")
    options = parser.parse_args()
    if options.python and not (options.scale or options.droste):
        parser.error("Python packages are measured beside droste-memory: give --droste")
    for title, figures in runs(options):
        print(title)
        for name, value in figures:
            print(f"  {name:36} {value:9.3f}", flush=True)


if __name__ == "__main__":
    main()
