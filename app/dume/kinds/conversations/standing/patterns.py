"""How the patterns of this package are written, and the one spelling that they read."""

import re

from dume.core.comparing import normalised
from dume.core.patterns import LazyPattern

_APOSTROPHES = str.maketrans("‘’´`ʼё", "'''''е", "*")
_UNUSUAL = re.compile("[‘’´`ʼё*]")
_CONTRACTIONS = {
    "im": "i am",
    "ive": "i have",
    "id": "i would",
    "youre": "you are",
    "dont": "do not",
    "doesnt": "does not",
    "cant": "can not",
    "cannot": "can not",
    "wont": "will not",
    "isnt": "is not",
    "arent": "are not",
    "whats": "what is",
    "heres": "here is",
    "lets": "let us",
    "anymore": "any more",
    "pls": "please",
    "plz": "please",
}
# Without their apostrophes, these are other words.
_WRITTEN_OUT = {"we're": "we are", "we've": "we have", "i'll": "i will", "it's": "it is"}
_CONTRACTED = re.compile(rf"(?<![a-z'])(?:[a-z]*+'[a-z']*+|{'|'.join(_CONTRACTIONS)})(?![a-z'])")


def spelt_out(text: str) -> str:
    """In lower case, with single spaces and without English contractions."""
    lower = normalised(text).lower()
    if _UNUSUAL.search(lower):  # translating is slow beyond ASCII
        lower = lower.translate(_APOSTROPHES)
    return _CONTRACTED.sub(_in_full, " ".join(lower.split()))


def _in_full(found: re.Match[str]) -> str:
    word = found[0]
    return _WRITTEN_OUT.get(word) or _CONTRACTIONS.get(word.replace("'", ""), word)


def either(alternatives: str) -> str:
    """A group of patterns set apart by ` | `. A line break is one space, unless `|` follows it."""
    joined = re.sub(r"\n *\| ?", "|", alternatives)
    return "(?:" + " ".join(joined.split()).replace(" | ", "|") + ")"


def one_of(words: str) -> str:
    return "(?:" + "|".join(words.split()) + ")"


def pattern_of(alternatives: str) -> LazyPattern:
    return LazyPattern(either(alternatives))
