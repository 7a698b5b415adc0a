"""The log of what the judge was asked, what it said, and what came of it.

A decision quotes memories, so each of them has a way back to it, by which forgetting finds it.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Literal

from msgspec import Struct, msgpack, to_builtins
from msgspec.structs import asdict

from dume.core.names import Entity
from dume.core.redaction import redact
from dume.kinds.memories.ids import key_of
from dume.models.judge import Prompt, as_json
from dume.records.edit import Edit
from dume.records.entities import ensure_entity
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space

Task = Literal["appraise", "relate", "coexist", "distil", "extract"]
# `overruled`: Dume's own checks or the judge's second answer disagreed. `failed`: no usable answer.
Ruling = Literal["accepted", "overruled", "failed"]

LOG, _ABOUT = b"\0", b"\1"
_PLACE_BYTES = 10


class Asked(Struct, frozen=True):
    """One exchange, redacted. It is made before the write, to keep the writer's thread free."""

    task: Task
    model: str
    memories: tuple[str, ...]
    instructions: str
    input: str
    output: str  # empty if it failed

    @classmethod
    def of(
        cls, task: Task, model: str, ids: Sequence[str], prompt: Prompt, answer: Struct | None
    ) -> "Asked":
        output = "" if answer is None else as_json(_redacted(to_builtins(answer)))
        return cls(task, model, tuple(ids), prompt.system, as_json(_redacted(prompt.data)), output)


class Decision(Asked, frozen=True):
    """An exchange, and what came of it."""

    outcome: Ruling
    at: float


decode_decision = msgpack.Decoder(Decision).decode


def record(edit: Edit, asked: Asked, *, accepted: bool) -> None:
    """The caller has checked, in this write, that the memories are still there."""
    outcome: Ruling = "accepted" if accepted else "overruled" if asked.output else "failed"
    save_decision(edit, Decision(**asdict(asked), outcome=outcome, at=edit.draft.now))


def save_decision(edit: Edit, decision: Decision) -> None:
    draft, entity = edit.draft, edit.entity
    # An import's run on into the places of later revisions, so a place may be taken.
    places = (number.to_bytes(_PLACE_BYTES) for number in edit.shared(_place_numbers))
    place = next(each for each in places if not draft.get(Space.DECISION, entity.id + LOG + each))
    draft.put(Space.DECISION, entity.id + LOG + place, msgpack.encode(decision))
    for memory_id in decision.memories:
        draft.put(Space.DECISION, _about(entity, memory_id) + place, b"")
    ensure_entity(draft, entity)  # or its log could not be found


def _place_numbers(edit: Edit) -> Iterator[int]:
    return count(edit.draft.revision << 16)


def list_decisions(snapshot: Snapshot, entity: Entity) -> Iterator[tuple[str, Decision]]:
    """With their ids, oldest first, and without those that quote a memory in the bin."""
    for cell in snapshot.scan(Space.DECISION, entity.id + LOG):
        decision = decode_decision(cell.value)
        if all(snapshot.get(Space.MEMORY, entity.id + key_of(id)) for id in decision.memories):
            yield f"dec_{cell.key[-_PLACE_BYTES:].hex()}", decision


def decisions_about(snapshot: Snapshot, entity: Entity, memory_id: str) -> list[Decision]:
    return [decision for _, decision in _placed(snapshot, entity, memory_id)]


def erase_about(draft: Draft, entity: Entity, ids: Iterable[str]) -> int:
    """Erase every decision that quotes one of these memories, and say how many there were."""
    erased = 0
    for memory_id in ids:
        for place, decision in list(_placed(draft, entity, memory_id)):
            draft.delete(Space.DECISION, entity.id + LOG + place)
            for quoted in decision.memories:
                draft.delete(Space.DECISION, _about(entity, quoted) + place)
            erased += 1
    return erased


def erase_extractions(draft: Draft, entity: Entity) -> None:
    """They quote the human's sentences, and nothing says which of those a fact came from."""
    for cell in draft.scan(Space.DECISION, entity.id + LOG):
        if decode_decision(cell.value).task == "extract":
            draft.delete(Space.DECISION, cell.key)


def _placed(snapshot: Snapshot, entity: Entity, memory_id: str) -> Iterator[tuple[bytes, Decision]]:
    for cell in snapshot.scan(Space.DECISION, _about(entity, memory_id)):
        place = cell.key[-_PLACE_BYTES:]
        if raw := snapshot.get(Space.DECISION, entity.id + LOG + place):
            yield place, decode_decision(raw)


def _about(entity: Entity, memory_id: str) -> bytes:
    return entity.id + _ABOUT + key_of(memory_id)


def _redacted(value: object) -> object:
    if isinstance(value, dict):
        return {name: _redacted(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each) for each in value]
    return redact(value).text if isinstance(value, str) else value
