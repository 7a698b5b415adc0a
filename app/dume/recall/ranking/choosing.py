"""From scores to hits: near-ties are broken, the store confirms each, and rivals are ordered."""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from dume.core.moments import DAY
from dume.kinds.conversations.model import decode_piece
from dume.kinds.documents.passages import passage_at
from dume.kinds.memories.model import Memory, decode_memory
from dume.recall.hits import Filters, Item, Recalled, Spoken
from dume.recall.ranking.catalog import Mask, Scores, Selection
from dume.recall.ranking.filtering import file_fits
from dume.recall.ranking.scoring import Scored, total
from dume.recall.rivals import age, are_rivals
from dume.search.postings import Rows
from dume.settings import Settings
from dume.store.contract import Snapshot
from dume.store.spaces import Space

_NEAR_TIE = 0.02  # the most that salience, age and recurrence together add to a score
_HALF_LIFE = 30 * DAY
_BEYOND_THE_CUT = 20  # hits that are read in case one is a newer rival
_RIVAL_LEADERS = 20
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Choice:
    db: sqlite3.Connection
    snapshot: Snapshot
    settings: Settings
    filters: Filters
    items: Selection
    scored: Scored
    cosines: Scores | None

    def best(self, allowed: Mask, k: int) -> list[Recalled]:
        scores = total(self.scored.parts)
        matched = scores > 0 if self.cosines is None else (scores > 0) | ~np.isnan(self.cosines)
        matching = allowed & matched
        ranked = self._ranked(np.flatnonzero(matching), scores, k)
        said: set[int] = set()
        best = dict(islice(self._confirmed(ranked, said), k))
        hits = list(best.values())
        openings = self.items["opening"]
        leading = set(openings[list(best)[:_RIVAL_LEADERS]].tolist()) - {0}
        if not leading:
            return hits
        # Only a memory that opens as a leader does can be its rival, so no other is read.
        beyond = dict(islice(ranked, _BEYOND_THE_CUT))
        newest = self._newest_as_relevant(matching, hits[0])
        unread = [
            at for at in newest if not (at in best or at in beyond) and openings[at] in leading
        ]
        beyond |= self._ranked(np.array(unread, np.int64), scores, k)
        alike = (each for each in beyond.items() if openings[each[0]] in leading)
        best |= self._confirmed(alike, said)
        return _newest_rivals_first(list(best.values()), openings[list(best)].tolist(), k)

    def _ranked(self, places: Rows, scores: Scores, k: int) -> Iterator[tuple[int, float]]:
        """Each place and its tie-break. Sorts a page at a time, as few are turned down."""
        page = k + _BEYOND_THE_CUT
        while len(places):
            left = scores[places]
            least = np.partition(left, -min(page, len(left)))[-min(page, len(left))]
            near = left >= least - _NEAR_TIE * abs(least)
            yield from self._page(places[near], left[near])
            places, page = places[~near], 4 * page

    def _page(self, places: Rows, scores: Scores) -> Iterator[tuple[int, float]]:
        bonus = _NEAR_TIE * np.abs(scores) * self._merit(places)
        ties = self.items["owner"][places], self.items["asserted_order"][places]
        order = np.lexsort((*ties, scores + bonus))[::-1]
        return zip(places[order].tolist(), bonus[order].tolist(), strict=True)

    def _confirmed(
        self, ranked: Iterable[tuple[int, float]], said: set[int]
    ) -> Iterator[tuple[int, Recalled]]:
        """Repeats merge when they are saved, but an import or an edit can still make twins."""
        for place, bonus in ranked:
            found = read_item(self.db, self.snapshot, self.items, self.filters, place)
            if isinstance(found, Memory) and found.status == "active":
                saying = int(self.items["saying"][place])
                if saying in said:
                    continue
                said.add(saying)
            if found:
                yield place, self._hit(place, found, bonus)

    def _merit(self, places: Rows) -> Scores:
        """From 0 to 1. Age counts from the newest item, so that a score does not drift."""
        settings, items = self.settings, self.items
        ages = items.newest_moment - items["moment"][places]
        weighted = (
            (settings.recall_salience_weight, items["salience"][places]),
            (settings.recall_recency_weight, _HALF_LIFE / (_HALF_LIFE + ages)),
            (settings.recall_recurrence_weight, 1 - 1 / items["recurrence"][places].clip(1)),
        )
        whole = max(sum(weight for weight, _ in weighted), len(weighted))
        return np.sum([weight / whole * merit for weight, merit in weighted], axis=0)  # type: ignore[no-any-return]

    def _newest_as_relevant(self, matching: Mask, best: Recalled) -> list[int]:
        """Where a fact has changed often, its newest value may score far below the cut."""
        least = max(best.relevance - _ROUNDING, _ROUNDING)
        places = np.flatnonzero(matching & (self.scored.relevance >= least))
        by_age = np.lexsort((self.items["asserted_order"][places], self.items["moment"][places]))
        return [int(place) for place in places[by_age[-_BEYOND_THE_CUT // 2 :]]]

    def _hit(self, place: int, found: Item, bonus: float) -> Recalled:
        parts = {name: float(part[place]) for name, part in self.scored.parts.items()}
        parts["tie_break"] = bonus
        cosine = math.nan if self.cosines is None else float(self.cosines[place])
        similarity = None if math.isnan(cosine) else cosine
        relevance = min(float(self.scored.relevance[place]), 1)
        return Recalled(found, sum(parts.values()), relevance, similarity, parts)


def read_item(
    db: sqlite3.Connection, snapshot: Snapshot, items: Selection, filters: Filters, place: int
) -> Item | None:
    """As the store has it now, if it still does."""
    row = int(items["row"][place])
    for space, key in db.execute("SELECT space, key FROM cells WHERE id = ?", (row,)).fetchall():
        if space == Space.CHUNK:
            return passage_at(snapshot, key, filters.sight, partial(file_fits, filters=filters))
        raw = snapshot.get(Space(space), key)
        if raw and space == Space.TURN_TEXT:
            piece = decode_piece(raw)
            is_heard = filters.audience and filters.audience.includes(piece.owner, piece.is_private)
            return Spoken(key, piece) if is_heard else None
        if raw:
            memory = decode_memory(raw)
            is_shown = memory.status == "active" or filters.retired or filters.as_of is not None
            return memory if is_shown and memory.status != "proposed" else None
    return None


def _newest_rivals_first(hits: list[Recalled], openings: list[int], k: int) -> list[Recalled]:
    """Rivals trade places, and scores with them."""
    memories = {at: hit.found for at, hit in enumerate(hits) if isinstance(hit.found, Memory)}
    for leader in range(min(k, _RIVAL_LEADERS)):
        if leader not in memories:
            continue
        led, opening = memories[leader], openings[leader]
        if openings.count(opening) == 1:
            continue
        alike = (at for at in memories if openings[at] == opening)
        found = [at for at in alike if at == leader or are_rivals(led, memories[at])]
        if len(found) == 1:
            continue
        newest = sorted(found, key=lambda at: age(memories[at]), reverse=True)
        ids = [memories[at].id for at in newest[:_RIVAL_LEADERS]]
        for at in found:
            hits[at] = replace(hits[at], rivals=tuple(i for i in ids if i != memories[at].id))
        moving = [at for at in newest if _answers_as_well(hits[at], hits[leader])]
        moved = {
            to: hits[at].rescored(hits[to].score, "rivals")
            for to, at in zip(sorted(moving), moving, strict=True)
        }
        for to, hit in moved.items():
            hits[to] = hit
            del memories[to]
    return hits[:k]


def _answers_as_well(hit: Recalled, leader: Recalled) -> bool:
    """Who asks about peanuts means that allergy, and who names a day means that day's fact."""
    is_as_timely = hit.parts.get("date", 0) >= leader.parts.get("date", 0) - _ROUNDING
    return is_as_timely and hit.relevance >= leader.relevance - _ROUNDING
