"""Workflows: a move to make when a trigger holds. A rule is one that every prompt shows.

Nothing is deleted. Amending or retiring makes a new version, and an id is never issued twice.
"""

from collections.abc import Iterator

from msgspec import Struct, msgpack

from dume.core import tags
from dume.core.names import Entity
from dume.kinds.cabinet.ids import WorkflowId, issued_id
from dume.kinds.cabinet.wording import one_line
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space

ALWAYS = "Always active"

_COUNTERS = b"\x01"  # after the entity's id, in the CABINET space


class Workflow(Struct, frozen=True, omit_defaults=True):
    title: str  # empty for a rule from a directive
    trigger: str
    move: str
    category: str
    why: str = ""
    rule: bool = False
    id: str = ""
    version: int = 0
    retired: bool = False
    reason: str = ""  # for this version
    origin: str = ""
    timestamp: int = 0

    @property
    def sentence(self) -> str:
        title = f"{self.title}: " if self.title not in ("", self.move) else ""
        when = "" if self.trigger.casefold() in ("", ALWAYS.casefold()) else self.trigger
        return tags.quote(one_line(title + self.move + (when and f" (trigger: {when})")))

    def mentions(self, search: str) -> bool:
        """Whether each word stands somewhere in it, in any letter case."""
        fields = (self.id, self.category, self.title, self.trigger, self.move, self.why)
        text = " ".join(fields).casefold()
        return all(word in text for word in search.casefold().split())


_decode = msgpack.Decoder(Workflow).decode
_decode_counters = msgpack.Decoder(dict[str, int]).decode


def resolve_id(snapshot: Snapshot, entity: Entity, typed: str) -> WorkflowId:
    return issued_id(typed, _counters(snapshot, entity))


def next_id(snapshot: Snapshot, entity: Entity, letter: str) -> WorkflowId:
    return WorkflowId(letter, _counters(snapshot, entity).get(letter, 0) + 1)


def issue_id(draft: Draft, entity: Entity, letter: str) -> None:
    counters = _counters(draft, entity) | {letter: next_id(draft, entity, letter).number}
    draft.put(Space.CABINET, entity.id + _COUNTERS, msgpack.encode(counters))


def read_workflow(snapshot: Snapshot, entity: Entity, typed: str) -> Workflow:
    key = entity.id + resolve_id(snapshot, entity, typed).key
    return _decode(snapshot.get(Space.WORKFLOW, key) or b"")


def put_workflow(draft: Draft, entity: Entity, workflow: Workflow) -> None:
    key = entity.id + resolve_id(draft, entity, workflow.id).key
    if earlier := draft.get(Space.WORKFLOW, key):
        draft.put(Space.WORKFLOW_VERSION, key + _decode(earlier).version.to_bytes(4), earlier)
    draft.put(Space.WORKFLOW, key, msgpack.encode(workflow))


def list_workflows(snapshot: Snapshot, entity: Entity) -> Iterator[Workflow]:
    """In order of id, with rules and retired ones."""
    return (_decode(cell.value) for cell in snapshot.scan(Space.WORKFLOW, entity.id))


def list_versions(snapshot: Snapshot, entity: Entity, typed: str) -> Iterator[Workflow]:
    """Newest first."""
    yield read_workflow(snapshot, entity, typed)
    key = entity.id + resolve_id(snapshot, entity, typed).key
    for cell in snapshot.scan(Space.WORKFLOW_VERSION, key, reverse=True):
        yield _decode(cell.value)


def _counters(snapshot: Snapshot, entity: Entity) -> dict[str, int]:
    raw = snapshot.get(Space.CABINET, entity.id + _COUNTERS)
    return _decode_counters(raw) if raw else {}
