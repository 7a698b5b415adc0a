"""Workflows: a move to make when a trigger holds. A rule is one that every prompt shows.

Amending or retiring makes a new version, and an id is never issued twice.
"""

from collections.abc import Iterator

from msgspec import Struct, msgpack

from dume.core.errors import NotFoundError
from dume.core.names import Entity
from dume.core.rules import ALWAYS, rule_sentence
from dume.kinds.cabinet.ids import WorkflowId, issued_id
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space

NUMBER = 3  # of this kind of record, in the journal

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
        return rule_sentence(self.title, self.trigger, self.move, self.move)

    @property
    def label(self) -> str:
        return "rule" if self.rule else "workflow"

    @property
    def words(self) -> str:
        trigger = "" if self.trigger == ALWAYS else self.trigger
        return " ".join(filter(None, (self.title, trigger, self.move, self.why, self.reason)))

    @property
    def is_forgotten(self) -> bool:
        """An empty, retired entry keeps its id taken."""
        return not self.move

    def mentions(self, search: str) -> bool:
        """Whether each word stands somewhere in it, in any letter case."""
        fields = (self.id, self.category, self.title, self.trigger, self.move, self.why)
        text = " ".join(fields).casefold()
        return all(word in text for word in search.casefold().split())


decode_workflow = msgpack.Decoder(Workflow).decode
_decode_counters = msgpack.Decoder(dict[str, int]).decode


def resolve_id(snapshot: Snapshot, entity: Entity, typed: str) -> WorkflowId:
    return issued_id(typed, _counters(snapshot, entity))


def next_id(snapshot: Snapshot, entity: Entity, letter: str) -> WorkflowId:
    return WorkflowId(letter, _counters(snapshot, entity).get(letter, 0) + 1)


def issue_id(draft: Draft, entity: Entity, wf_id: WorkflowId) -> None:
    counters = _counters(draft, entity) | {wf_id.letter: wf_id.number}
    draft.put(Space.CABINET, entity.id + _COUNTERS, msgpack.encode(counters))


def read_workflow(snapshot: Snapshot, entity: Entity, typed: str) -> Workflow:
    wf_id = resolve_id(snapshot, entity, typed)
    if workflow := workflow_at(snapshot, entity, wf_id.key):
        return workflow
    raise NotFoundError(f"{wf_id} was taken back by an undo.", code="unknown_workflow")


def workflow_at(snapshot: Snapshot, entity: Entity, key: bytes) -> Workflow | None:
    raw = snapshot.get(Space.WORKFLOW, entity.id + key)
    return decode_workflow(raw) if raw else None


def list_workflows(snapshot: Snapshot, entity: Entity) -> Iterator[Workflow]:
    """In order of id, with rules and retired ones."""
    return (decode_workflow(cell.value) for cell in snapshot.scan(Space.WORKFLOW, entity.id))


def list_versions(snapshot: Snapshot, entity: Entity, typed: str) -> Iterator[Workflow]:
    """Newest first."""
    yield read_workflow(snapshot, entity, typed)
    key = entity.id + resolve_id(snapshot, entity, typed).key
    for cell in snapshot.scan(Space.WORKFLOW_VERSION, key, reverse=True):
        yield decode_workflow(cell.value)


def _counters(snapshot: Snapshot, entity: Entity) -> dict[str, int]:
    raw = snapshot.get(Space.CABINET, entity.id + _COUNTERS)
    return _decode_counters(raw) if raw else {}


def titled_move(snapshot: Snapshot, entity: Entity, rule: Workflow) -> str:
    """The move that the rule had when it got its present title."""
    move = rule.move
    for version in list_versions(snapshot, entity, rule.id):
        if version.title != rule.title:
            break
        move = version.move
    return move
