"""A query as the words and phrases to look up. No I/O."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from operator import attrgetter
from typing import NamedTuple

from dume.core.patterns import LazyPattern
from dume.search.folding import HAN, LETTER, UNSPACED, plain, unaccented, with_signs_spelt
from dume.search.function_words import STOP_WORDS
from dume.search.inflections import forms_of
from dume.search.languages import function_words_in, is_english, stems_in
from dume.search.words import HUMP

MAX_TERMS = 64

_QUERY_WORD = LazyPattern(rf"[{UNSPACED}]+|[^\s{UNSPACED}]+")
_PIECE = LazyPattern(f"{LETTER}+")
_CLITIC = LazyPattern(r"(?<=\w)['’](?:s|re|ve|ll|d|m)\b", re.IGNORECASE)
_UNSPACED = LazyPattern(f"[{UNSPACED}]")
_HAN = LazyPattern(f"[{HAN}]")
_KANA = "\u3041-\u3096"  # hiragana, in which Japanese writes its grammar
_CHINESE_GRAMMAR = (
    "[为為]?什[么麼]|怎[么麼][样樣]?|哪[里裡]|[我你他她][们們]|一[些下个個]|[帮幫]我|你好|谢谢|謝謝"
    "|可以|需要|今天|[现現]在|继续|繼續|[的了是在有和吗嗎呢吧啊我你他她它这這那哪个個]"
)
_JAPANESE_GRAMMAR = (
    f"(?:ありがとう|こんにちは|こんばんは|おはよう|すみません|わかりま|お願い)[{_KANA}]*|今日"
    f"|[私何](?=[{_KANA}])"
    "|(?:して)?(?:ください|(?:あり|い|し)?(?:ます|ました|ません)か?)|で(?:す|した)か?|どう"
    f"|(?<![{_KANA}])(?:から|まで|[のはがをにでともへか]|[こそど][のれこ]|もう)"
    f"|(?<=[{HAN}])[{_KANA}]+"  # the ending of a verb or an adjective
)
_KOREAN_GRAMMAR = "(?<=[\uac00-\ud7a3])(?:에서|에게|으로|[은는이가을를에의도])$"
# Where a word probably ends: grammar, and what is said whatever the subject.
_PARTICLE = LazyPattern(f"{_CHINESE_GRAMMAR}|{_JAPANESE_GRAMMAR}|{_KOREAN_GRAMMAR}")


class Term(NamedTuple):
    text: str  # as the index spells it: letters, digits and spaces
    accented: str = ""  # as a stemmer needs it, if it is one word
    is_guess: bool = False  # it may be only part of a word, or straddle two


def query_terms(query: str) -> list[Term]:
    """Stop words go, unless there is nothing else. Guesses come last."""
    words = dict.fromkeys(_QUERY_WORD.findall(_CLITIC.sub("", with_signs_spelt(plain(query)))))
    found = [term for word in words for term in _terms_of(word)]
    terms: dict[str, Term] = {}
    for term in sorted(found, key=attrgetter("is_guess")):
        terms.setdefault(term.text, term)
    is_latin = query.isascii() or _has_accents_only_in_names(words, terms)
    if is_latin and is_english(set(terms)):  # which spares it other languages' stemmers
        terms = {text: Term(text) for text in terms}
    foreign = function_words_in(term.accented for term in found)
    telling = [
        term
        for term in terms.values()
        if term.text not in STOP_WORDS and term.accented not in foreign
    ]
    return list(islice(telling or terms.values(), MAX_TERMS))


def forms(term: Term, languages: Sequence[str]) -> list[str]:
    """All that stands for the term in an index that has stems in these languages."""
    stems = " ".join(stems_in(term.accented, languages)).split() if languages else []
    return [*forms_of(term.text), *stems]


def any_of(spellings: Iterable[str]) -> str:
    """An FTS5 expression. Terms hold no signs, so quoting is enough."""
    return " OR ".join(f'"{each}"' for each in spellings)


def _has_accents_only_in_names(words: Iterable[str], terms: Iterable[str]) -> bool:
    """A name's stem would count it twice in the few texts that its accent made look foreign."""
    accented = (piece for word in words for piece in _PIECE.findall(word) if not piece.isascii())
    return all(map(str.isascii, terms)) and all(piece[0].isupper() for piece in accented)


def _terms_of(word: str) -> Iterator[Term]:
    if word.isascii() and word.isalpha() and word[1:].islower():  # as nearly all are
        yield Term(word.lower(), word.lower())
        return
    if _UNSPACED.match(word):
        yield from _unspaced_terms(word)
        return
    pieces = _PIECE.findall(word)
    parts = [part.lower() for piece in pieces for part in HUMP.split(unaccented(piece))]
    yield from (Term(unaccented(piece).lower(), piece.lower()) for piece in pieces)
    if len(parts) > 1:
        yield Term(" ".join(parts))  # ranks the whole identifier above its scattered parts
        yield from map(Term, parts)


def _unspaced_terms(run: str) -> Iterator[Term]:
    """Most words have two characters. One is surely a word only where it stands alone."""
    stretches = list(filter(None, _PARTICLE.split(run)))
    for stretch in stretches:
        yield from map(Term, _pairs(stretch))
        if len(run) > 2:
            yield from (Term(each, is_guess=True) for each in _HAN.findall(stretch))
    for pair in _pairs(run):  # a particle may be half of a word, as 的 is of 目的
        if not stretches or _PARTICLE.sub("", pair.replace(" ", "")):
            yield Term(pair, is_guess=True)


def _pairs(run: str) -> list[str]:
    return [f"{first} {second}" for first, second in pairwise(run)] or [run]
