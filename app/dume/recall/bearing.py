"""What of one entity bears on a human's turn: the gate's verdict, then ranking within it."""

import sqlite3
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from dume.kinds.conversations.model import WINDOW, id_of
from dume.recall.asking import Asking
from dume.recall.gate import LEAST_WEIGHT, Gate
from dume.recall.hits import Recalled, Spoken
from dume.recall.ranking.catalog import Catalog, Mask, Scores, Selection
from dume.recall.ranking.choosing import Choice
from dume.recall.ranking.filtering import allowed, standing
from dume.recall.ranking.holding import Holding, Occurrences
from dume.recall.ranking.items import ASSISTANT, label
from dume.recall.ranking.reading import Reader
from dume.recall.ranking.scoring import score
from dume.recall.ranking.turns import bm25, most_promising, ranked_turns, term_weights
from dume.search.excerpts import Weighted
from dume.search.postings import Rows
from dume.settings import Settings

_HITS, _HITS_TO_FILL = 12, 60
_PIECES_READ, _TURNS_SHOWN = 60, 20
_NEARLY_BEST = 0.6
_LONGEST_SAVED = 800  # characters; a longer memory holds some word of most turns


class Occasion(NamedTuple):
    asking: Asking
    is_later_turn: bool = False
    conversation: bytes = b""  # the key of its own, if that is stored
    is_windowed: bool = False  # so the conversation's own turns may be missing from the prompt
    fills_window: bool = False  # most of them are


class Borne(NamedTuple):
    hits: list[Recalled]  # best first
    words: Weighted  # those by which the turns among them were found


