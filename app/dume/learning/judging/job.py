"""Follows the change feed, and has each new or changed memory reviewed."""

import time
from collections import deque
from collections.abc import Callable

from dume.core.names import Entity
from dume.kinds.memories.model import decode_memory
from dume.learning.judging.progress import read_progress, save_progress
from dume.learning.judging.review import Review, Rivals, UnansweredError, wants_review
from dume.models.judge import Judge
from dume.records.commit import Records
from dume.store.contract import Tenant
from dume.store.spaces import Space

_BATCH = 32  # then other jobs have their turn
_LONGEST_PAUSE = 600.0


class ReviewJob:
    name = "judge"

    def __init__(self, records: Records, judge: Judge, rivals: Rivals, pause: float = 2.0) -> None:
        """After a failure it rests for `pause` seconds, doubled for each further one."""
        self._records, self._store = records, records.store
        self._judge, self._rivals = judge, rivals
        self._first_pause = self._pause = pause
        self._resumes = 0.0
        self._waiting: deque[tuple[Tenant, bytes]] = deque()
        self._seen = 0  # whatever wants review up to this revision is done or waiting

    def is_due(self, tick: Callable[[], None]) -> bool:
        stored = read_progress(self._store, self.name)
        if stored >= self._seen:  # another process has done what was waiting here
            self._waiting.clear()
            self._seen = stored
        if not self._waiting:
            self._gather(tick)
        return bool(self._waiting) and time.monotonic() >= self._resumes

    def run(self, tick: Callable[[], None]) -> None:
        for _ in range(min(_BATCH, len(self._waiting))):
            tick()
            if not self._review(*self._waiting[0], tick):
                return
            self._waiting.popleft()
        if not self._waiting and self._seen > read_progress(self._store, self.name):
            save_progress(self._store, self.name, self._seen)

    def _gather(self, tick: Callable[[], None]) -> None:
        """Whole revisions only, since the cursor cannot point inside one."""
        for change in self._store.changes(self._seen):
            tick()
            if change.revision > self._seen and len(self._waiting) >= _BATCH:
                return
            self._seen = change.revision
            is_memory = change.space == Space.MEMORY
            if is_memory and change.value and wants_review(decode_memory(change.value)):
                self._waiting.append((change.tenant, change.key))

    def _review(self, tenant: Tenant, key: bytes, tick: Callable[[], None]) -> bool:
        review = Review(self._records, self._judge, self._rivals, tenant, owner_of(key), tick)
        try:
            if review.run(key):
                self._pause = self._first_pause
        except UnansweredError:
            self._resumes = time.monotonic() + self._pause
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            return False
        return True


def owner_of(cell_key: bytes) -> Entity:
    """Unnamed: an entity that has a memory exists, so its name is never needed to write to it."""
    return Entity("", cell_key[:16])
