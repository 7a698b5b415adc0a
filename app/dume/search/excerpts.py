"""The part of a long text that a query is about."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from itertools import pairwise

from dume.search.words import comparable, indexable

EXCERPT_CHARACTERS = 2400
_STEM = 5  # comparing beginnings stands in for stemming
_CUT = "\0"
_SENTENCE_END = re.compile(r"[.!?]\s+|[。！？]|\n\s*")
_CLAUSE_END = re.compile(r"[,;:]\s+|[，、；]|$")

Weighted = Mapping[str, float]  # a query's terms, with what each is worth


def best_excerpt(text: str, terms: list[str], size: int = EXCERPT_CHARACTERS) -> str:
    if len(text) <= size:
        return text
    stems = {term[:_STEM] for term in terms}

    def found_from(start: int) -> int:
        window = indexable(text[start : start + size]).lower()
        return sum(stem in window for stem in stems)

    start = max(range(0, len(text) - size // 2, size // 2), key=found_from)
    return _marked(text, start, start + size)


def best_sentences(text: str, terms: Weighted, size: int) -> str:
    """For a text of a few hundred words. A sentence that is too long is cut at a clause or word."""
    if len(text) <= size:
        return text
    cuts = _cuts(text, size)
    held = _held_between(cuts, text, terms)

    def last_from(first: int) -> int:
        return max(bisect_right(cuts, cuts[first] + size) - 1, first + 1)

    def worth_from(first: int) -> float:
        return round(sum(map(terms.__getitem__, set().union(*held[first : last_from(first)]))), 4)

    first = max(range(len(held)), key=worth_from)
    return _marked(text, cuts[first], cuts[last_from(first)])


def _held_between(cuts: list[int], text: str, terms: Weighted) -> list[set[str]]:
    """The terms in each stretch. One call respells them all, which is far quicker."""
    text = text.replace(_CUT, " ")
    whole = comparable(_CUT.join([text[start:end] for start, end in pairwise(cuts)]))
    stems = [(term, term[:_STEM]) for term in terms if term[:_STEM] in whole]
    return [{term for term, stem in stems if stem in each} for each in whole.split(_CUT)]


def _cuts(text: str, size: int) -> list[int]:
    cuts = [0]
    for end in [*(each.end() for each in _SENTENCE_END.finditer(text)), len(text)]:
        if end - cuts[-1] > size:
            for clause in _CLAUSE_END.finditer(text, cuts[-1], end):
                while clause.end() - cuts[-1] > size:
                    middle = cuts[-1] + size // 2
                    cuts.append(text.rfind(" ", cuts[-1], middle) + 1 or middle)
                cuts.append(clause.end())
        cuts.append(end)
    return sorted(set(cuts))


def _marked(text: str, start: int, end: int) -> str:
    before = "…" if start else ""
    after = "…" if end < len(text) else ""
    return before + text[start:end].rstrip(" ") + after