class Bearing(NamedTuple):
    db: sqlite3.Connection
    reader: Reader
    settings: Settings
    catalog: Catalog
    occasion: Occasion

    def find(self) -> Borne:
        """Records and turns are weighed apart, or talk of a saved fact would make it common."""
        catalog, asking = self.catalog, self.occasion.asking
        if not len(catalog):
            return Borne([], {})
        found = Occurrences.find(self.db, catalog, asking.terms)
        saved = self._records(asking, found)
        said = self._turns(asking, found)
        closing = None if saved and said.hits else asking.closing_question()
        if closing:
            found = Occurrences.find(self.db, catalog, closing.terms)
            saved = saved or self._records(closing, found)
            said = said if said.hits else self._turns(closing, found)
        hits = [hit for pair in zip_longest(saved, said.hits) for hit in pair if hit]
        return Borne(hits, said.words)

    def _records(self, asking: Asking, found: Occurrences) -> list[Recalled]:
        occasion, items = self.occasion, self.catalog.items
        if not occasion.is_windowed and items.is_piece.any():
            found = found.within(~items.is_piece)
            items, places = self.catalog.saved()
            found = found.among(places)
        if not len(found.places):
            return []
        windowed = self._windowed(items)
        counted = standing(items, self.reader.filters)
        shown = counted & self._allowed(items)
        records = (counted & ~items.is_piece) | (shown & windowed)
        if occasion.fills_window:
            records &= ~_unanswered(items)
        found = found.within(records)
        if not len(found.places):
            return []
        terms = asking.terms if occasion.fills_window else asking.telling or asking.terms
        sizes = len(items), int(np.count_nonzero(records))
        held = Holding.of(found, terms, *sizes)
        shown = shown & records
        if occasion.fills_window and (held.weight[shown] >= LEAST_WEIGHT).any():
            return self._choice(items, asking, found, records).best(shown, _HITS_TO_FILL)

        gate = Gate(items, asking, occasion.is_later_turn)
        passages = shown & items.is_chunk
        is_loose = (items["thread"] != 0) | (items["length"] > _LONGEST_SAVED)
        loose = shown & is_loose & ~(items.is_chunk | windowed)
        bearing = shown & ~(passages | loose) & gate.saved(held)
        if passages.any() and gate.opens_for_documents(held, found, passages):
            bearing |= passages & (held.words > 0)
        elif passages.any() and (identifiers := asking.identifiers):
            bearing |= passages & (Holding.of(found, identifiers, *sizes).weight >= LEAST_WEIGHT)
        if loose.any() and gate.opens_for_turns(held, loose):
            bearing |= loose & (held.words > 0)
        if not bearing.any():
            return []
        choice = self._choice(items, asking, found, records)
        hits = choice.best(bearing, _HITS)
        if not (hits and occasion.is_windowed and asking.telling):
            return hits
        # A turn that answers the best one seldom repeats its words.
        beside = choice.best(shown & windowed & ~bearing, _HITS)
        near = [hit for hit in beside if hit.score >= _NEARLY_BEST * hits[0].score]
        return sorted([*hits, *near], key=lambda hit: -hit.score)[:_HITS]

    def _choice(
        self, items: Selection, asking: Asking, found: Occurrences, records: Mask
    ) -> Choice:
        scored = score(items, records, asking.text, found, None)
        return Choice(self.reader, self.settings, items, scored, None)

    def _turns(self, asking: Asking, found: Occurrences) -> Borne:
        """The conversation's own words cannot open the gate, but they may be the newest word.

        Only the pieces that hold a word are looked at, since an entity gains turns for ever.
        """
        every = self.catalog.items
        if not (len(found.places) and every.is_piece.any()):
            return Borne([], {})
        turns = every.is_piece & standing(every, self.reader.filters)
        turns &= self._allowed(every)
        if self.occasion.is_windowed:
            turns &= ~self._windowed(every)
        found = found.within(turns)
        if not len(found.places):
            return Borne([], {})
        population = int(np.count_nonzero(turns))
        may_score = partial(self._may_score, asking)
        promising = most_promising(every, found, asking, population, may_score)
        places = np.flatnonzero(promising)
        items = Selection(every, places)
        found = found.only(promising).among(places)

        held = Holding.of(found, asking.telling or asking.terms, len(items), population)
        gate = Gate(items, asking, self.occasion.is_later_turn)
        matching = (held.words > 0) & may_score(items)
        if not asking.telling:
            matching &= gate.saved(held)
        if not gate.opens_for_turns(held, matching & ~self._own(items)):
            return Borne([], {})
        pieces = turns & (every.is_users | ~self._own(every))
        own_scores = bm25(every, pieces, items, found, asking) * matching
        ranked = ranked_turns(every, pieces, places, own_scores, asking)
        weights = term_weights(found, asking, population).tolist()
        words = {term.text: weight for term, weight in zip(found.terms, weights, strict=True)}
        return Borne(self._one_of_each(*ranked), words)

    def _may_score(self, asking: Asking, items: Selection) -> Mask:
        """Neither an echo of this turn, nor filler, nor a reply in its own conversation.

        Nor an earlier "what did we decide?", whose answer may have been overturned since.
        """
        is_idle = Gate(items, asking, self.occasion.is_later_turn).echoes()
        is_idle |= items.is_filler | items.looks_back
        return ~is_idle & (items.is_users | ~self._own(items))

    def _one_of_each(self, places: Rows, scores: Scores) -> list[Recalled]:
        """The best piece of each message."""
        every, places = self.catalog.items, places[:_PIECES_READ]
        messages = zip(every["owner"][places].tolist(), every["role"][places].tolist(), strict=True)
        pieces = zip(messages, every.cells_at(places), scores[:_PIECES_READ].tolist(), strict=True)
        hits: dict[tuple[int, int], Recalled] = {}
        for message, cell, piece_score in pieces:
            found = None if message in hits else self.reader.item(*cell)
            if isinstance(found, Spoken):
                hits[message] = Recalled(found, piece_score)
            if len(hits) == _TURNS_SHOWN:
                break
        return list(hits.values())

    def _allowed(self, items: Selection) -> Mask:
        snapshot, entity_id, filters = self.reader
        return allowed(self.db, snapshot, entity_id, items, filters)

    def _own(self, items: Selection) -> Mask:
        if not self.occasion.conversation:
            return np.zeros(len(items), bool)
        own: Mask = items["thread"] == label(id_of(self.occasion.conversation))
        return own

    def _windowed(self, items: Selection) -> Mask:
        """The turns that stand in for a history which is not sent."""
        if not self.occasion.is_windowed:
            return np.zeros(len(items), bool)
        windowed: Mask = self._own(items) | (items["origin"] == label(WINDOW))
        return windowed


def _unanswered(items: Selection) -> Mask:
    """A bare question that was reworded or that failed has the words of the next, and no news."""
    unanswered = items.only_asks & items.is_users
    answered = items["owner"][items["role"] == ASSISTANT]
    unanswered[unanswered] = ~np.isin(items["owner"][unanswered], answered)
    return unanswered
