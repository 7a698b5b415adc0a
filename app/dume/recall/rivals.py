"""Rivals: the same statement with another value. No I/O.

The test is one of form, so facts that merely add up (two allergies) pass it too. That is why it
may order memories and nominate them to the judge, and never retires one.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from operator import eq

from dume.core.patterns import LazyPattern
from dume.kinds.memories.model import Memory
from dume.search.function_words import STOP_WORDS

_WORD = LazyPattern(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
_LOWER_WORDS = re.sub(rb"\W", b" ", bytes(range(256))).lower()
_LINKS = frozenset({"is", "are", "was", "were", "has", "have"})
_LONGEST_STATEMENT = 400  # characters
_LONGEST_VALUE = 12  # words
_LEAST_OPENING = 2  # words
_LEAST_SHARED = 0.4  # of the shorter statement


def rivals(memory: Memory, others: Iterable[Memory]) -> list[Memory]:
    """Those of `others` that are its rivals, newest first."""
    return sorted((each for each in others if are_rivals(memory, each)), key=age, reverse=True)


def age(memory: Memory) -> tuple[float, int]:
    """Sorts the oldest first."""
    return memory.moment, memory.asserted_order


def first_words(memory: Memory) -> tuple[str, ...]:
    """The same for rivals, so that among many memories few pairs need comparing."""
    words = _WORD.finditer(memory.content[:_LONGEST_STATEMENT].lower())
    return tuple([word[0] for word in islice(words, _LEAST_OPENING)])


def are_rivals(one: Memory, other: Memory) -> bool:
    return (
        one.id != other.id
        and not (one.key and other.key and one.key.casefold() != other.key.casefold())
        and not (one.speaker and other.speaker and one.speaker != other.speaker)
        and max(len(one.content), len(other.content)) <= _LONGEST_STATEMENT
        and one.content[:3].lower() == other.content[:3].lower()
        and one.content != other.content
        and _differ_in_value(one.content, other.content)
    )


def _differ_in_value(one: str, other: str) -> bool:
    first, second = _words_of(one), _words_of(other)
    if abs(len(first) - len(second)) > _LONGEST_VALUE:
        return False
    opening = _shared(first, second)
    ending = _shared(first[opening:][::-1], second[opening:][::-1])
    lengths = len(first), len(second)
    return (
        opening >= _LEAST_OPENING
        and 0 < max(lengths) - opening - ending <= _LONGEST_VALUE
        and opening + ending >= _LEAST_SHARED * min(lengths)
        and not STOP_WORDS.issuperset(first[:opening] + first[len(first) - ending :])
        and not _subjects_differ(first[:opening], first[opening:], second[opening:])
    )


def _words_of(text: str) -> list[str]:
    if text.isascii():  # which is several times quicker
        return text.encode().translate(_LOWER_WORDS).decode().split()
    return _WORD.findall(text.lower())


def _subjects_differ(opening: list[str], one: list[str], other: list[str]) -> bool:
    """They part before the verb: "the capital of Kenya is", "the capital of Italy is"."""
    links = _LINKS.intersection(one, other)
    return bool(links) and _LINKS.isdisjoint(opening) and not {one[0], other[0]} <= _LINKS


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))
