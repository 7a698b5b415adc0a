"""Registers as callers see them."""

import uuid
from typing import Literal, Self

from dume.core.record import Record
from dume.core.values import Value
from dume.kinds.registers import state
from dume.kinds.registers.history import HistoryEntry
from dume.ops.operation import Model


class Register(Model):
    opcode: int
    opcode_name: str
    human_value: Value | None
    raw_hex: str
    timestamp: int
    revision: int
    origin: str
    locked: bool
    pinned: bool

    @classmethod
    def of(cls, source: state.Register | HistoryEntry, **more: object) -> Self:
        record = Record.unpack(source.raw)
        fields = {
            "opcode": record.opcode,
            "opcode_name": source.key,
            "human_value": source.value,
            "raw_hex": source.raw.hex(),
            "timestamp": record.timestamp,
            "revision": source.revision,
            "origin": source.origin,
            "locked": record.locked,
            "pinned": record.pinned,
        }
        return cls.model_validate(fields | more)


class Event(Register):
    type: Literal["MUTATION_COMMIT"] = "MUTATION_COMMIT"
    entity_id: str
    canonical_uuid: str

    @classmethod
    def of_register(cls, source: state.Register | HistoryEntry, entity_name: str) -> Self:
        canonical = str(uuid.UUID(bytes=source.raw[:16]))
        return cls.of(source, entity_id=entity_name, canonical_uuid=canonical)
