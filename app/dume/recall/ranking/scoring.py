"""Each item's score for a query, as parts that add up.

Words and meaning are each measured in standard deviations, which lets them be added. The other
parts are shares of those two, so that they keep their weight in an entity of any size.
"""

import re
import time
from typing import NamedTuple

import numpy as np

from dume.core.moments import DAY
from dume.recall.ranking.catalog import Mask, Scores, Selection
from dume.recall.ranking.dates import Period, periods
from dume.recall.ranking.holding import Occurrences
from dume.recall.ranking.items import label
from dume.search.terms import Term

_SATURATION, _LENGTH_NORM = 1.2, 0.4  # BM25's k1 and b
_HIGHEST_Z = 7  # or one rare word in a large entity would drown out meaning
_LEAST_COSINE_SPREAD = 0.05  # or noise among a few like texts would pass for a difference
_WORDS_FOR_MEANING = 0.5  # or a text that awaits its vector would lose to those that have one
_NAME_IN_TEXT = 0.5  # a speaker's name is mostly said by others, in greeting
_GUESSED_WORD = 0.4
_BULK = 0.5  # or long replies, which are most of the text, would be most of the hits
_LENT_FORWARD, _LENT_BACK = (0.2, 0.3), (0.25, 0.15)  # to the first and second turn away
_LENT_TO_ANSWER = 0.3
_LENT_BY_THREAD = 0.4
_SPEAKER, _DATE, _TIME_TOLD = 0.8, 2.0, 0.5
_FLOOR = 1.0  # what a speaker or date is a share of, when no word matches
_TOLD_WITHIN_DAYS = 7  # events are told after they happen
_ASKS_WHEN = re.compile(r"\W*(?:when|how long|(?:in )?(?:what|which) (?:year|month|day|date))\b")


class Scored(NamedTuple):
    parts: dict[str, Scores]
    relevance: Scores


def score(
    items: Selection, standing: Mask, query: str, found: Occurrences, cosines: Scores | None
) -> Scored:
    """`found` is within `standing`."""
    named = periods(query, time.time(), _years(items))
    names = [term for term in found.terms if label(term.text) in items.names]
    speakers = {name: _spoken_by(items, name.text) for name in names}
    bm25, relevance = _bm25(items, standing, found, speakers)
    parts = {"words": _in_deviations(bm25, standing)}
    if cosines is not None:
        meaning, guessed = _z_scores(cosines, standing), _WORDS_FOR_MEANING * parts["words"]
        parts["meaning"] = np.where(np.isnan(cosines), guessed, meaning)
    own = np.maximum(total(parts), 0)
    parts["neighbours"] = _lent(items, standing, own)
    base = own + parts["neighbours"]
    if _ASKS_WHEN.match(query.lower()):
        parts["tells_time"] = _TIME_TOLD * base * items["tells_time"]
        base = base + parts["tells_time"]
    if speakers:
        parts["speaker"] = _SPEAKER * (base + _FLOOR) * np.any(list(speakers.values()), axis=0)
        base = base + parts["speaker"]
    if named:
        parts["date"] = _DATE * (base + _FLOOR) * _nearness(items, named)
    return Scored(parts, relevance)


def total(parts: dict[str, Scores]) -> Scores:
    first, *rest = parts.values()
    return sum(rest, first)


def _bm25(
    items: Selection, standing: Mask, found: Occurrences, speakers: dict[Term, Mask]
) -> tuple[Scores, Scores]:
    """Also the share of the query's weight that each item holds."""
    terms, which, places, counts, holders = found
    weights = np.log1p((np.count_nonzero(standing) - holders + 0.5) / (holders + 0.5))
    weights[[term in speakers for term in terms]] *= _NAME_IN_TEXT
    weights[[term.is_guess for term in terms]] *= _GUESSED_WORD
    usual_length = max(_among(items["length"], standing).mean(), 1)
    length = 1 - _LENGTH_NORM + _LENGTH_NORM * items["length"][places] / usual_length
    gains = weights[which] * counts / (counts + _SATURATION * length)
    scores = np.bincount(places, gains, len(items)).astype(np.float32)
    scores[items.is_bulk] *= _BULK
    held = found.summed(weights, len(items))
    for at, term in enumerate(terms):
        if term in speakers:  # what they said holds their name too
            unnamed = speakers[term].copy()
            unnamed[places[which == at]] = False
            held[unnamed] += weights[at]
    return scores, held / (float(weights.sum()) or 1)


def _among(values: Scores, chosen: Mask) -> Scores:
    """All are chosen as a rule, and then none need be copied."""
    return values if chosen.all() else values[chosen]


def _in_deviations(bm25: Scores, standing: Mask) -> Scores:
    """A z-score, but from zero, so that an item with none of the words has none."""
    best = float(bm25.max())
    spread = float(_among(bm25, standing).std())
    return bm25 / (max(spread if spread > best / 100 else 0, best / _HIGHEST_Z) or 1)


def _z_scores(cosines: Scores, standing: Mask) -> Scores:
    known = standing & ~np.isnan(cosines)
    if not len(sample := _among(cosines, known)):
        return np.zeros_like(cosines)
    spread = max(float(sample.std()), _LEAST_COSINE_SPREAD)
    return np.where(known, (cosines - sample.mean()) / spread, np.float32(0))


def _lent(items: Selection, standing: Mask, own: Scores) -> Scores:
    """An answer seldom repeats the words of its question, and a topic lasts for several turns."""
    lent = np.zeros_like(own)
    turns = items.turns if standing.all() else items.turns[standing[items.turns]]
    if not len(turns):
        return lent
    threads, has = items["thread"][turns], own[turns]
    follows = threads[1:] == threads[:-1]
    gets = _LENT_BY_THREAD * _best_of_run(follows, has)
    for away, (forward, back) in enumerate(zip(_LENT_FORWARD, _LENT_BACK, strict=True), 1):
        together = threads[away:] == threads[:-away]
        gets[away:] += forward * has[:-away] * together
        gets[:-away] += back * has[away:] * together
    answers = items["asks"][turns[:-1]] & follows
    gets[1:] += _LENT_TO_ANSWER * has[:-1] * answers
    lent[turns] = gets
    return lent


def _best_of_run(follows: Mask, scores: Scores) -> Scores:
    starts = np.flatnonzero(np.concatenate([[True], ~follows]))
    return np.repeat(np.maximum.reduceat(scores, starts), np.diff(starts, append=len(scores)))


def _spoken_by(items: Selection, name: str) -> Mask:
    spoke: Mask = (items["first_name"] == label(name)) | (items["last_name"] == label(name))
    return spoke


def _nearness(items: Selection, named: list[Period]) -> Scores:
    """1 within a period, and fading over the days after it."""
    moments, nearness = items["moment"], np.zeros(len(items), np.float32)
    for start, end in set(named):
        fading = (1 - (moments - end) / (_TOLD_WITHIN_DAYS * DAY)).clip(0, 1)
        nearness = np.maximum(nearness, fading * (moments >= start), dtype=np.float32)
    return nearness


def _years(items: Selection) -> range:
    """The last few in which anything happened."""
    last = 1970 + int(items.newest_moment / (365.2425 * DAY))
    return range(last - 9, last + 2)
