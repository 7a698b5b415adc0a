"""How much of a query each item holds, on a scale that is the same in an entity of any size."""

import math
import sqlite3
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from dume.recall.ranking.catalog import Catalog, Mask, Scores
from dume.recall.ranking.file_names import with_named_passages
from dume.search.postings import Rows
from dume.search.terms import Term

_PLACE_BITS = 32
_PRIOR_ITEMS = 10  # or in an entity of one memory, every word of it would count as common


class Occurrences(NamedTuple):
    """An entry for each term in each item that holds it."""

    terms: list[Term]
    which: Rows  # the term's position in `terms`
    places: Rows  # the item's in the catalog
    counts: Rows
    holders: Rows  # for each term, how many items hold it

    @classmethod
    def find(cls, db: sqlite3.Connection, catalog: Catalog, terms: list[Term]) -> "Occurrences":
        found = catalog.postings.of(db, terms)
        rows = list(found.values())
        if catalog.saved()[0].is_chunk.any():
            rows = [with_named_passages(db, catalog, each) for each in rows]
        places = catalog.places(np.concatenate([np.empty(0, np.int64), *rows]))
        which = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        # They are in order but for a word's several forms, and a stable sort makes use of that.
        pairs = np.sort((which << _PLACE_BITS | places)[places >= 0], kind="stable")
        starts = np.flatnonzero(pairs != np.concatenate([[-1], pairs[:-1]]))
        counts = np.concatenate([starts[1:], [len(pairs)]]) - starts
        pairs = pairs[starts]
        which = pairs >> _PLACE_BITS
        places = pairs & (1 << _PLACE_BITS) - 1
        return cls(list(found), which, places, counts, _holders(which, len(rows)))

    def within(self, items: Mask) -> "Occurrences":
        """The others no longer count as holders either."""
        found = self.only(items)
        return found._replace(holders=_holders(found.which, len(self.terms)))

    def only(self, items: Mask) -> "Occurrences":
        is_kept = items[self.places]
        if is_kept.all():
            return self
        kept = np.flatnonzero(is_kept)
        entries = self.which[kept], self.places[kept], self.counts[kept]
        return Occurrences(self.terms, *entries, self.holders)

    def among(self, chosen: Rows) -> "Occurrences":
        """With their places in a selection. `chosen` is in order, and holds them all."""
        if not len(chosen) or chosen[-1] == len(chosen) - 1:
            return self
        return self._replace(places=np.searchsorted(chosen, self.places))

    def summed(self, weights: Scores, items: int) -> Scores:
        """For each item, the weights of the terms that it holds."""
        return np.bincount(self.places, weights[self.which], items).astype(np.float32)


def _holders(which: Rows, terms: int) -> Rows:
    edges = np.searchsorted(which, np.arange(terms + 1))
    return edges[1:] - edges[:-1]


class Holding(NamedTuple):
    weight: Scores  # the information in the query's words that an item holds, in nats
    share: Scores  # of the query's
    rare_words: Scores  # the same, counted in words that only one item holds
    words: Scores  # how many of the query's they are
    known: float  # the share of the query that any item holds
    rarities: Scores  # of each term: 1 if one item holds it at most, and 0 if it is not counted

    @classmethod
    def of(
        cls, found: Occurrences, counted: Collection[Term], items: int, population: int
    ) -> "Holding":
        """For so many `items`. How rare a word is depends on the `population` that was searched."""
        size = population + _PRIOR_ITEMS
        is_counted = np.array([term in counted for term in found.terms], np.float32)
        holders = found.holders
        weights = is_counted * np.log(size / holders.clip(1))
        whole = float(weights.sum()) or 1
        weight = found.summed(weights, items)
        words = found.summed(is_counted, items)
        known = float(weights[holders > 0].sum()) / whole
        rarest = math.log(size)
        return cls(weight, weight / whole, weight / rarest, words, known, weights / rarest)
