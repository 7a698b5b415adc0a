"""Text as FTS5 should see it. No I/O.

FTS5's tokenizer folds case, splits at punctuation and stems English. This adds what it lacks:
camelCase, accents beyond Latin, scripts that put no space between words, and other languages.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from dume.core.patterns import LazyPattern
from dume.search.folding import UNSPACED, plain, unaccented, with_signs_spelt
from dume.search.languages import languages_of, stems_in

TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")

_UNSPACED_RUN = LazyPattern(f"[{UNSPACED}]+")
_SHAPES = bytes(
    ord("A" if each.isupper() else "a" if each.islower() else "0" if each.isdigit() else " ")
    for each in (bytes([code]) for code in range(256))
)
_SHAPE_FROM_HUMP = re.compile(rb"A(?<! A)(?<!AA(?!aa))(?<=.A)[^ ]*+")
_AFTER_ESCAPE = re.compile(r"\\[nrt]([^\W_]+)")


class Indexed(NamedTuple):
    text: str
    languages: list[str]  # in which it has stems


def indexed(text: str) -> Indexed:
    text = plain(text)
    languages = languages_of(text)
    if not languages:
        return Indexed(_spelt_out(text), languages)
    return Indexed(" ".join([_spelt_out(text), *stems_in(text, languages)]), languages)


def indexable(text: str) -> str:
    """Without stems."""
    return _spelt_out(plain(text))


def comparable(text: str) -> str:
    """Spelt as a query's terms are, with nothing added, so its parts stay in their order."""
    return _respelt(plain(text)).lower()


def _respelt(text: str) -> str:
    text = with_signs_spelt(text)
    if text.isascii():
        return text
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", unaccented(text))


def _spelt_out(text: str) -> str:
    """A camelCase word is kept whole and added in parts, so that either spelling finds it.

    So is a word behind an escape: only its reader knows `one\\ntwo` from `C:\\new`.
    """
    text = _respelt(text)
    if "\\" in text:
        text = "\n".join([text, *dict.fromkeys(_AFTER_ESCAPE.findall(text))])
    return "\n".join([text, *filter(None, map(_in_parts, sorted(_humped_words(text))))])


def _humped_words(text: str) -> set[str]:
    """Looked for in the text's shape, where a pattern can skip from capital to capital."""
    shape = text.encode("ascii", "replace").translate(_SHAPES)
    spans = map(re.Match.span, _SHAPE_FROM_HUMP.finditer(shape))
    return {text[shape.rfind(b" ", 0, hump) + 1 : end] for hump, end in spans}


@lru_cache(maxsize=4096)
def _in_parts(word: str) -> str:
    is_plain = word.isupper() or word.isdigit() or word[1:].islower() or len(word) == 1
    return "" if is_plain else HUMP.sub(" ", word)
