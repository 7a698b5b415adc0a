"""Dreams on a timer, for every entity of every tenant."""

import time
from collections.abc import Callable, Iterator

from dume.learning.dream import Dream
from dume.learning.judging.job import owner_of
from dume.learning.judging.progress import read_progress, save_progress
from dume.models.judge import Judge
from dume.records.commit import Records
from dume.records.policy import Author
from dume.store.spaces import Space

_SETTLING = 300.0  # seconds after start-up, so that a server restarted daily still dreams


class DreamJob:
    name = "dream"

    def __init__(self, records: Records, judge: Judge | None, seconds: float) -> None:
        self._records, self._store = records, records.store
        self._judge, self._seconds = judge, seconds
        self._next = time.time() + min(seconds, _SETTLING)

    def is_due(self, tick: Callable[[], None]) -> bool:
        """A look that finds nothing is noted only in this process."""
        if time.time() < self._next or self._dreamt_lately():
            return False
        self._next = time.time() + self._seconds
        if not any(dream.plan() for dream in self._dreams(tick)):
            return False
        self._next = time.time() + min(self._seconds, _SETTLING)  # in case it cannot run now
        return True

    def run(self, tick: Callable[[], None]) -> None:
        if not self._dreamt_lately():
            for dream in self._dreams(tick):
                dream.run()
            save_progress(self._store, self.name, int(time.time()))

    def _dreamt_lately(self) -> bool:
        return 0 <= time.time() - read_progress(self._store, self.name) < self._seconds

    def _dreams(self, tick: Callable[[], None]) -> Iterator[Dream]:
        for tenant in self._store.tenants():
            with self._store.read(tenant) as snapshot:
                owners = [owner_of(cell.key) for cell in snapshot.scan(Space.ENTITY)]
            for owner in owners:
                tick()
                yield Dream(
                    self._records, Author.upkeep(self.name, tenant), owner, self._judge, tick
                )
