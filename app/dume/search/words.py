"""Text and queries as FTS5 should see them. No I/O.

FTS5's tokenizer folds case, splits at punctuation and stems English. This adds what it lacks:
camelCase, accents beyond Latin, and scripts that put no space between words.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise

TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
MAX_TERMS = 64

UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
    "\u3041-\u3096\u30a1-\u30fa\u30fc\u3005\uac00-\ud7a3"  # kana, Hangul
    "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"  # Han
)
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# With the soft hyphen and word joiner, which stand unseen inside words.
_ACCENT = re.compile("[\xad\u2060\u0300-\u036f\ufe00-\ufe0f\ud800-\udfff]")
_STROKED = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ı": "i", "ß": "ss", "æ": "ae", "œ": "oe"}
    | {"Ł": "L", "Ø": "O", "Đ": "D", "Æ": "Ae", "Œ": "Oe"}
)
_SHAPES = bytes(
    ord("A" if each.isupper() else "a" if each.islower() else "0" if each.isdigit() else " ")
    for each in (bytes([code]) for code in range(256))
)
_SHAPE_FROM_HUMP = re.compile(rb"A(?:(?<=[a0]A)|(?<=AA)aa)[aA0]*")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_AFTER_ESCAPE = re.compile(r"\\[nrt]([^\W_]+)")
_QUERY_WORD = re.compile(rf"[{UNSPACED}]+|[^\s{UNSPACED}]+")
_PIECE = re.compile(r"(?:[^\W_]|[\u0900-\u0dff\u0590-\u06ff])+")
_CLITIC = re.compile(r"(?<=\w)['’](?:s|re|ve|ll|d|m)\b", re.IGNORECASE)

_STOP_WORDS = """
a about after all also am an and any are as at be been before being both but by can could did do
does doing done for from had has have having he her hers him his how i if in into is it its just
me my of on or our ours she should so some such than that the their theirs them then there these
they this those to us very was we were what when where which while who whom whose why will with
would you your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def indexable(text: str) -> str:
    """A camelCase word is kept whole and added in parts, so that either spelling finds it.

    So is a word behind an escape: only its reader knows `one\\ntwo` from `C:\\new`.
    """
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: _spaced(_folded(run[0])), text)
    if "\\" in text:
        text = "\n".join([text, *dict.fromkeys(_AFTER_ESCAPE.findall(text))])
    return "\n".join([text, *filter(None, map(_in_parts, sorted(_humped_words(text))))])


def query_terms(query: str) -> list[str]:
    """The query's words and phrases. Stop words go, unless there is nothing else."""
    words = dict.fromkeys(_QUERY_WORD.findall(_CLITIC.sub("", _folded(query))))
    terms = dict.fromkeys(term.lower() for word in words for term in _terms_of(word))
    telling = [term for term in terms if term not in STOP_WORDS]
    return list(islice(telling or terms, MAX_TERMS))


def any_of(terms: list[str]) -> str:
    """An FTS5 expression. Terms hold only letters, digits and spaces, so quoting is enough."""
    return " OR ".join(f'"{term}"' for term in terms)


def _terms_of(word: str) -> Iterator[str]:
    if _UNSPACED_RUN.match(word):
        yield from [f"{first} {second}" for first, second in pairwise(word)] or [word]
        return
    pieces = _PIECE.findall(word)
    parts = [part for piece in pieces for part in _HUMP.split(piece)]
    yield from pieces
    if len(parts) > 1:
        yield " ".join(parts)  # ranks the whole identifier above its scattered parts
        yield from parts


def _humped_words(text: str) -> set[str]:
    """Looked for in the text's shape, where a pattern can skip from capital to capital."""
    shape = text.encode("ascii", "replace").translate(_SHAPES)
    spans = map(re.Match.span, _SHAPE_FROM_HUMP.finditer(shape))
    return {text[shape.rfind(b" ", 0, hump) + 1 : end] for hump, end in spans}


@lru_cache(maxsize=4096)
def _in_parts(word: str) -> str:
    is_plain = word.isupper() or word.isdigit() or word[1:].islower() or len(word) == 1
    return "" if is_plain else _HUMP.sub(" ", word)


def _folded(text: str) -> str:
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).translate(_STROKED)


def _spaced(text: str) -> str:
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)
