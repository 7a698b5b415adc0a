"""MathML, in which pages, books and OpenDocument files write formulas."""

import re
from xml.etree.ElementTree import Element

from dume.intake.readers import formulas
from dume.intake.readers.looks import GAP

_TAGS = """
math semantics annotation annotation-xml maction menclose merror mfenced mfrac mi mlabeledtr
mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow ms mspace msqrt mstyle msub
msubsup msup mtable mtd mtext mtr munder munderover none
"""
TAGS = frozenset(_TAGS.split())

_UNSEEN = ("annotation", "annotation-xml", "mphantom")
# Operators that are not drawn: of a function, a product, a list and a mixed number.
_INVISIBLE = {"\u2061": GAP, "\u2062": "", "\u2063": GAP, "\u2064": GAP}
_NO_THICKNESS = re.compile(r"[0.]++[a-z%]*+")


def mathml_text(element: Element) -> str:
    tag = element.tag
    if tag in _UNSEEN:
        return ""
    parts = [mathml_text(child) for child in element]
    first, second, third, *_ = [*parts, "", "", ""]
    if tag == "mfrac":
        has_bar = not _NO_THICKNESS.fullmatch(element.get("linethickness", ""))
        return formulas.fraction(first, second, has_bar=has_bar)
    if tag == "msqrt":
        return formulas.root("".join(parts))
    if tag == "mroot":
        return formulas.root(first, second)
    if tag == "mover" and formulas.is_accent(second):
        return formulas.accented(first, second)
    if tag in ("msup", "mover"):
        return formulas.scripted(first, above=second)
    if tag in ("msub", "munder", "msubsup", "munderover"):
        return formulas.scripted(first, second, third)
    if tag == "mmultiscripts":
        return _multiscripts(element, parts)
    if tag == "mfenced":
        separator = element.get("separators", ",").strip()[:1]
        return element.get("open", "(") + f"{separator} ".join(parts) + element.get("close", ")")
    if tag == "mtable":
        return formulas.rows(parts)
    if tag in ("mtr", "mlabeledtr"):
        return " ".join(parts)
    if tag == "maction":  # the others show only when it is clicked
        return first
    return _token(element) + "".join(parts)


def _token(element: Element) -> str:
    text = re.sub(r"\s+", " ", element.text or "")
    if element.tag == "mspace":
        return GAP
    if element.tag == "mtext":
        return text
    text = text.strip()
    if element.tag in ("mi", "mo") and len(text) > 1 and text.isalpha():  # such as sin or mod
        return GAP + text + GAP
    return _INVISIBLE.get(text, text)


def _multiscripts(element: Element, parts: list[str]) -> str:
    """Pairs of an index and a power follow the base: its own, then those that stand before it."""
    tags = [child.tag for child in element]
    divide = tags.index("mprescripts") if "mprescripts" in tags else len(tags)

    def scripted(base: str, pairs: list[str]) -> str:
        return formulas.scripted(base, "".join(pairs[::2]), "".join(pairs[1::2]))

    return scripted("", parts[divide + 1 :]) + scripted("".join(parts[:1]), parts[1:divide])
