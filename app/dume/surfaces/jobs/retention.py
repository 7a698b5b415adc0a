"""The timed job that deletes what has been kept long enough, of every tenant."""

import time
from collections.abc import Callable

from dume.core.moments import DAY
from dume.records.commit import Records
from dume.records.policy import Author
from dume.records.retention import Ages, expired

_SETTLING = 300.0  # seconds after start-up, and before another try


class RetentionJob:
    name = "retention"

    def __init__(self, records: Records, clock: Callable[[], float] = time.time) -> None:
        self._records = records
        self._clock = clock
        settings = records.settings
        days = (settings.history_days, settings.idempotency_days, settings.capture_days)
        self._periods = [each * DAY for each in days]
        self._pause = min([DAY, *(period / 4 for period in self._periods if period)])
        self._look_again(_SETTLING)

    def is_due(self, tick: Callable[[], None]) -> bool:
        """A look that finds nothing is noted only in this process."""
        if self._clock() < self._next or not self._records.store.ready:
            return False
        found = any(any(expired(ages, self._records.kinds)) for ages in self._tenants(tick))
        self._look_again(_SETTLING if found else DAY)
        return found

    def run(self, tick: Callable[[], None]) -> None:
        for ages in self._tenants(tick):
            author = Author.upkeep(self.name, ages.tenant)
            for entity, change in expired(ages, self._records.kinds):
                self._records.commit(author, entity, change)
                tick()
        self._look_again(DAY)

    def _look_again(self, at_most: float) -> None:
        self._next = self._clock() + min(self._pause, at_most)

    def _tenants(self, tick: Callable[[], None]) -> list[Ages]:
        store, now = self._records.store, self._clock()
        return [Ages(store, tenant, tick, now, *self._periods) for tenant in store.tenants()]
