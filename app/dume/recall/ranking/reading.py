"""Reads what ranking has chosen, as the store has it now."""

from functools import partial
from typing import NamedTuple

from dume.kinds.conversations.model import decode_piece
from dume.kinds.documents.passages import passage_at
from dume.kinds.memories.model import decode_memory
from dume.recall.hits import Filters, Item, Spoken
from dume.recall.ranking.filtering import file_fits
from dume.store.contract import Snapshot
from dume.store.spaces import Space, space_numbered


class Reader(NamedTuple):
    snapshot: Snapshot
    entity_id: bytes
    filters: Filters

    def item(self, number: int, own_key: bytes) -> Item | None:
        """None if the store no longer has it, or the filters now leave it out."""
        snapshot, entity_id, filters = self
        space, key = space_numbered(number), entity_id + own_key
        if space is Space.CHUNK:
            return passage_at(snapshot, key, filters.sight, partial(file_fits, filters=filters))
        raw = snapshot.get(space, key)
        if not raw:
            return None
        if space is Space.TURN_TEXT:
            piece = decode_piece(raw)
            is_heard = filters.audience and filters.audience.includes(piece.owner, piece.is_private)
            return Spoken(key, piece) if is_heard else None
        memory = decode_memory(raw)
        is_shown = memory.status == "active" or filters.retired or filters.as_of is not None
        return memory if is_shown and memory.status != "proposed" else None
