"""Store format 1 kept an entity for each Unicode spelling of a name. Now a name has one."""

import logging
from itertools import count
from uuid import NAMESPACE_DNS, uuid5

from dume.core.comparing import normalised
from dume.core.errors import DumeError
from dume.core.names import MAX_ENTITY_NAME, Entity
from dume.portable.moving import copy_into, delete_entity, rename, took_all
from dume.records.edit import Edit
from dume.records.entities import list_entities, read_entity
from dume.records.kind import Kinds
from dume.records.policy import Author
from dume.records.screen import Screen
from dume.settings import Settings
from dume.store.contract import Draft

log = logging.getLogger(__name__)


def unite_spellings(draft: Draft, settings: Settings, kinds: Kinds) -> None:
    """Where both spellings hold one key, say, the odd one also stays whole, as "NAME (2)"."""
    odd = [entity for entity, _ in list_entities(draft) if _is_oddly_spelt(entity)]
    author = Author.upkeep("migration", draft.actor.tenant)
    for source in odd:
        name = normalised(source.name)
        target = Entity.named(name[:MAX_ENTITY_NAME])
        if read_entity(draft, target) is None:
            rename(draft, source, target)
        elif _took_all(Edit(draft, target, author, settings, kinds), source):
            delete_entity(draft, source)
        else:
            spare = _unused_name(draft, name)
            rename(draft, source, spare)
            log.warning("Two spellings of %s disagreed. One also stays as %s.", name, spare.name)


def _is_oddly_spelt(entity: Entity) -> bool:
    if entity.name == normalised(entity.name):
        return False
    return uuid5(NAMESPACE_DNS, entity.name).bytes == entity.id  # else a secret was taken out of it


def _took_all(edit: Edit, source: Entity) -> bool:
    start = edit.begin(Screen())
    try:
        report = copy_into(edit, source)
    except DumeError:  # such as a value that does not fit the other's type
        edit.roll_back(start)
        return False
    edit.write_journal()
    return took_all(report)


def _unused_name(draft: Draft, name: str) -> Entity:
    names = (Entity.named(f"{name[: MAX_ENTITY_NAME - 8]} ({number})") for number in count(2))
    return next(each for each in names if read_entity(draft, each) is None)
