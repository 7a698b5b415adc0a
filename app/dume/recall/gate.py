"""Decides whether memory bears on a turn at all. Silence is the normal case. No I/O.

A saved memory is judged by itself. For turns and documents the gate opens once, if any one of them
holds enough of the turn's words, and the best of them then fill the budget.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dume.recall.asking import Asking, Cue
from dume.recall.ranking.catalog import Mask, Scores, Selection
from dume.recall.ranking.holding import Holding, Occurrences
from dume.recall.ranking.items import saying_of

LEAST_WEIGHT = 1.5  # words that nearly everything holds show nothing

_LEAST_SHARE = {Cue.NONE: 0.49, Cue.OWN: 0.3, Cue.PAST: 0.17}
_LEAST_SHARE_OF_BULK = 0.5
_WORDS_OF_A_NEW_SUBJECT = 4  # fewer, in a later turn that asks nothing, are a follow-up
_WORDS_OF_A_TASK = 3
_FEW_PASSAGES, _STRAY_A_DOUBLING = 100, 0.5
_MOST_STRAY = 0.75  # or a few notes beside a large code base could not be found
_MANY_PASSAGES, _MET_A_DOUBLING = 3000, 0.15
_FAMILIAR_RARITY = 0.3  # words so common in the documents are their own vocabulary
_SURE_SHARE = 0.75
_KNOWN_SHARE, _MANY_RARE_WORDS = 0.9, 2.8
_SAVED_SHARE = 0.3  # of the query's weight, or of a short memory's words
_AMPLE_WORDS = 3.0  # so many words that nothing else holds are enough in a query of any length
_WHOLE_SHARE = 0.99


def is_enough(weight: Any, share: Any, rare_words: Any, own_words: Any) -> Any:
    """Whether something saved on purpose bears on the turn. It takes numbers or arrays."""
    is_mostly_asked = np.ceil(rare_words) >= _SAVED_SHARE * own_words
    is_mostly_held = (share >= _SAVED_SHARE) | (rare_words >= _AMPLE_WORDS)
    return (weight >= LEAST_WEIGHT) & (is_mostly_held | is_mostly_asked)


class Gate(NamedTuple):
    items: Selection
    asking: Asking
    is_later_turn: bool

    def saved(self, held: Holding) -> Mask:
        """The items that bear on the turn, if they were saved on purpose."""
        if not self.asking.telling:  # as in "What do I like?"
            return held.share > _WHOLE_SHARE
        enough: Mask = is_enough(held.weight, held.share, held.rare_words, self.items["words"])
        return enough

    def opens_for_turns(self, held: Holding, turns: Mask) -> bool:
        asking = self.asking
        if not asking.telling:
            turns = turns & ~self.items.is_bulk & ~self.items.only_asks
            return bool(asking.cue and (turns & self.saved(held)).any())
        least = np.where(self.items.is_bulk, _LEAST_SHARE_OF_BULK, _LEAST_SHARE[asking.cue])
        if asking.cue < Cue.PAST:
            turns = turns & ~self.items.is_bulk & ~self.items.only_asks
        return bool((turns & (held.share >= least) & self._is_on_subject(held)).any())

    def opens_for_documents(self, held: Holding, found: Occurrences, passages: Mask) -> bool:
        """A large code base mentions a few words of any prompt, but seldom dwells on them."""
        asking = self.asking
        if not asking.telling or self._is_follow_up or (asking.is_filler and self.is_later_turn):
            return False
        if not held.rarities.any():
            return False
        dwelt = _dwelt_on(held, found) / _chance(held, int(np.count_nonzero(passages)))
        is_enough = held.share >= _SURE_SHARE  # as of a fact that is stated only once
        is_enough |= dwelt >= _LEAST_SHARE[Cue.NONE] * held.rarities.sum()
        if held.known >= _KNOWN_SHARE:  # as of a long bug report
            is_enough |= dwelt >= _MANY_RARE_WORDS
        is_enough &= ~self.items.is_bulk | (held.share > _WHOLE_SHARE)  # a list of words has many
        is_enough &= (held.words >= self._least_words(_WORDS_OF_A_TASK)) & passages
        return bool((is_enough & (held.weight >= LEAST_WEIGHT)).any())

    def echoes(self) -> Mask:
        """The turns that said just what this one does."""
        echoes: Mask = self.items["saying"] == saying_of(self.asking.text)
        return echoes

    def _is_on_subject(self, held: Holding) -> Mask:
        if self.asking.is_filler or self._is_follow_up:
            return np.zeros(len(self.items), bool)
        if self.asking.cue:
            return held.words > 0
        least = self._least_words(_WORDS_OF_A_NEW_SUBJECT)
        return (held.words >= least) & (held.weight >= LEAST_WEIGHT)

    @property
    def _is_follow_up(self) -> bool:
        asking = self.asking
        is_slight = len(asking.telling) <= _WORDS_OF_A_NEW_SUBJECT and not asking.cue
        return self.is_later_turn and is_slight and asking.points_back

    def _least_words(self, of_a_request: int) -> int:
        asking = self.asking
        if asking.is_question and (asking.asks_what_is or not self.is_later_turn):
            return 1
        if asking.cue or not self.is_later_turn:
            return min(2, len(asking.telling))
        return 2 if asking.is_question else of_a_request


def _dwelt_on(held: Holding, found: Occurrences) -> Scores:
    """As `rare_words`, but a word that an item repeats counts up to twice."""
    gains = held.rarities[found.which] * 2 * found.counts / (found.counts + 1)
    return np.bincount(found.places, gains, len(held.share)).astype(np.float32)


def _chance(held: Holding, passages: int) -> float:
    """How many times more the best passage holds by chance than it would among a few.

    A turn on another subject is in words that the documents seldom use, and one or two stray
    mentions then make up most of its weight. Among very many passages, familiar words meet too.
    """
    rarity = float(held.rarities.sum() / np.count_nonzero(held.rarities))
    strangeness = max(rarity - _FAMILIAR_RARITY, 0)
    stray = _STRAY_A_DOUBLING * _doublings(_FEW_PASSAGES, passages) * strangeness
    met = _MET_A_DOUBLING * _doublings(_MANY_PASSAGES, passages)
    return 1 + min(stray, _MOST_STRAY) + met


def _doublings(start: int, end: int) -> float:
    return max(math.log2(end / start), 0)
