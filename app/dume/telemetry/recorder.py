"""A request appends its record in memory, and one thread takes them to the ledger in batches."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from sqlite3 import Connection
from typing import TypeVar

from dume.store.sqlite_file import transaction
from dume.telemetry.counters import add_counts, report_streams
from dume.telemetry.ledger import open_ledger
from dume.telemetry.records import TurnRecord
from dume.telemetry.turns import MAX_TURNS, add_turns, expire_turns

T = TypeVar("T")

log = logging.getLogger(__name__)

_BATCH_SECONDS = 0.25
_MAX_WAITING = 50_000


class Recorder:
    def __init__(self, folder: Path, max_age: float, max_turns: int = MAX_TURNS) -> None:
        self.streams = 0  # open in this process; only the event loop changes it
        self._ledger, self._max_age, self._max_turns = open_ledger(folder), max_age, max_turns
        self._waiting: deque[TurnRecord] = deque(maxlen=_MAX_WAITING)
        self._others: deque[tuple[str, int]] = deque(maxlen=_MAX_WAITING)
        self._worker, self._reported_streams = os.urandom(8).hex(), 0
        self._failing = False
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="dume-telemetry", daemon=True)
        self._thread.start()

    def add(self, record: TurnRecord) -> None:
        self._waiting.append(record)

    def count_request(self, door: str, status: int) -> None:
        """For a request that is no turn. `door` is one of a few fixed words."""
        self._others.append((door, status))

    def read(self, query: Callable[[Connection], T]) -> T:
        """Sees all that this process has added, and nothing that has expired."""
        with self._lock:
            self._write()
            return self._ledger.use(query)

    def forget(self, scope: bytes) -> None:
        self.read(lambda db: db.execute("DELETE FROM turns WHERE scope = ?", (scope,)).rowcount)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        with self._lock:
            self._ledger.close()

    def _run(self) -> None:
        while not self._closing.wait(_BATCH_SECONDS):
            self._write_news()
        self._write_news()

    def _write_news(self) -> None:
        if not (self._waiting or self._others or self.streams or self._reported_streams):
            return
        try:
            with self._lock:
                self._write()
            self._failing = False
        except Exception as error:  # noqa: BLE001 (the thread must outlive any failure)
            if not self._failing:
                log.warning("Turns are going uncounted. %s", error)
            self._failing = True

    def _write(self) -> None:
        records = [self._waiting.popleft() for _ in range(len(self._waiting))]
        others = [self._others.popleft() for _ in range(len(self._others))]
        self._reported_streams = self.streams
        self._ledger.use(lambda db: self._commit(db, records, others))

    def _commit(
        self, db: Connection, records: list[TurnRecord], others: list[tuple[str, int]]
    ) -> None:
        now = time.time()
        with transaction(db, "IMMEDIATE"):
            add_turns(db, [record for record in records if record.scope])
            add_counts(db, records, others)
            report_streams(db, self._worker, self._reported_streams, now)
            expire_turns(db, int(max(now - self._max_age, 0) * 1e6), self._max_turns)
