"""Ranks stored turns for automatic recall, where a few hundred tokens must hold the answer.

What people said counts most: replies are nine tenths of the text and hold few of the facts. But a
question and its answer share few words, so the two halves of a turn lend each other score.
"""

from collections.abc import Callable

import numpy as np

from dume.recall.asking import Asking, Cue
from dume.recall.ranking.catalog import PIECE_BITS, Mask, Scores, Selection
from dume.recall.ranking.holding import Occurrences
from dume.recall.ranking.items import ASSISTANT
from dume.search.postings import Rows

_SATURATION, _LENGTH_NORM = 1.2, 0.6  # BM25's k1 and b
_EVERYDAY_WORD = 0.4
_BULK = 0.3  # a long reply, or a pasted text
_BULK_IF_ASKED_FOR = 0.6
_LONE_QUESTION = 0.15
_LENT_BY_REPLY = 0.25
_LENT_TO_REPLY = 0.3
_LENT_TO_REPLY_IF_ASKED_FOR = 0.6
_LENT_TO_NEXT_TURN = 0.3  # which is where a proposal is accepted or changed
_LEAST_OF_BEST, _LEAST_OF_BEST_IF_LATER = 0.22, 0.11
_MOST_WEIGHED, _SAMPLE = 6000, 1000  # occurrences
_ALL_RANKED, _BEST = 1000, 120  # of more pieces than the first, only the turns of the best are


def term_weights(found: Occurrences, asking: Asking, items: int) -> Scores:
    holders = found.holders
    weights: Scores = np.log1p((items - holders + 0.5) / (holders + 0.5))
    weights[[term not in asking.telling for term in found.terms]] *= _EVERYDAY_WORD
    return weights


