"""Keeps a server's assets/ in line with the change feed, whichever node or process commits.

Every node has files of its own, so this takes no lease. It stores no position either: it starts by
comparing every copy with the store, which also covers whatever happened while it was stopped.
"""

import logging
from pathlib import Path

from dume.core.errors import StoreError
from dume.ops.mirrors import align_mirrors, follow_changes
from dume.store.contract import KEPT_REVISIONS, Store
from dume.surfaces.jobs.runner import Runner

log = logging.getLogger(__name__)

_REST_AFTER_FAILURE = 60


class Mirroring(Runner):
    def __init__(self, home: Path, store: Store, pause: float = 0.5) -> None:
        self._home, self._store, self._pause = home, store, pause
        self._seen: int | None = None  # None until every copy has been compared
        super().__init__("dume-mirroring")

    def step(self) -> bool:
        """False if a file could not be changed; the next step then compares everything."""
        seen, self._seen = self._seen, None
        if not self._store.ready:
            return True
        head, wanted = self._store.head(), self._is_running
        if seen is None or not head - KEPT_REVISIONS <= seen <= head:
            done = align_mirrors(self._home, self._store, wanted)
        else:
            done = seen == head or follow_changes(self._home, self._store, seen, wanted)
        self._seen = head if done else None
        return done

    def _is_running(self) -> bool:
        return not self._stopping.is_set()

    def _work(self) -> None:
        while self._is_running():
            self._stopping.wait(self._pause if self._attempt() else _REST_AFTER_FAILURE)

    def _attempt(self) -> bool:
        try:
            return self.step()
        except StoreError:  # requests report it, and it may pass at any moment
            return True
        except Exception:
            if self._is_running():
                log.exception("The copies under assets/ were not updated; that is tried again.")
            return False
