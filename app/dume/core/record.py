"""The 32 bytes of a register, big-endian: entity (16), opcode, flags, Unix seconds, value (8).

The value is an int64, a float64, an enum's number, or the first 8 bytes of the text's SHA-256.
"""

import hashlib
import struct
from enum import IntFlag
from typing import NamedTuple

from dume.core.values import Value

_LAYOUT = struct.Struct(">16sHHI8s")


class Flag(IntFlag):
    ACTIVE = 0x1
    PAYLOAD = 0x2  # the value is text, kept beside the record, which holds its checksum
    FLOAT = 0x4
    BOOL = 0x8
    ENUM = 0x10
    LOCKED = 0x20
    PINNED = 0x40
    BACKGROUND = 0x80  # read from a file, and kept out of the block unless pinned


MARKS = int(Flag.LOCKED | Flag.PINNED)  # these outlast a change of value
KINDS = int(Flag.PAYLOAD | Flag.FLOAT | Flag.BOOL | Flag.ENUM)
_LOCKED, _PINNED, _BACKGROUND = map(int, (Flag.LOCKED, Flag.PINNED, Flag.BACKGROUND))


class Record(NamedTuple):
    entity: bytes
    opcode: int
    flags: int
    timestamp: int
    slot: bytes

    @property
    def locked(self) -> bool:
        return bool(self.flags & _LOCKED)

    @property
    def pinned(self) -> bool:
        return bool(self.flags & _PINNED)

    @property
    def background(self) -> bool:
        return bool(self.flags & _BACKGROUND)

    @property
    def hidden(self) -> bool:
        return self.background and not self.pinned

    def pack(self) -> bytes:
        return _LAYOUT.pack(*self)

    @classmethod
    def unpack(cls, raw: bytes) -> "Record":
        return tuple.__new__(cls, _LAYOUT.unpack(raw))


def encode_slot(value: Value, enum_index: int | None = None) -> tuple[Flag, bytes]:
    """The eight value bytes, and the flag that says how to read them."""
    if enum_index is not None:
        return Flag.ENUM, struct.pack(">q", enum_index)
    if isinstance(value, str):
        return Flag.PAYLOAD, hashlib.sha256(value.encode()).digest()[:8]
    if isinstance(value, float):
        return Flag.FLOAT, struct.pack(">d", value)
    return Flag.BOOL if isinstance(value, bool) else Flag(0), struct.pack(">q", value)
