"""Formulas on one line, the same in every format: 1/2, √2, x², a_n and (a+b)/(2c)."""

import re
from collections.abc import Iterable

from dume.intake.readers.looks import GAP, shifted

_TERM = re.compile(r"\d++(?:\.\d++)?[⁰¹²³⁴-⁹]*+|[^\W\d_]++|\([^()]*+\)|\S")
_SCRIPT = re.compile(r"\d++(?:\.\d++)?|[A-Za-z]++|\S")
_FIGURES = re.compile(r"[0-9+−=(),-]++")
_ALREADY_RAISED = re.compile(r"[′″‴'°*∗†]++")
_BARS = ("¯", "‾", "―", "_", "\u0304", "\u0305")
_COMBINING = {"^": "\u0302", "ˆ": "\u0302", "~": "\u0303", "˙": "\u0307", "→": "\u20d7"}


def fraction(above: str, below: str, *, has_bar: bool = True) -> str:
    if not has_bar:  # as in a binomial coefficient
        return rows([above, below])
    return f"{GAP}{_term(above)}/{_term(below)}{GAP}"


def root(radicand: str, degree: str = "") -> str:
    sign = f"{GAP}{_script(degree, '^')}√" if degree else "√"
    return f"{sign}{_term(radicand)}{GAP}"


def scripted(base: str, below: str = "", above: str = "") -> str:
    """A base with its index and its power, or a sign with its limits."""
    scripts = _script(below, "_") + _script(above, "^")
    if "_" in scripts or "^" in scripts:
        scripts += GAP
    if not base.strip("\u200b"):  # they belong to what follows, as in ¹⁴C
        return GAP + scripts
    if above and _is_compound(base):
        return f"({base}){scripts}"
    return base.rstrip(GAP) + scripts


def accented(base: str, accent: str) -> str:
    if accent in _BARS:  # over each figure, as it may mark those that recur
        return re.sub(r"(?<=\w)(?!\u0305)", "\u0305", base)
    return _term(base) + _COMBINING.get(accent, accent)


def is_accent(sign: str) -> bool:
    return sign in _BARS or sign in _COMBINING or (len(sign) == 1 and "\u0300" <= sign <= "\u036f")


def rows(texts: Iterable[str]) -> str:
    return "; ".join(filter(None, texts))


def _is_compound(base: str) -> bool:
    """A fraction, a root or a power, as opposed to a unit that was typed, such as m/s."""
    if base.endswith(GAP):
        return any(sign in base for sign in "/√^")
    return base[-1] in "⁰¹²³⁴⁵⁶⁷⁸⁹"


def _term(text: str) -> str:
    text = text.strip(f"{GAP} ")
    return text if _TERM.fullmatch(text) else f"({text})"


def _script(text: str, sign: str) -> str:
    text = text.strip(f"{GAP} ")
    if not text or (sign == "^" and _ALREADY_RAISED.fullmatch(text)):
        return text
    if _FIGURES.fullmatch(text):
        return shifted(text, "raised" if sign == "^" else "lowered")
    return sign + text if _SCRIPT.fullmatch(text) else f"{sign}({text})"
