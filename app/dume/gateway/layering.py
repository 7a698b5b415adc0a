"""What directives mean in a project, which has a personal entity beneath it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from dume.core.errors import excerpt
from dume.core.names import Entity
from dume.gateway.directives import DirectivePlace
from dume.gateway.outcomes import DirectiveOutcome, subject_of
from dume.gateway.turn.read import Said, Turn
from dume.gateway.undoing import aimed_undo
from dume.kinds.memories.reading import list_memories
from dume.kinds.registers.state import read_register
from dume.projects.layers import Layers
from dume.recall.beneath import shows_through
from dume.records.proposals import list_proposals
from dume.store.contract import Snapshot

_OVERVIEWED = 10
_OVERRIDDEN = "this project has a value of its own, which wins here."


def aimed(
    said: Sequence[Said], turn: Turn, snapshot: Snapshot, place: DirectivePlace
) -> list[Said]:
    """An undo, approval or rejection follows what it answers, with no `global` of its own."""
    found = []
    for position, each in enumerate(said):
        directive = each.directive
        if directive.verb == "undo" and not (directive.is_global or directive.problem):
            directive = aimed_undo(each, said[:position], turn, snapshot, place)
        is_global = [directive.is_global]
        if directive.verb in ("approve", "reject") and not directive.is_global:
            marks = set(place.earlier_marks())
            waits = [_has_waiting(snapshot, entity, marks) for entity in turn.layers.entities]
            is_global = [bool(layer) for layer, does in enumerate(waits) if does] or is_global
        found += [each._replace(directive=replace(directive, is_global=it)) for it in is_global]
    return found


def with_remarks(
    outcomes: Sequence[DirectiveOutcome], said: Sequence[Said], layers: Layers, snapshot: Snapshot
) -> list[DirectiveOutcome]:
    """The user must hear where a directive has done less than it seems to."""
    directives = [each.directive for each in said if not each.directive.problem]
    own_keys = {subject_of(each) for each in directives if not each.is_global}
    global_keys = {subject_of(each) for each in directives if each.is_global and each.verb == "set"}
    told = []
    for outcome in outcomes:
        is_global = outcome.committed and outcome.subject in global_keys - own_keys
        if is_global and read_register(snapshot, layers.own, outcome.subject):
            outcome = outcome._replace(remark=outcome.remark or _OVERRIDDEN)
        told.append(outcome)
    return told


def personal_overview(snapshot: Snapshot, layers: Layers) -> Iterator[str]:
    memories = list_memories(snapshot, layers.entities[-1])
    active = (each for each in memories if each.status == "active")
    shown = (each for each in active if shows_through(snapshot, layers, each))
    if quoted := [excerpt(each.content, 160) for each in islice(shown, _OVERVIEWED)]:
        yield f"Personal memories, the newest first: {'; '.join(quoted)}."


def _has_waiting(snapshot: Snapshot, entity: Entity, marks: set[bytes]) -> bool:
    return any(not marks.isdisjoint(each.marks) for each in list_proposals(snapshot, entity))
