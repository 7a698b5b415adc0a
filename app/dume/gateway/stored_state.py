"""The state that composing reads, from one snapshot of the store, without its secrets."""

from collections.abc import Iterator
from functools import partial

from propcache import cached_property

from dume.core import tags
from dume.gateway.prompt.state import NOTHING_QUOTED, Quoted
from dume.gateway.recalling import active_version
from dume.gateway.remembering import Earlier
from dume.gateway.saved import Saved
from dume.kinds.cabinet.briefing import changed_rules, personal_key
from dume.kinds.cabinet.opening import share_budget
from dume.kinds.conversations.model import key_of
from dume.kinds.redacted import RedactedSnapshot
from dume.kinds.registers.block import Block
from dume.kinds.registers.layered import layered_block, layered_lost_values, layered_register
from dume.projects.layers import Layers
from dume.store.contract import Snapshot
from dume.store.spaces import Space

_FORMER_CHARACTERS = 4000  # that are kept for the next request


class StoredState:
    def __init__(
        self, whole: Snapshot, layers: Layers, saved: Saved, earlier: Earlier | None = None
    ) -> None:
        self._whole = whole
        self._snapshot = RedactedSnapshot(whole)
        self._layers = layers
        self._saved = saved
        self._earlier = earlier
        self.revision = whole.revision
        self.block = saved.block
        self.briefing = saved.briefing
        self.handoff = earlier.handoff(self._snapshot) if earlier else NOTHING_QUOTED

    @cached_property
    def profile(self) -> Quoted:
        return (
            self._earlier.profile(self._snapshot, self._saved) if self._earlier else NOTHING_QUOTED
        )

    def has_more(self) -> bool:
        """Than the block shows, for recall to search."""
        if self._saved.has_texts or self.block.left_out:
            return True
        return any(self._whole.scan(Space.TURN_TEXT, self._layers.own.id))

    def is_blank(self) -> bool:
        """Stored turns are in no journal, and do not count."""
        if self.block.budget:
            return False
        journals = (self._snapshot.scan(Space.JOURNAL, each.id) for each in self._layers.entities)
        return not any(map(any, journals))

    def opening(self, *, may_shrink: bool) -> tuple[Block, str]:
        openings = self._saved.openings
        if may_shrink not in openings:
            within = partial(layered_block, self._snapshot, self._layers) if may_shrink else None
            openings[may_shrink] = share_budget(
                self.block, self.briefing, self._saved.budget, within
            )
        return openings[may_shrink]

    def entry(self, key: str) -> str | None:
        register = layered_register(self._snapshot, self._layers, key)
        return tags.entry(register.key, register.value) if register else None

    def set_at(self, key: str) -> int:
        register = layered_register(self._snapshot, self._layers, key)
        return register.revision if register else 0

    def former_entries(self, since: int = 0) -> Iterator[tuple[str, str]]:
        """Most callers stop early. What one has read to its end is kept, if it is short."""
        if not since and self._saved.former is not None:
            yield from self._saved.former
            return
        former = []
        for register in layered_lost_values(self._snapshot, self._layers, since):
            former.append((register.key, tags.entry(register.key, register.value)))
            yield former[-1]
        if not since and sum(len(entry) for _, entry in former) <= _FORMER_CHARACTERS:
            self._saved.former = former

    def revised_rules(self, since: int = 0) -> tuple[str, ...]:
        own, personal = self._layers
        beneath = changed_rules(self._snapshot, personal, since) if personal else ()
        return (*changed_rules(self._snapshot, own, since), *map(personal_key, beneath))

    def version_of(self, excerpt_id: str) -> int | None:
        if turn := key_of(excerpt_id.partition(":")[0]):  # which has one version
            return 1 if self._whole.get(Space.TURN, self._layers.own.id + turn) else None
        version = self._saved.versions.get(excerpt_id)
        if version is None:
            version = active_version(self._snapshot, self._layers, excerpt_id)
            self._saved.note_version(excerpt_id, version)
        return version
