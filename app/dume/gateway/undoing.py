"""Which layer a `dume: undo` in a project is meant for.

It takes back the newer of two writes: the project's last, and the last personal one that this
conversation made. Other projects write to the personal entity too, and a directive may have changed
nothing, so a personal write counts only if it is in the journal and fits one of the directives.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from dume.core.directives import Directive
from dume.core.names import Entity
from dume.gateway.directives import DirectivePlace
from dume.gateway.outcomes import subject_of
from dume.gateway.turn.read import Said, Turn
from dume.gateway.turn.speakers import directives_in
from dume.kinds import KINDS
from dume.kinds.registers.declarations import DECLARE
from dume.records.bin import FORGET, read_binned
from dume.records.history import rows_of
from dume.records.journal import Entry, Step, standing_entries
from dume.records.resending import was_applied
from dume.records.selection import Words
from dume.store.contract import Snapshot

_LOOKED_AT = 50  # personal writes, since a request waits for it
_NOT_FIRST = "after a global write, send it in a message of its own."
_OVERTAKEN = (
    "the last write here was personal, and the personal memory has been changed from elsewhere "
    "since. Run `dume undo --global --revision {}`."
)


def aimed_undo(
    undo: Said, before: Sequence[Said], turn: Turn, snapshot: Snapshot, place: DirectivePlace
) -> Directive:
    """`before` stands ahead of it in its message, and so is in no journal yet."""
    directive = undo.directive
    personal = turn.layers.entities[-1]
    asked = _global_directives(turn)
    if before and (asked or any(each.directive.is_global for each in before)):
        return replace(directive, problem=_NOT_FIRST)
    if not asked:
        return directive

    # Once it has been applied, the journals would point a retry at the next write.
    for entity in turn.layers.entities:
        if _was_applied(snapshot, entity, undo, place):
            return replace(directive, is_global=entity == personal)

    last_own = next((revision for revision, _ in _undoable(snapshot, turn.layers.own)), 0)
    newest = islice(_undoable(snapshot, personal), _LOOKED_AT)
    for later_writes, (revision, entry) in enumerate(newest):
        if revision < last_own:
            break
        if not _was_asked_for(snapshot, personal, revision, entry, asked):
            continue
        if later_writes:
            return replace(directive, problem=_OVERTAKEN.format(revision))
        return replace(directive, is_global=True)
    return directive


def _global_directives(turn: Turn) -> list[Directive]:
    """Of the conversation's earlier messages."""
    earlier = turn.prompt.items[: turn.speakers.newest_slot]
    directives = (each for item in earlier for each in directives_in(item))
    return [each for each in directives if each.is_global and not each.problem]


def _was_applied(snapshot: Snapshot, entity: Entity, undo: Said, place: DirectivePlace) -> bool:
    """As a whole message, or as the first part of one."""
    sendings = (each.sending(undo.origin, undo.directive) for each in (place, place.part(0)))
    return any(was_applied(snapshot, entity, each) for each in sendings)


def _undoable(snapshot: Snapshot, entity: Entity) -> Iterator[tuple[int, Entry]]:
    """What a chat can take back, newest first."""
    for revision, entry in standing_entries(snapshot, entity):
        if entry.voice not in ("person", "upkeep"):
            yield revision, entry


def _was_asked_for(
    snapshot: Snapshot, entity: Entity, revision: int, entry: Entry, asked: list[Directive]
) -> bool:
    steps = [step for step in entry.steps if step]
    summaries = [row.summary for row in rows_of(snapshot, entity, KINDS, revision, entry)]
    for directive in asked:
        match directive.verb:
            case "set" | "unset":
                fits = any(each.key == subject_of(directive) for each in summaries)
            case "remember" | "rule":
                fits = any(Words(directive.value).are_in(each.text) for each in summaries)
            case "forget":
                fits = any(_forgot(snapshot, entity, step, directive.value) for step in steps)
            case "bootstrap":
                fits = any(step.action == DECLARE for step in steps)
            case _:
                fits = False
        if fits:
            return True
    return False


def _forgot(snapshot: Snapshot, entity: Entity, step: Step, typed: str) -> bool:
    binned = step.action == FORGET and read_binned(snapshot, entity, step.ref, step.version)
    if not binned:
        return False
    summary = binned.contents.summary
    return Words(typed).telling().are_in(" ".join([summary.key, summary.text, *summary.earlier]))
