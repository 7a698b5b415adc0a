"""A memory's id: `mem_` and a ULID, whose 16 bytes are its cell's key and sort by time."""

import re
import secrets
from collections.abc import Iterator
from itertools import count

from dume.core.errors import NotFoundError, excerpt

PREFIX = "mem_"

_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_TO_BASE32 = str.maketrans(_CROCKFORD, "0123456789ABCDEFGHIJKLMNOPQRSTUV")
_ID = re.compile(rf"(?:[A-Z]+_)?([0-7][{_CROCKFORD}]{{25}})")


def new_ids(now: float) -> Iterator[str]:
    """Ascending, so that a batch keeps its order."""
    first = int(now * 1000) << 80 | secrets.randbits(79)
    return (id_of(number.to_bytes(16)) for number in count(first))


def id_of(key: bytes) -> str:
    number = int.from_bytes(key)
    return PREFIX + "".join([_CROCKFORD[number >> shift & 31] for shift in range(125, -1, -5)])


def key_of(memory_id: str) -> bytes:
    """In any letter case and behind any prefix: `evt_X` in a file is the memory `mem_X`."""
    if not (found := _ID.fullmatch(memory_id.strip().upper())):
        raise unknown_memory(memory_id)
    return int(found[1].translate(_TO_BASE32), 32).to_bytes(16)


def unknown_memory(memory_id: str) -> NotFoundError:
    return NotFoundError(f"This entity has no memory {excerpt(memory_id)}.", code="unknown_memory")
