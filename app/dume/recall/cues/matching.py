"""Whether a turn holds a cue.

A cue counts only as a clause of its own, with nothing but openers before it and closers after
it. So "ok so where were we again?" is one, and "where were we storing the tokens?" is not.
"""

import re
from functools import cache, lru_cache

from dume.recall.cues.clauses import clauses_of
from dume.recall.cues.english import ENGLISH
from dume.recall.cues.other_languages import OTHER_LANGUAGES
from dume.search.folding import unaccented

# In a longer text only the first sentence is surely the human's own, and not pasted.
_SHORT_TEXT = 400
_BARE_MESSAGE = 120
_FIRST_SENTENCE = re.compile(r"\s*+.*?(?:[\n?!。？！]|\.\s)")

_WORD_EDGE = r"(?<![a-zа-я])"  # unlike `\b`, it lets Chinese and Japanese run on


def asks_to_go_on(words: str) -> bool:
    """It asks where earlier work stands, or to take it up: "where were we?"."""
    return _holds("go_on", words)


def asks_to_resume(words: str) -> bool:
    """It is no more than a bare "continue", which names no earlier conversation."""
    if len(words) > _BARE_MESSAGE:
        return False
    return _whole_message("resume").fullmatch(clauses_of(words)) is not None


def asks_to_forget(words: str) -> bool:
    """It asks that something be forgotten for good: "forget what I said about Ann"."""
    return _holds("forget", words)


def _holds(cue: str, words: str) -> bool:
    return _opening_holds(cue, _own_words(words))


@lru_cache(maxsize=64)  # a turn is asked when it comes, and again when it is stored
def _opening_holds(cue: str, opening: str) -> bool:
    if not opening:
        return False
    text = clauses_of(opening)
    return bool(_clause(cue).search(text)) and not _anywhere("mentions").search(text)


def _own_words(words: str) -> str:
    if len(words) <= _SHORT_TEXT:
        return words
    first = _FIRST_SENTENCE.match(words, 0, _SHORT_TEXT)
    return first[0] if first else ""


# Patterns are compiled on first use, which spares every command's start-up.


@cache
def _clause(cue: str) -> re.Pattern[str]:
    openers = rf"(?:{_any_of('openers')}[ :]?){{0,6}}"
    closers = rf"(?: ?{_any_of('closers')}){{0,3}}"
    return re.compile(rf"[|,]{openers}{_WORD_EDGE}{_any_of(cue)}{closers}[|,:]")


@cache
def _whole_message(cue: str) -> re.Pattern[str]:
    openers = rf"(?:{_any_of('openers')}[ |,:]*+){{0,4}}"
    closers = rf"(?:[ |,]*+{_any_of('closers')}){{0,3}}"
    return re.compile(rf"[|,]*+{openers}{_WORD_EDGE}{_any_of(cue)}{closers}[|,:]*+")


@cache
def _anywhere(field: str) -> re.Pattern[str]:
    return re.compile(_any_of(field))


def _any_of(field: str) -> str:
    languages = ENGLISH, *OTHER_LANGUAGES
    patterns = (each for language in languages for each in getattr(language, field))
    return f"(?:{unaccented('|'.join(patterns))})"
