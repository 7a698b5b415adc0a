"""Recall's CPU time and memory on a large entity, beside a bare FTS5 query and a numpy scan.

The memories are made-up turns whose words follow Zipf's law. A scripted server supplies the
vectors, so no model's time is counted; the call to it is. Rounds are interleaved.
"""

import random
import sqlite3
import statistics
import time
import zlib
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from bench import servers
from bench.english import made_up_words
from bench.loadkit.proc import PrivatePeak
from bench.recall_parts import BareWords, add, ask, opened
from dume.runtime import Runtime

SIZE, QUERIES = 384, 60
SMALL, MIDDLING = 1000, 10_000


def measure_scale(folder: Path, count: int) -> None:
    with servers.scripted(_embeddings) as url:
        _apart(_fill, folder, url, count)
        megabytes = _apart(_peak_megabytes, folder, url)
        ms = _apart(_timings, folder, url, count)
    for name, each in ms.items():
        print(f"{name:44}{each:8.2f} ms of CPU")
    figures = {
        "recall / (bare FTS5 + scan)": ms["recall"] / (ms["FTS5"] + ms["scan"]),
        "small, beside the large / alone": ms["small"] / ms["small alone"],
        f"lexical at {MIDDLING:,}, ms": ms["middling, lexical"],
        "peak memory, MB": megabytes,
    }
    for name, figure in figures.items():
        print(f"{name:44}{figure:8.2f}")


def _apart(work: Callable[..., Any], *arguments: object) -> Any:
    """In a process of its own, so that neither the server nor a peer is counted."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _fill(folder: Path, url: str, count: int) -> None:
    with _dume(folder / "shared", url) as shared, _dume(folder / "alone", url) as alone:
        add(alone, "small", _turns(SMALL))
        for name, turns in ("small", SMALL), ("middling", MIDDLING), ("large", count):
            add(shared, name, memories := _turns(turns))
    with closing(sqlite3.connect(folder / "bare")) as db:
        BareWords(db, (each["content"] for each in memories))


def _peak_megabytes(folder: Path, url: str) -> float:
    peak = PrivatePeak()
    with _dume(folder / "shared", url) as runtime:
        for query in _queries():
            reply = ask(runtime, "large", query)
            assert (reply.mode, reply.pending, len(reply.results)) == ("hybrid", None, 10)
    return peak.mb


def _timings(folder: Path, url: str, count: int) -> dict[str, float]:
    matrix = np.random.default_rng(0).standard_normal((count, SIZE), np.float32)
    with (
        _dume(folder / "shared", url) as shared,
        _dume(folder / "alone", url) as alone,
        closing(sqlite3.connect(folder / "bare")) as db,
    ):
        return _medians(
            {
                "FTS5": partial(BareWords(db, ()).best, k=10),
                # einsum uses one thread, so CPU time is not inflated by others that spin.
                "scan": lambda _: np.argpartition(np.einsum("ij,j->i", matrix, matrix[0]), -10),
                "recall": partial(ask, shared, "large"),
                "middling, lexical": partial(ask, shared, "middling", lexical=True),
                "small": partial(ask, shared, "small"),
                "small alone": partial(ask, alone, "small"),
            }
        )


def _medians(ways: Mapping[str, Callable[[str], object]]) -> dict[str, float]:
    spent: dict[str, list[float]] = {name: [] for name in ways}
    chance = random.Random(2)
    for query in _queries():
        for name in chance.sample(list(ways), len(ways)):
            start = time.process_time()
            ways[name](query)
            spent[name].append(1000 * (time.process_time() - start))
    return {name: statistics.median(times) for name, times in spent.items()}


def _dume(home: Path, url: str) -> Runtime:
    return opened(home, "upstream", embedding_model="scripted", embedding_base_url=url)


def _turns(count: int) -> list[dict[str, Any]]:
    chance = random.Random(0)
    return [
        {
            "content": made_up_words(chance, chance.randint(6, 24)),
            "speaker": ("Ada", "Bo")[n % 2],
            "thread": f"sitting-{n // 20}",
            "occurred_at": 1_600_000_000 + n // 20 * 20_000,
        }
        for n in range(count)
    ]


def _queries() -> list[str]:
    chance = random.Random(1)
    return [f"What did Ada say of {made_up_words(chance, 5)}?" for _ in range(QUERIES)]


def _embeddings(request: Any) -> httpx.Response:
    data = [{"embedding": _vector(text).tolist()} for text in request["input"]]
    return httpx.Response(200, json={"data": data})


def _vector(text: str) -> Any:
    return np.random.default_rng(zlib.crc32(text.encode())).integers(-99, 100, SIZE)
