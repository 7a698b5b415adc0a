"""Labelled links between memories. Each is stored under both its ends, so either finds it."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec import Struct, msgpack

from dume.core.errors import InvalidError
from dume.core.names import Entity, name_hash
from dume.kinds.memories.ids import id_of, key_of
from dume.kinds.memories.model import NUMBER
from dume.kinds.memories.reading import read_memory
from dume.records.edit import Edit
from dume.store.contract import Cell, Snapshot
from dume.store.spaces import Space

Direction = Literal["out", "in", "both"]

DEFAULT_LABEL = "related"

_OUT, _IN = b"\0", b"\1"
_PREFIXES = {"out": _OUT, "in": _IN, "both": b""}


class Link(NamedTuple):
    src: str
    dst: str
    label: str


class _Stored(Struct, frozen=True):
    label: str


_decode = msgpack.Decoder(_Stored).decode


class Step(NamedTuple):
    """A memory that a walk reached, and the link that led to it."""

    id: str
    depth: int
    link: Link


def add_link(edit: Edit, src_id: str, dst_id: str, label: str) -> Link:
    """Both memories must exist. Adding a link again changes nothing."""
    src, dst = (read_memory(edit.draft, edit.entity, each).id for each in (src_id, dst_id))
    if src == dst:
        raise InvalidError("A link joins two different memories.")
    link = Link(src, dst, label or DEFAULT_LABEL)
    if not has_link(edit.draft, edit.entity, link):
        for key in cell_keys(edit.entity, link):
            edit.draft.put(Space.LINK, key, msgpack.encode(_Stored(link.label)))
        _log(edit, "link", link)
    return link


def remove_link(edit: Edit, link: Link) -> None:
    if has_link(edit.draft, edit.entity, link):
        for key in cell_keys(edit.entity, link):
            edit.draft.delete(Space.LINK, key)
        _log(edit, "unlink", link)


def park_links(edit: Edit, memory_id: str) -> None:
    """They wait out of sight, since their two ends may be restored in either order."""
    for cell in list(edit.draft.scan(Space.LINK, edit.entity.id + key_of(memory_id))):
        _move(edit, cell, Space.LINK, Space.LINK_PARKED)


def unpark_links(edit: Edit, memory_id: str) -> None:
    """Those whose other end exists."""
    for cell in list(edit.draft.scan(Space.LINK_PARKED, edit.entity.id + key_of(memory_id))):
        if edit.draft.get(Space.MEMORY, edit.entity.id + cell.key[33:49]):
            _move(edit, cell, Space.LINK_PARKED, Space.LINK)


def erase_parked_links(edit: Edit, key: bytes) -> None:
    """`key` is one link's, or a memory's for all of its links."""
    for cell in list(edit.draft.scan(Space.LINK_PARKED, edit.entity.id + key)):
        for cell_key in cell_keys(edit.entity, link_in(cell)):
            edit.draft.delete(Space.LINK_PARKED, cell_key)


def _move(edit: Edit, cell: Cell, source: Space, target: Space) -> None:
    for key in cell_keys(edit.entity, link_in(cell)):
        edit.draft.delete(source, key)
        edit.draft.put(target, key, cell.value)


def has_link(snapshot: Snapshot, entity: Entity, link: Link) -> bool:
    return snapshot.get(Space.LINK, cell_keys(entity, link)[0]) is not None


def _log(edit: Edit, action: str, link: Link) -> None:
    """A link's image is the link itself, whichever way it changed."""
    edit.log(NUMBER, link_key(edit.entity, link), action, msgpack.encode(link))


def link_key(entity: Entity, link: Link) -> bytes:
    """By which the journal knows it."""
    return cell_keys(entity, link)[0][16:]


def links_at(snapshot: Snapshot, entity: Entity, keys: Iterable[bytes]) -> dict[bytes, Link]:
    """Those that exist. A memory's own key, being shorter, finds none."""
    found = {}
    for key in keys:
        if raw := snapshot.get(Space.LINK, entity.id + key):
            found[key] = link_in(Cell(entity.id + key, raw, 0))
    return found


def list_links(snapshot: Snapshot, entity: Entity) -> Iterator[Link]:
    """Each of the entity's links, once."""
    cells = snapshot.scan(Space.LINK, entity.id)
    return (link_in(cell) for cell in cells if cell.key[32:33] == _OUT)


def links_of(
    snapshot: Snapshot, entity: Entity, memory_id: str, direction: Direction = "both"
) -> Iterator[Link]:
    prefix = entity.id + key_of(memory_id) + _PREFIXES[direction]
    return map(link_in, snapshot.scan(Space.LINK, prefix))


def walk(
    snapshot: Snapshot,
    entity: Entity,
    start_id: str,
    depth: int,
    direction: Direction = "both",
    label: str | None = None,
) -> Iterator[Step]:
    """Lazily, nearest first, and to each memory once."""
    start = read_memory(snapshot, entity, start_id).id
    seen, waiting = {start}, deque([(start, 0)])
    while waiting and waiting[0][1] < depth:
        here, distance = waiting.popleft()
        for link in links_of(snapshot, entity, here, direction):
            there = link.dst if link.src == here else link.src
            if there not in seen and label in (None, link.label):
                seen.add(there)
                waiting.append((there, distance + 1))
                yield Step(there, distance + 1, link)


def cell_keys(entity: Entity, link: Link) -> tuple[bytes, bytes]:
    src, dst, label = key_of(link.src), key_of(link.dst), name_hash(link.label)
    return entity.id + src + _OUT + dst + label, entity.id + dst + _IN + src + label


def link_in(cell: Cell) -> Link:
    here, there, label = id_of(cell.key[16:32]), id_of(cell.key[33:49]), _decode(cell.value).label
    return Link(here, there, label) if cell.key[32:33] == _OUT else Link(there, here, label)
