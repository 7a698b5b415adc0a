"""The stems of words in other languages than English, which FTS5 stems itself. No I/O.

A text is stemmed in the languages that it seems to be in. A query is too short to tell, so it is
stemmed in each language that its index holds. A stem ends in a mark of its language, and so matches
only stems of that language.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib import import_module

from dume.core.patterns import LazyPattern
from dume.search.folding import LETTER, unaccented
from dume.search.function_words import (
    FUNCTION_WORDS,
    LOOK_ENGLISH,
    SMALL_TALK,
    STOP_WORDS,
    TELLING_LETTERS,
)

_LATIN = re.compile("[a-z\xdf-\u024f]")
_CYRILLIC = re.compile("[\u0400-\u04ff]")
_ARABIC = re.compile("[\u0621-\u06d3]")
# A text with any of these letters is stemmed in that language.
_BY_LETTERS = {
    "arabic": _ARABIC,
    "armenian": re.compile("[\u0531-\u0587]"),
    "greek": re.compile("[\u0386-\u03ce]{3}"),  # single letters are symbols
    "hebrew": re.compile("[\u05d0-\u05ea]"),
    "hindi": re.compile("[\u0904-\u0939]"),
    "persian": re.compile("[پچژگکی]"),
    "russian": _CYRILLIC,
    "tamil": re.compile("[\u0b85-\u0bb9]"),
    "ukrainian": re.compile("[іїєґІЇЄҐ]"),
}
_SCRIPTS = _BY_LETTERS | {"persian": _ARABIC, "ukrainian": _CYRILLIC}
_BEYOND_LATIN = re.compile("[\u0386-\u0bb9]")

LANGUAGES = tuple(sorted({*_SCRIPTS, *FUNCTION_WORDS}))

_FIRST_MARK = 0xE000  # for private use, which FTS5 keeps in a word and does not stem
_ANY_FUNCTION_WORD = frozenset().union(*FUNCTION_WORDS.values())
_ANY_CLUE = _ANY_FUNCTION_WORD.union(*SMALL_TALK.values())
_NOT_ENGLISH = _ANY_FUNCTION_WORD - STOP_WORDS
_WORD = LazyPattern(f"{LETTER}+")
_SAMPLE_CHARACTERS = 400
_SHORT_TEXT = 200  # characters; in a longer one, a few clues come by chance
_CLUES_IN_A_LONG_TEXT = 3
_SIGNS_IN_PROSE = 4
_MOST_LANGUAGES = 3
_NEARLY_AS_LIKELY = 0.7
_STEMMED_LENGTHS = range(2, 41)
_HEBREW_PREFIX = re.compile("^(?:ו?ש?[בלכמה]|ו?ש|ו)(?=...)")


def languages_of(text: str) -> list[str]:
    """Of a `plain` text. None for English or code."""
    sample = text[:_SAMPLE_CHARACTERS]
    found = [] if sample.isascii() and _is_code_or_english(sample) else _by_clues(sample.lower())
    if not text.isascii() and _BEYOND_LATIN.search(text):
        found += [name for name, letters in _BY_LETTERS.items() if letters.search(text)]
    return sorted(set(found))


def is_english(words: set[str]) -> bool:
    return len(words & STOP_WORDS) > 1 and words.isdisjoint(_NOT_ENGLISH)


def function_words_in(words: Iterable[str]) -> set[str]:
    """One alone may be a name, as in "LA", unless its script shows its language."""
    given = set(words)
    if given.isdisjoint(_ANY_CLUE):
        return set()
    found = {word for word in _ANY_FUNCTION_WORD & given if not _LATIN.match(word)}
    for language, known in FUNCTION_WORDS.items():
        shared = known & given
        small_talk = given.intersection(SMALL_TALK.get(language, ()))
        if shared or small_talk:
            shared |= given.intersection(LOOK_ENGLISH.get(language, ()))
        if len(shared) + len(small_talk) > 1:
            found |= shared
    return found


def stems_in(text: str, languages: Iterable[str]) -> Iterator[str]:
    """Of the words of a `plain` text."""
    words = _WORD.findall(text.lower())
    for language in languages:
        yield from filter(None, (_stems(word, language) for word in words))


def _is_code_or_english(sample: str) -> bool:
    """Most text is, and this is far quicker than weighing its words."""
    if "    " in sample and ("=" in sample or '"""' in sample):
        return True
    return sample.count(" the ") > 1 or sum(map(sample.count, "=(_")) > _SIGNS_IN_PROSE


def _by_clues(sample: str) -> list[str]:
    is_ascii = sample.isascii()
    is_short = len(sample) < _SHORT_TEXT
    words = set(sample.split() if is_ascii and not is_short else _WORD.findall(sample))
    least = max(
        1 if is_short else _CLUES_IN_A_LONG_TEXT,
        len(words & STOP_WORDS) / 2 + 0.5,  # some of English's are other languages' too
    )
    if is_ascii and len(words & _ANY_FUNCTION_WORD) < least:
        return []
    clues = Counter({name: len(known & words) for name, known in FUNCTION_WORDS.items()})
    if not is_ascii:
        letters = set(sample)
        clues.update({name: len(letters & set(own)) for name, own in TELLING_LETTERS.items()})
    likeliest = clues.most_common(_MOST_LANGUAGES)
    least = max(least, likeliest[0][1] * _NEARLY_AS_LIKELY)
    return [name for name, count in likeliest if count >= least]


@lru_cache(maxsize=1 << 15)  # the stemmers are slow, and most words come again
def _stems(word: str, language: str) -> str:
    is_its_own = _SCRIPTS.get(language, _LATIN).match(word)
    if not is_its_own or len(word) not in _STEMMED_LENGTHS:
        return ""
    if word in FUNCTION_WORDS.get(language, ()):
        return ""
    mark = chr(_FIRST_MARK + LANGUAGES.index(language))
    if language == "hebrew":
        # Snowball has no Hebrew. Its "the", "and" and "in" are prefixes, and so are many roots.
        stems = dict.fromkeys([word, _HEBREW_PREFIX.sub("", word)])
        return " ".join(stem + mark for stem in stems)
    if language == "arabic" and word.startswith(("وال", "فال")):
        word = word[1:]  # Snowball leaves an "and" before the article
    return unaccented(_snowball_stem(word, language)) + mark


def _snowball_stem(word: str, language: str) -> str:
    """A stemmer has state, so no two threads may share one."""
    module = import_module(f"snowballstemmer.{language}_stemmer")
    return str(getattr(module, f"{language.title()}Stemmer")().stemWord(word))
