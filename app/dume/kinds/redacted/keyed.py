"""Memories, turns and proposals without their secrets. Some have a key that tells of one."""

from msgspec import msgpack
from msgspec.structs import replace

from dume.core.redaction import redact, redact_under, redact_within
from dume.core.values import spell
from dume.kinds.conversations.model import decode_piece
from dume.kinds.memories.model import Memory, decode_memory
from dume.kinds.memories.screening import LABELS
from dume.kinds.redacted.verdicts import VERDICTS
from dume.records.proposals import decode_proposal
from dume.store.contract import Snapshot


def redacted_memory(memory: Memory) -> Memory:
    stored = {name: getattr(memory, name) for name in LABELS}
    fingerprint = hash((memory.content, memory.tags, str(memory.metadata), *stored.values()))
    if VERDICTS.get(fingerprint) == b"":
        return memory
    labels = {name: redact(text).text for name, text in stored.items() if text}
    clean = replace(
        memory,
        content=redact_under(memory.key, memory.content).text,
        tags=tuple(redact(tag).text for tag in memory.tags),
        metadata=redact_within(memory.metadata),
        **labels,
    )
    if clean == memory:
        VERDICTS.put(fingerprint, b"")
    return clean


def memory_cell(snapshot: Snapshot, key: bytes, raw: bytes) -> bytes:
    memory = decode_memory(raw)
    clean = redacted_memory(memory)
    return raw if clean == memory else msgpack.encode(clean)


def piece_cell(snapshot: Snapshot, key: bytes, raw: bytes) -> bytes:
    piece = decode_piece(raw)
    clean = replace(
        piece, text=redact(piece.text).text, name=piece.name and redact(piece.name).text
    )
    return raw if clean == piece else msgpack.encode(clean)


def proposal_cell(snapshot: Snapshot, key: bytes, raw: bytes) -> bytes:
    """Its change is left out: that is only for approving, which reads the store itself."""
    proposal = decode_proposal(raw)
    asked = proposal.summary
    value = "" if asked.value is None else spell(asked.value)
    clean = redact_under(asked.key, value).text
    if clean == value:
        return raw
    shown = asked._replace(value=clean)
    return msgpack.encode(replace(proposal, summary=shown, words=clean, details="", change=b""))
