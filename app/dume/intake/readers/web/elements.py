"""The elements that are open at a place in a page, and the look that they give its text."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from html import unescape

from dume.intake.readers import mathml
from dume.intake.readers.looks import PLAIN, Look, Shift
from dume.intake.readers.web.lists import LISTS, ItemList
from dume.intake.readers.web.styles import Stylesheet, list_style, styled

_INLINE = """
a abbr acronym b bdi bdo big button cite code data del dfn em font i img input ins kbd label mark
nobr o:p output q rb rp rt ruby s samp select small span strike strong sub sup textarea time tt u
var wbr
"""
_VOID = "area base br col embed hr img input link meta param source track wbr"
_ENDING_A_PARAGRAPH = """
address article aside blockquote dd details div dl dt fieldset figure footer form h1 h2 h3 h4 h5 h6
header hr li main nav ol p pre section table td th tr ul
"""
INLINE = frozenset(_INLINE.split()) | mathml.TAGS
_VOID_TAGS = frozenset(_VOID.split())
# HTML lets these end tags be left out. Each element then ends where one of these starts.
_ENDED_BY = {
    "p": frozenset(_ENDING_A_PARAGRAPH.split()),
    "li": {"li"},
    **dict.fromkeys(("dd", "dt"), frozenset({"dd", "dt"})),
    **dict.fromkeys(("td", "th"), frozenset({"td", "th", "tr", "tbody", "tfoot"})),
    "tr": {"tr", "tbody", "tfoot"},
    **dict.fromkeys(("thead", "tbody"), frozenset({"tbody", "tfoot"})),
}
_NEVER_SHOWN = frozenset({"template", "datalist", "rt", "rp", "annotation", "annotation-xml"})
_SHIFTS: dict[str, Shift] = {"sup": "raised", "sub": "lowered"}
_MOST_OPEN = 10_000  # any more have been left unclosed, and give their text no look
_ATTRIBUTE = re.compile(r"""([^\s=/]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")


def attributes_of(source: str) -> dict[str, str]:
    found = _ATTRIBUTE.findall(source)
    return {
        name.lower(): unescape(double or single or bare) for name, double, single, bare in found
    }


@dataclass(slots=True)
class _Open:
    tag: str
    look: Look
    block: int  # the place of the nearest element that is not inline, which may be this one
    items: ItemList | None = None  # the nearest list, which may be this one
    children: int = 0


class Elements:
    def __init__(self, sheets: list[Stylesheet]) -> None:
        self._sheets = sheets
        self._open = [_Open("", PLAIN, 0)]
        self._counts = Counter[str]()
        self._numbers: dict[int, str] = {}  # by their place, of open items that have no text yet

    @property
    def look(self) -> Look:
        return self._open[-1].look

    def open(
        self, tag: str, attributes: Mapping[str, str], *, is_empty: bool, length: int = 0
    ) -> Look:
        """Returns the element's look. `length` is that of a list that counts down."""
        while tag in _ENDED_BY.get(self._open[self._open[-1].block].tag, ()):
            self._close_from(self._open[-1].block)
        parent = self._open[-1]
        parent.children += 1
        look = self._look_of(tag, attributes, parent)
        items = parent.items
        number = ""
        if tag in LISTS:
            items = ItemList(tag, attributes, list_style(tag, attributes, self._sheets), length)
        elif tag == "li" and items and not look.hidden:
            css = list_style(tag, attributes, self._sheets)
            number = items.number(attributes, css)
        if not is_empty and tag not in _VOID_TAGS and len(self._open) < _MOST_OPEN:
            block = parent.block if tag in INLINE else len(self._open)
            if number:
                self._numbers[len(self._open)] = number
            self._open.append(_Open(tag, look, block, items))
            self._counts[tag] += 1
        return look

    def close(self, tag: str) -> Look:
        """Returns the look that the element had."""
        if not self._counts[tag]:
            return self.look
        place = len(self._open) - 1
        while self._open[place].tag != tag:
            place -= 1
        look = self._open[place].look
        self._close_from(place)
        return look

    def take_numbers(self) -> str:
        """Those of the items whose first text comes now."""
        numbers = "".join(self._numbers.values())
        self._numbers.clear()
        return numbers

    def _close_from(self, place: int) -> None:
        while len(self._open) > place:
            self._counts[self._open.pop().tag] -= 1
            self._numbers.pop(len(self._open), None)

    def _look_of(self, tag: str, attributes: Mapping[str, str], parent: _Open) -> Look:
        look = parent.look
        # A page that hides itself whole is shown by its script.
        if look.hidden or tag in ("html", "body"):
            return look
        if tag in _NEVER_SHOWN or attributes.get("hidden", "until-found") != "until-found":
            return look._replace(hidden=True)
        # After its MathML, KaTeX draws a formula again, with the pieces out of order.
        if attributes.get("class") == "katex-html" and parent.children > 1:
            return look._replace(hidden=True)
        if tag in ("s", "strike", "del"):
            look = look._replace(struck=True)
        elif tag == "a" and _leads_to_a_note(attributes, look):
            look = look._replace(shift="note")
        elif tag in _SHIFTS and look.shift != "note":
            look = look._replace(shift=_SHIFTS[tag])
        if "style" in attributes or any(sheet.rules for sheet in self._sheets):
            return styled(look, tag, attributes, self._sheets)
        return look


def _leads_to_a_note(attributes: Mapping[str, str], look: Look) -> bool:
    if look.shift == "raised" and "#" in attributes.get("href", ""):
        return True
    return any("noteref" in attributes.get(name, "") for name in ("epub:type", "role"))
