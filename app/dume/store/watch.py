"""When each entity last changed, by the change feed, so whichever process changed it."""

import threading
from collections.abc import Iterable
from contextlib import closing

from dume.store.cells import KEY_OFFSET, SPACE_OFFSET
from dume.store.contract import Store, Tenant
from dume.store.spaces import TENANT_SPACES, Space

_MOST_CHANGES = 2000  # at one look; it is then quicker to take everything for changed
_MOST_ENTITIES = 20_000
_ENTITY = slice(KEY_OFFSET, KEY_OFFSET + 16)


class Watch:
    """It may name too late a revision, but never too early a one. Threads may share it."""

    def __init__(self, store: Store, ignored: Iterable[Space]) -> None:
        self._store = store
        self._ignored = TENANT_SPACES.union(ignored)
        self._lock = threading.Lock()
        self._seen = 0
        self._oldest = 0  # any entity may have changed then
        self._changed: dict[bytes, int] = {}

    def changed_at(self, tenant: Tenant, entity_id: bytes, revision: int) -> int:
        """It knows of every change up to that `revision`, at the least."""
        with self._lock:
            if revision > self._seen:
                self._catch_up(revision)
            return self._changed.get(tenant + entity_id, self._oldest)

    def _catch_up(self, revision: int) -> None:
        is_in_reach = revision - self._seen < _MOST_CHANGES and len(self._changed) < _MOST_ENTITIES
        if not (is_in_reach and self._follow_feed()):
            self._changed.clear()
            self._oldest = revision = self._store.head()
        self._seen = revision

    def _follow_feed(self) -> bool:
        with closing(self._store.addresses_changed(self._seen)) as changes:
            for count, (revision, address) in enumerate(changes):
                if count == _MOST_CHANGES:
                    return False
                if address[SPACE_OFFSET] not in self._ignored:
                    self._changed[address[:SPACE_OFFSET] + address[_ENTITY]] = revision
        return True
