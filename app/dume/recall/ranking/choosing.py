"""From scores to hits: near-ties are broken, the store confirms each, and rivals are ordered."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from dume.core.moments import DAY
from dume.kinds.memories.model import Memory
from dume.recall.hits import Recalled
from dume.recall.ranking.catalog import Mask, Scores, Selection
from dume.recall.ranking.reading import Reader
from dume.recall.ranking.scoring import Scored, total
from dume.recall.rivals import age, are_rivals
from dume.search.postings import Rows
from dume.settings import Settings

_NEAR_TIE = 0.02  # the most that salience, age and recurrence together add to a score
_HALF_LIFE = 30 * DAY
_BEYOND_THE_CUT = 20  # hits that are read in case one is a newer rival
_RIVAL_LEADERS = 20
_LISTED = 40
_ROUNDING = 1e-4


class _Ranked(NamedTuple):
    """What is known of an item before the store is read."""

    place: int
    cell: tuple[int, bytes]
    opening: int
    saying: int
    relevance: float
    cosine: float
    parts: tuple[float, ...]  # of its score, with the tie-break last


class Choice(NamedTuple):
    reader: Reader
    settings: Settings
    items: Selection
    scored: Scored
    cosines: Scores | None

    def best(self, allowed: Mask, k: int) -> list[Recalled]:
        scores = total(self.scored.parts)
        matched = scores > 0 if self.cosines is None else (scores > 0) | ~np.isnan(self.cosines)
        matching = (allowed & matched).nonzero()[0]
        ranked = self._ranked(matching, scores, k)
        said: set[int] = set()
        best = dict(islice(self._confirmed(ranked, said), k))
        leading = {each.opening for each in islice(best, _RIVAL_LEADERS)} - {0}
        if not leading:
            return list(best.values())
        # Only a memory that opens as a leader does can be its rival, so no other is read.
        beyond = [each for each in islice(ranked, _BEYOND_THE_CUT) if each.opening in leading]
        known = {each.place for each in (*best, *beyond)}
        newest = self._newest_as_relevant(matching, next(iter(best.values())))
        openings = zip(newest.tolist(), self.items["opening"][newest].tolist(), strict=True)
        unread = [place for place, opening in openings if opening in leading and place not in known]
        beyond += self._ranked(np.array(unread, np.int64), scores, k)
        best.update(self._confirmed(beyond, said))
        return _newest_rivals_first(list(best.values()), [each.opening for each in best], k)

    def _ranked(self, places: Rows, scores: Scores, k: int) -> Iterator[_Ranked]:
        """Sorts a page at a time, as few are turned down."""
        page = k + _BEYOND_THE_CUT
        while len(places):
            left = scores[places]
            least = np.partition(left, -min(page, len(left)))[-min(page, len(left))]
            near = left >= least - _NEAR_TIE * abs(least)
            yield from self._page(places[near], left[near])
            places, page = places[~near], 4 * page

    def _page(self, places: Rows, scores: Scores) -> Iterator[_Ranked]:
        bonus: Scores = np.float32(_NEAR_TIE) * np.abs(scores) * self._merit(places)
        ties = self.items["owner"][places], self.items["asserted_order"][places]
        order = np.lexsort((*ties, scores + bonus))[::-1]
        for start in range(0, len(order), _LISTED):  # thousands may tie
            some = order[start : start + _LISTED]
            yield from self._listed(places[some], bonus[some])

    def _listed(self, places: Rows, bonus: Scores) -> Iterator[_Ranked]:
        """A column at a time, since numpy is slow to give one value."""
        parts = [part[places].tolist() for part in self.scored.parts.values()]
        return map(
            _Ranked,
            places.tolist(),
            self.items.cells_at(places),
            self.items["opening"][places].tolist(),
            self.items["saying"][places].tolist(),
            self.scored.relevance[places].tolist(),
            repeat(math.nan) if self.cosines is None else self.cosines[places].tolist(),
            zip(*parts, bonus.tolist(), strict=True),
        )

    def _confirmed(
        self, ranked: Iterable[_Ranked], said: set[int]
    ) -> Iterator[tuple[_Ranked, Recalled]]:
        """Repeats merge when they are saved, but an import or an edit can still make twins."""
        names = (*self.scored.parts, "tie_break")
        for each in ranked:
            found = self.reader.item(*each.cell)
            if isinstance(found, Memory) and found.status == "active":
                if each.saying in said:
                    continue
                said.add(each.saying)
            if found:
                parts = dict(zip(names, each.parts, strict=True))
                similarity = None if math.isnan(each.cosine) else each.cosine
                yield (
                    each,
                    Recalled(found, sum(each.parts), min(each.relevance, 1), similarity, parts),
                )

    def _merit(self, places: Rows) -> Scores:
        """From 0 to 1. Age counts from the newest item, so that a score does not drift."""
        settings, items = self.settings, self.items
        ages = items.newest_moment - items["moment"][places]
        weighted = (
            (settings.recall_salience_weight, items["salience"][places]),
            (settings.recall_recency_weight, _HALF_LIFE / (_HALF_LIFE + ages)),
            (settings.recall_recurrence_weight, 1 - 1 / np.maximum(items["recurrence"][places], 1)),
        )
        whole = max(sum(weight for weight, _ in weighted), len(weighted))
        merits: list[Scores] = [weight / whole * merit for weight, merit in weighted]
        return merits[0] + merits[1] + merits[2]

    def _newest_as_relevant(self, matching: Rows, best: Recalled) -> Rows:
        """Where a fact has changed often, its newest value may score far below the cut."""
        least = max(best.relevance - _ROUNDING, _ROUNDING)
        places = matching[self.scored.relevance[matching] >= least]
        by_age = np.lexsort((self.items["asserted_order"][places], self.items["moment"][places]))
        return places[by_age[-_BEYOND_THE_CUT // 2 :]]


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
