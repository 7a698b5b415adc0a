"""Notes that recall has returned an episode, so that a dream does not archive what is in use."""

import time
from collections.abc import Iterable
from contextlib import suppress

from dume.core.errors import StoreError
from dume.core.moments import DAY
from dume.core.names import EVERY_ENTITY, Entity
from dume.kinds.memories.changes import NoteUse, last_used
from dume.kinds.memories.model import Memory
from dume.learning.dream_plan import may_fade
from dume.records.commit import Ask, Records
from dume.records.policy import Author
from dume.store.contract import Tenant

_PRECISION_SECONDS = 7 * DAY  # so that reading seldom writes


def note_use(records: Records, tenant: Tenant, entity: Entity, recalled: Iterable[object]) -> None:
    """It does not wait for the write, and losing one costs nothing but a little of an age."""
    episodes = [each for each in recalled if isinstance(each, Memory) and may_fade(each)]
    if not episodes or entity.name == EVERY_ENTITY:
        return
    lately = time.time() - _PRECISION_SECONDS
    with records.store.read(tenant) as snapshot:
        due = [each.id for each in episodes if last_used(snapshot, entity, each) < lately]
    if due:
        with suppress(StoreError):
            records.submit(Author.upkeep("recall", tenant), entity, [Ask(NoteUse(due))])
