"""Plain text for what a reader tells apart by its look, the same in every format.

10⁶, H₂O, x^n, a footnote's mark[1], ~~struck words~~ and ☒. Hidden text is left out.
"""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from dume.core.redaction import redact
from dume.intake.readers.item_numbers import unnumbered

Shift: TypeAlias = Literal["", "raised", "lowered", "note"]

# An invisible separator, which a formula puts at its edges. It becomes a space where the two sides
# would otherwise run together, so that 2 and 1/2 do not read 21/2.
GAP = "\u2063"
_NEEDED_GAP = re.compile(rf"(?<=[\w∞\u0305]){GAP}++(?=[\w(√⁻^])")

_FIGURES = "0123456789+-−–=(),"
_SMALL = {
    "raised": str.maketrans(_FIGURES, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾,"),
    "lowered": str.maketrans(_FIGURES, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎,"),
}
_SIGNS = {"raised": "^", "lowered": "_"}
# These mean the same on the line: the ends of ordinals and titles, [1], and signs such as ® and †.
_NEEDS_NO_MARK = re.compile(r"st|nd|rd|th|er|re|ère|ème|me|lle|[ºª]|\[.*\]|\W+")
_MARKS = re.compile(r"~~|\[\w{1,4}\]|\^\w\b|[⁰¹²³⁴-⁹†‡]")
_WORD = re.compile(r"\w+(?:\.\d+)?")

# The Symbol and Wingdings fonts draw other characters than their codes name.
_SYMBOL = str.maketrans(
    "ABCDEFGHIKLMNOPQRSTUWXYZabcdefghijklmnopqrstuwxyz-£¥¬®³´·¸¹»Öå",
    "ΑΒΧΔΕΦΓΗΙΚΛΜΝΟΠΘΡΣΤΥΩΞΨΖαβχδεφγηιϕκλμνοπθρστυωξψζ−≤∞←→≥×•÷≠≈√∑",
)
_DINGBATS = {
    "wingdings": dict(zip("oq¨xýþûü§àè", "☐☐☐☒☒☒✗✓•→→", strict=True)),
    "wingdings 2": dict(zip("£*QRSTOP", "☐☐☒☒☒☒✗✓", strict=True)),
}
_PROMPTS = ("Click or tap ", "Click here to ", "Choose an item")


class Look(NamedTuple):
    shift: Shift = ""
    struck: bool = False
    hidden: bool = False


PLAIN = Look()

Run: TypeAlias = tuple[str, Look]


def as_seen(runs: Iterable[Run]) -> str:
    """A paragraph's text, from its pieces."""
    shown = [(text, look) for text, look in runs if text and not look.hidden]
    if all(look == PLAIN for _, look in shown):
        return _spaced("".join(text for text, _ in shown))
    text = _with_strikes(shown)
    if "~~" not in text:
        return text
    # In `password: ~~old~~ new`, the struck word would keep the new one from being recognised.
    standing = _with_shifts(run for run in shown if not run[1].struck)
    bare = unnumbered(standing)
    secrets = _words(bare) - _words(redact(bare).text)
    if secrets and secrets & _words(redact(unnumbered(text)).text):
        return standing
    return text


def _spaced(text: str) -> str:
    if GAP not in text:
        return text
    return _NEEDED_GAP.sub(" ", text).replace(GAP, "")


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))


def _with_strikes(runs: Iterable[Run]) -> str:
    pieces = []
    for struck, group in groupby(runs, key=lambda run: run[1].struck):
        text = _with_shifts(group)
        if struck and (words := text.strip()):
            text = text.replace(words, f"~~{words}~~", 1)
        pieces.append(text)
    return "".join(pieces).replace("~~ ~~", " ")  # some programs strike word by word


def _with_shifts(runs: Iterable[Run]) -> str:
    # Programs split a run anywhere, so neighbours that look alike are joined first.
    groups = groupby(runs, key=lambda run: run[1].shift)
    joined = [(shift, "".join(text for text, _ in group)) for shift, group in groups]
    pieces = []
    for index, (shift, text) in enumerate(joined):
        if shift and (words := text.strip()):
            following = joined[index + 1][1] if index + 1 < len(joined) else ""
            runs_on = text.endswith(words) and following[:1].isalnum()
            text = text.replace(words, shifted(words, shift, runs_on=runs_on), 1)
        pieces.append(text)
    return _spaced("".join(pieces))


def shifted(words: str, shift: Shift, *, runs_on: bool = False) -> str:
    """With `runs_on`, a letter or digit follows at once, so the end must show."""
    if shift == "note":
        return f"[{words.strip('[]()')}]"
    if not words.strip(f"{_FIGURES} "):
        return words.translate(_SMALL[shift])
    if shift == "raised" and words == "TM":
        return "™"
    if shift == "raised" and _NEEDS_NO_MARK.fullmatch(words):
        return words
    if _WORD.fullmatch(words) and not runs_on:
        return _SIGNS[shift] + words
    return f"{_SIGNS[shift]}({words})"


def unmarked(name: str) -> str:
    """A label without its number, strike or note's mark, which hide that it names a secret."""
    return _MARKS.sub("", unnumbered(name))


def box(checked: bool) -> str:
    return "☒" if checked else "☐"


def is_prompt(placeholder: str) -> bool:
    """Word's own words for an empty field. Programs fill fields in and leave them marked empty."""
    return unnumbered(placeholder).strip().startswith(_PROMPTS)


def in_font(text: str, font: str) -> str:
    """What the font draws for this text."""
    font = font.lower()
    if font != "symbol" and font not in _DINGBATS:
        return text
    # Office also stores these fonts' codes from U+F000 on.
    codes = re.sub("[\uf020-\uf0ff]", lambda code: chr(ord(code[0]) & 0xFF), text)
    if font == "symbol":
        return codes.translate(_SYMBOL)
    return "".join(_DINGBATS[font].get(code, " ") for code in codes)
