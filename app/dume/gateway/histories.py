"""The long conversations that this worker has lately read, each for the key that sent it."""

import time
from contextlib import suppress
from typing import NamedTuple

from dume.access.grant import Grant
from dume.access.incoming import Incoming
from dume.core.errors import DumeError
from dume.projects.layers import Layers
from dume.store.contract import Store, Tenant
from dume.wire.body import Body
from dume.wire.dialect import Dialect
from dume.wire.history import History, Reading, Repeat, longest_repeat, read_prompt

MAX_BYTES = 96 << 20

_SHORTEST_BODY = 16 << 10  # a shorter one is read as quickly as it is found
_MOST = 128
_IDLE_SECONDS = 600
_REWRITTEN = 8  # messages at its end that a conversation's next request may have changed


class _Kept(NamedTuple):
    history: History
    sender: tuple[Tenant, object]
    layers: Layers
    forgot_at: int
    until: float


class Histories:
    """Only the event loop uses it."""

    def __init__(self, store: Store, max_bytes: int = MAX_BYTES) -> None:
        self._store = store
        self._max_bytes = max_bytes
        self._kept: tuple[_Kept, ...] = ()  # the newest first

    def __len__(self) -> int:
        return len(self._kept)

    def repeat_in(self, dialect: Dialect, request: Incoming) -> Repeat | None:
        if len(request.body) < _SHORTEST_BODY or not self._kept:
            return None
        sender = _sender(request.grant)
        own = (each.history for each in self._kept if each.sender == sender)
        return longest_repeat(dialect, request.body, own)

    def keep(self, reading: Reading, grant: Grant, layers: Layers, forgot_at: int) -> None:
        history = reading.history
        if history is None or history.size > self._max_bytes // 2:
            return
        kept = [_Kept(history, _sender(grant), layers, forgot_at, time.monotonic() + _IDLE_SECONDS)]
        room = self._max_bytes - history.size
        replaced = reading.continues if _goes_on_from(history, reading.continues) else None
        for each in self._kept[: _MOST - 1]:
            if each.history is not replaced and each.history.size <= room:
                room -= each.history.size
                kept.append(each)
        self._kept = tuple(kept)

    def sweep(self) -> None:
        """Drop those that are idle, and those of an entity that has since forgotten anything."""
        self._kept = tuple(filter(self._may_stay, self._kept))

    def _may_stay(self, kept: _Kept) -> bool:
        with suppress(DumeError), self._store.read(kept.sender[0]) as snapshot:
            is_unchanged = kept.layers.forgot_at(snapshot) == kept.forgot_at
            return is_unchanged and time.monotonic() < kept.until
        return False


def read_request(dialect: Dialect, request: Incoming, repeat: Repeat | None) -> Reading:
    if len(request.body) < _SHORTEST_BODY:
        return Reading(dialect.read(Body(request.body)))
    return read_prompt(dialect, request.body, repeat)


def _sender(grant: Grant) -> tuple[Tenant, object]:
    return grant.tenant, grant.key_id


def _goes_on_from(history: History, earlier: History | None) -> bool:
    """Otherwise it is a branch, and the earlier one may yet go on."""
    if earlier is None:
        return False
    place = max(len(earlier.items) - _REWRITTEN, 1) - 1
    return place < len(history.items) and history.items[place] is earlier.items[place]