def most_promising(
    every: Selection,
    found: Occurrences,
    asking: Asking,
    population: int,
    may_score: Callable[[Selection], Mask],
) -> Mask:
    """The items that hold any word or, if those are many, that are likely to score best."""
    is_promising = np.zeros(len(every), bool)
    if len(found.places) <= _MOST_WEIGHED:
        is_promising[found.places] = True
        return is_promising
    held = found.summed(term_weights(found, asking, population), len(every))

    def promise_of(places: Rows) -> Scores:
        """Weighed as in ranking, or long replies and repeated questions would take all the room."""
        items = Selection(every, places)
        own = held[places] * may_score(items)
        promise: Scores = np.maximum(_weighed(items, own, asking), _LENT_TO_REPLY * own)
        return promise

    # A sample is enough to tell where the best end.
    sample = np.sort(promise_of(found.places[:: len(found.places) // _SAMPLE]))
    least = sample[-max(len(sample) * _MOST_WEIGHED // len(found.places), 1)]
    candidates = np.flatnonzero((held >= least) & (held > 0))
    is_promising[candidates] = promise_of(candidates) >= least
    return is_promising


def bm25(
    every: Selection, pieces: Mask, items: Selection, found: Occurrences, asking: Asking
) -> Scores:
    """For `items`, which `found` is about. `pieces` of `every` say what is usual."""
    count = int(np.count_nonzero(pieces))
    weights = term_weights(found, asking, count)
    usual_length = max(float(np.dot(every["length"], pieces)) / max(count, 1), 1)
    length = 1 - _LENGTH_NORM + _LENGTH_NORM * items["length"][found.places] / usual_length
    gains = weights[found.which] * found.counts / (found.counts + _SATURATION * length)
    return np.bincount(found.places, gains, len(items)).astype(np.float32)


def ranked_turns(
    every: Selection, pieces: Mask, matched: Rows, matched_scores: Scores, asking: Asking
) -> tuple[Rows, Scores]:
    """Best first, the places of the pieces worth showing, and their scores."""
    near = _near_the_best(every, matched, matched_scores, asking)
    near = near[pieces[near]]
    if not len(near):
        return near, matched_scores[:0]
    near = near[Selection(every, near).turns]  # in the order in which they were said
    items = Selection(every, near)
    at = np.searchsorted(matched, near).clip(max=len(matched) - 1)
    own = matched_scores[at] * (matched[at] == near)
    is_users = items.is_users
    is_reply = items["role"] == ASSISTANT

    owners = items["owner"]
    begins_turn = np.concatenate([[True], owners[1:] != owners[:-1]])
    starts = np.flatnonzero(begins_turn)
    turn = np.cumsum(begins_turn) - 1
    best_words = np.maximum.reduceat(own * is_users, starts)
    best_reply = np.maximum.reduceat(own * is_reply, starts)

    scores = _weighed(items, own, asking)
    scores += _LENT_BY_REPLY * best_reply[turn] * (is_users & (own > 0))
    scores += _share_for_reply(asking, items, starts)[turn] * best_words[turn] * is_reply
    if asking.cue == Cue.PAST:
        threads, numbers = items["thread"][starts], items["order"][starts] >> PIECE_BITS
        follows = (threads[1:] == threads[:-1]) & (numbers[1:] == numbers[:-1] + 1)
        before = np.concatenate([[0], best_words[:-1] * follows])
        scores = np.maximum(scores, _LENT_TO_NEXT_TURN * before[turn] * is_users)

    scores[is_reply & items.is_filler] = 0

    worth = np.flatnonzero(scores > _least_scores(items, scores))
    order = worth[np.lexsort((-items["asserted_order"][worth], -scores[worth]))]
    return near[order], scores[order]


def _least_scores(items: Selection, scores: Scores) -> Scores:
    """A share of the best statement's. A question that was asked before would set it too high.

    What the user stated after that one needs less, since a change of mind repeats few words.
    """
    stated = scores * ~items.only_asks
    best = stated.argmax()
    is_later = items["asserted_order"] > items["asserted_order"][best]
    may_overturn = is_later & items.is_users & ~items.only_asks
    least: Scores = stated[best] * np.where(may_overturn, _LEAST_OF_BEST_IF_LATER, _LEAST_OF_BEST)
    return least


def _near_the_best(every: Selection, matched: Rows, scores: Scores, asking: Asking) -> Rows:
    """All pieces of the turns that score best, and of the turns after those. A few others too."""
    best = matched[scores > 0]
    if len(best) > _ALL_RANKED:
        items = Selection(every, matched)
        tried = (_weighed(items, scores, asking), scores * items.is_users)  # the second lends
        best = matched[np.concatenate([_highest(each) for each in tried])]
    is_wanted = np.zeros(1 << 16, bool)
    links = every["link"][best]
    is_wanted[links] = is_wanted[links + np.uint16(1)] = True
    return np.flatnonzero(is_wanted.take(every["link"]))


def _highest(scores: Scores) -> Rows:
    """With all that tie for the last place, since the newest of them must win."""
    scoring = np.flatnonzero(scores)  # many equal zeros would slow the partition
    if len(scoring) <= _BEST:
        return scoring
    least = np.partition(scores[scoring], -_BEST)[-_BEST]
    return np.flatnonzero(scores >= least)


def _weighed(items: Selection, own: Scores, asking: Asking) -> Scores:
    scores = own.copy()
    scores[items.is_bulk] *= _BULK_IF_ASKED_FOR if asking.is_about_replies else _BULK
    if asking.cue < Cue.PAST:
        scores[items.only_asks] *= _LONE_QUESTION
    return scores


def _share_for_reply(asking: Asking, items: Selection, starts: Rows) -> Scores:
    """For each turn. The reply to a plain statement is seldom more than "Noted"."""
    if asking.is_about_replies:
        return np.full(len(starts), _LENT_TO_REPLY_IF_ASKED_FOR, np.float32)
    share: Scores = _LENT_TO_REPLY * items["asks"][starts]
    return share
