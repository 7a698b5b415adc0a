"""The numbers of the items of an HTML list."""

from collections.abc import Mapping

from dume.intake.readers.item_numbers import item_number
from dume.intake.readers.numbering import integer, numeral

LISTS = ("ol", "ul", "menu")

_TYPES = ("1", "a", "A", "i", "I")
_STYLES = {
    "decimal": "1",
    "decimal-leading-zero": "01",
    **dict.fromkeys(("lower-alpha", "lower-latin"), "a"),
    **dict.fromkeys(("upper-alpha", "upper-latin"), "A"),
    "lower-roman": "i",
    "upper-roman": "I",
    **dict.fromkeys(("none", "disc", "circle", "square"), ""),
}


class ItemList:
    """`css` is an element's `list-style`. `length` matters only to a list that counts down."""

    def __init__(self, tag: str, attributes: Mapping[str, str], css: str, length: int) -> None:
        self._style = _style(attributes, css, "1" if tag == "ol" else "")
        self._step = -1 if "reversed" in attributes else 1
        self._next = integer(attributes.get("start", ""), length if self._step < 0 else 1)

    def number(self, attributes: Mapping[str, str], css: str) -> str:
        """Counts an item. Empty if it has a bullet."""
        value = integer(attributes.get("value", ""), self._next)
        self._next = value + self._step
        style = _style(attributes, css, self._style)
        return item_number(f"{numeral(value, style)}.") if style else ""


def _style(attributes: Mapping[str, str], css: str, inherited: str) -> str:
    # In `decimal inside none`, the last word stands for no picture.
    for word in sorted(css.split(), key=lambda word: word == "none"):
        if word in _STYLES:
            return _STYLES[word]
    kind = attributes.get("type", "")
    return kind if kind in _TYPES else inherited
