"""Moves what one entity has to another."""

from dume.core.names import Entity
from dume.portable.importing import Import, ImportReport
from dume.projects.bindings import Bind, read_project
from dume.records.change import Change
from dume.records.edit import Edit
from dume.records.entities import open_entity, save_entity
from dume.records.proposal_kind import held_lines
from dume.store.contract import Draft
from dume.store.spaces import TENANT_SPACES, Space

_ENTITY_SPACES = [space for space in Space if space not in TENANT_SPACES]
# No export has these, since they hold only in this home.
_HOME_SPACES = (Space.SYNCED, Space.TURN_MARK, Space.MEMORY_USED)
_HARMLESS_TWINS = frozenset({"schema", "capture"})


def copy_into(edit: Edit, source: Entity) -> ImportReport:
    """As an import of the source's export would: whatever the entity has already stays."""
    draft = edit.draft
    lines = [line for kind in edit.kinds for line in kind.export(draft, source)]
    lines += held_lines(draft, source, edit.kinds)
    report = Import(list(enumerate(lines, 1))).apply(edit)
    for space in _HOME_SPACES:
        for cell in list(draft.scan(space, source.id)):
            draft.put(space, edit.entity.id + cell.key[16:], cell.value)
    return report


class MergeInto(Change[ImportReport], frozen=True):
    """The entity takes the source's folders and memory. The source is left as it was."""

    source: Entity

    def apply(self, edit: Edit) -> ImportReport:
        report = copy_into(edit, self.source)
        if project := read_project(edit.draft, self.source.id):
            Bind(project.bindings).apply(edit)
        return report


def took_all(report: ImportReport) -> bool:
    return _HARMLESS_TWINS.issuperset(report.passed_over)


def rename(draft: Draft, old: Entity, new: Entity) -> None:
    """`new` must have no cells. All goes along, with its history and what can be undone."""
    for space in _ENTITY_SPACES:
        for cell in list(draft.scan(space, old.id)):
            # Records and lookups hold the id too, and sixteen bytes do not come by chance.
            value = cell.value.replace(old.id, new.id)
            if space == Space.BLOCK:
                value = value.replace(_block_mark(old), _block_mark(new), 1)
            draft.delete(space, cell.key)
            draft.put(space, new.id + cell.key[16:], value)
    info = open_entity(draft, new)
    info.name = new.name
    save_entity(draft, new, info)


def delete_entity(draft: Draft, entity: Entity) -> None:
    for space in _ENTITY_SPACES:
        for cell in list(draft.scan(space, entity.id)):
            draft.delete(space, cell.key)


def _block_mark(entity: Entity) -> bytes:
    return f"entity={entity.id[:4].hex()}".encode()
