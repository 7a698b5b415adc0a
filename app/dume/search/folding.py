"""One spelling for what a reader takes to be the same word. No I/O."""

import re
from types import MappingProxyType

from dume.core.comparing import normalised

# Scripts that put no space between words.
HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
    "\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3"  # kana, Hangul
    f"{HAN}"
)
# Indic scripts spell vowels with marks, which `\w` leaves out. Their full stops are no part of it.
LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"

_UNSEEN = re.compile(
    "[\xad\u200c\u200d\u2060\ufe00-\ufe0f\ud800-\udfff"  # soft hyphen, joiners and variants
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06ed]"  # Arabic vowels, tatweel
)
_ACCENT = re.compile("[\u0300-\u036f\u0653-\u0655]")  # with Arabic's hamza and madda
# An exponent or a footnote's mark is a word of its own, except in a unit such as m².
_RAISED = re.compile(r"[⁰¹²³⁴-⁹](?<!\b[cdkm]m[²³])(?<!\bm[²³])[⁰¹²³⁴-⁹]*")
_PLAINER = MappingProxyType(
    {"ł": "l", "ø": "o", "đ": "d", "ı": "i", "ß": "ss", "æ": "ae", "œ": "oe"}
    | {"Ł": "L", "Ø": "O", "Đ": "D", "Æ": "Ae", "Œ": "Oe"}
    | {"ٱ": "ا", "ة": "ه", "ى": "ي", "ی": "ي", "ک": "ك"}
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)}
)
_UNUSUAL = re.compile(f"[{''.join(_PLAINER)}]")
_PLUSES = re.compile(r"\+\+(?<=[A-Za-z]\+\+)(?<![A-Za-z0-9].\+\+)")
_SHARP = re.compile(r"#(?<=[A-Za-z]#)(?<![A-Za-z0-9].#)(?![A-Za-z#])")


def plain(text: str) -> str:
    """As a dictionary spells it: with its accents, but with no vowel marks or fancy forms."""
    if text.isascii():
        return text
    apart = _RAISED.sub(r" \g<0> ", text)
    return _UNSEEN.sub("", normalised(apart, "NFKC"))


def unaccented(text: str) -> str:
    """Of a `plain` text."""
    if text.isascii():
        return text
    bare = _ACCENT.sub("", normalised(text, "NFD"))
    return _UNUSUAL.sub(lambda letter: _PLAINER[letter[0]], normalised(bare))


def with_signs_spelt(text: str) -> str:
    """C++ and C# are other words than C, though only signs tell them apart."""
    if "+" in text:
        text = _PLUSES.sub("plusplus ", text)
    return _SHARP.sub("sharp ", text) if "#" in text else text
