"""The change feed as events.

A change to a register is told in full. Anything else is told as its kind alone, once for each
entity and revision, and a listener reads what it needs.
"""

from collections import deque
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from dume.access.grant import Grant
from dume.core.names import Entity
from dume.kinds import KINDS
from dume.kinds.registers.history import decode_entry
from dume.ops.register_views import Event
from dume.records.entities import read_entity
from dume.store.contract import CellChange, Snapshot, Store, Tenant
from dume.store.spaces import Space

_CELLS_A_READ = 5000
_EVENTS_A_BATCH = 200
_BYTES_A_BATCH = 256 * 1024
EVENT_TYPES = {
    Space.HISTORY: "FORGET",  # only forgetting and retention delete or rewrite history
    Space.GONE: "FORGET",
    **{space: event for kind in KINDS for space, event in kind.events.items()},
}


class Notice(NamedTuple):
    """An event still to be told. It holds no value, which might be forgotten meanwhile."""

    revision: int
    kind: str | None  # None for a change to a register
    key: bytes  # of that change's history cell, or else the entity


class Told(NamedTuple):
    event: dict[str, Any]
    ends_revision: bool


def notices_after(
    store: Store, tenant: Tenant, only: Entity | None, after: int
) -> tuple[deque[Notice], int]:
    """The next whole revisions' notices, and the last revision that they cover."""
    prefix, through = only.id if only else b"", store.head()
    notices: dict[Notice, None] = {}
    cells = 0
    for revision, changes in groupby(store.changes(after), key=lambda change: change.revision):
        if cells >= _CELLS_A_READ:
            through = revision - 1
            break
        for change in changes:
            cells += 1
            if (
                change.tenant == tenant
                and change.space in EVENT_TYPES
                and change.key.startswith(prefix)
            ):
                notices.update(dict.fromkeys(_notices_of(change, after)))
        through = max(through, revision)
    return deque(sorted(notices, key=lambda notice: notice.revision)), through


def _notices_of(change: CellChange, after: int) -> Iterator[Notice]:
    if change.space == Space.GONE and change.key[16:]:  # the entity's own cell tells of it
        return
    if change.space == Space.HISTORY and change.value is not None:
        # Forgetting can rewrite an old entry, which brings it round again in the feed.
        written = int.from_bytes(change.key[16:24])
        if written > after:
            yield Notice(written, None, change.key)
        if written == change.revision:
            return
    yield Notice(change.revision, EVENT_TYPES[change.space], change.key[:16])


def take_batch(store: Store, grant: Grant, notices: deque[Notice]) -> list[Told]:
    """Describe the first notices and remove them: few, however large their commit was."""
    batch: list[Told] = []
    size = 0
    with store.read(grant.tenant) as snapshot:
        while notices and len(batch) < _EVENTS_A_BATCH and size < _BYTES_A_BATCH:
            notice = notices.popleft()
            is_reached = grant.reaches(Entity("", notice.key[:16]))
            if is_reached and (event := _described(snapshot, notice)):
                size += len(str(event.get("human_value")))
                last = not notices or notices[0].revision != notice.revision
                batch.append(Told(event, last))
    return batch


def _described(snapshot: Snapshot, notice: Notice) -> dict[str, Any] | None:
    entity = Entity("", notice.key[:16])
    info = read_entity(snapshot, entity)
    name = info.name if info else entity.uuid
    if notice.kind:
        whose = {"entity_id": name, "canonical_uuid": entity.uuid}
        return {"type": notice.kind, **whose, "revision": notice.revision}
    raw = snapshot.get(Space.HISTORY, notice.key)
    return _mutation(raw, name) if raw else None


def _mutation(raw: bytes, entity_name: str) -> dict[str, Any]:
    entry = decode_entry(raw)
    event = Event.of_register(entry, entity_name).model_dump()
    if entry.value is None:
        return event | {"type": "MUTATION_UNSET"}
    return event | {"type": "MUTATION_MARK"} if entry.action == "mark" else event
