"""Running totals of a whole home, which every worker adds to. No label is a client's text."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from sqlite3 import Connection

from dume.telemetry.records import TurnRecord

BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, float("inf"))
SILENT_SECONDS = 5  # a worker with open streams that is silent for longer has died

Count = tuple[str, str, str, float]  # a name, two labels and an amount

_TOKEN_KINDS = ("in", "out", "cached", "added", "saved")
_DIRECTIVES = ("human_committed", "human_rejected", "assistant_committed", "assistant_rejected")
_kind_of = attrgetter("api", "status", "rendering", "estimated")


def add_counts(
    db: Connection, records: Sequence[TurnRecord], others: Sequence[tuple[str, int]]
) -> None:
    """`others` are the door and status of each request that was no turn."""
    alike = defaultdict(list)
    for record in records:
        alike[_kind_of(record)].append(record)
    totals: defaultdict[tuple[str, str, str], float] = defaultdict(float)
    for group in alike.values():
        for name, first, second, amount in _counts(group):
            totals[name, first, second] += amount
    for (door, status), number in Counter(others).items():
        totals["others", door, str(status)] = number
    db.executemany(
        """INSERT INTO counters VALUES (?, ?, ?, ?)
        ON CONFLICT (name, first, second) DO UPDATE SET value = value + excluded.value""",
        [(*key, amount) for key, amount in totals.items() if amount],
    )


def read_counts(db: Connection) -> list[Count]:
    return db.execute("SELECT * FROM counters ORDER BY name, first, second").fetchall()


def report_streams(db: Connection, worker: str, streams: int, now: float) -> None:
    db.execute("DELETE FROM workers WHERE id = ? OR seen < ?", (worker, now - SILENT_SECONDS))
    if streams:
        db.execute("INSERT INTO workers VALUES (?, ?, ?)", (worker, streams, now))


def read_streams(db: Connection) -> int:
    return int(db.execute("SELECT total(streams) FROM workers").fetchone()[0])


def _counts(alike: list[TurnRecord]) -> Iterator[Count]:
    first = alike[0]
    columns = dict(zip(TurnRecord._fields, zip(*alike, strict=True), strict=True))
    yield "requests", first.api, str(first.status), len(alike)
    if first.rendering:
        yield "renderings", first.rendering, "", len(alike)
    for kind in _TOKEN_KINDS:
        estimated = first.estimated or kind in ("added", "saved")
        yield "tokens", kind, "estimate" if estimated else "usage", sum(columns[f"tokens_{kind}"])
    for column in _DIRECTIVES:
        origin, outcome = column.split("_")
        yield "directives", origin, outcome, sum(columns[column])
    yield from _durations(first.api, sorted(columns["duration_ms"]))


def _durations(api: str, ordered_ms: list[float]) -> Iterator[Count]:
    yield "seconds", api, "", sum(ordered_ms) / 1000
    ends = [0, *(bisect_right(ordered_ms, bound * 1000) for bound in BUCKETS)]
    for bound, (start, end) in zip(BUCKETS, pairwise(ends), strict=True):
        yield "durations", api, str(bound), end - start
