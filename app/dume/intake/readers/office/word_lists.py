"""The numbers of Word's numbered paragraphs, which a file leaves to be counted."""

import re
from collections import defaultdict
from typing import NamedTuple
from xml.etree.ElementTree import Element

from dume.intake.readers.numbering import Level, ListCount, integer
from dume.intake.readers.office.styles import LONGEST_CHAIN
from dume.intake.readers.xml_parts import attribute, value_at

_DEPTHS = range(9)
_STYLES = {
    "decimalZero": "01",
    "lowerLetter": "aa",
    "upperLetter": "AA",
    "lowerRoman": "i",
    "upperRoman": "I",
}


class _Definition(NamedTuple):
    levels: dict[int, Level]
    depths: dict[str, int]  # by the paragraph style that a level is tied to


class _List(NamedTuple):
    definition: str  # lists that share one go on from each other
    levels: dict[int, Level]
    restarts: dict[int, int]  # by depth, the value of the list's first item


class WordLists:
    def __init__(self, numbering: Element, styles: Element) -> None:
        self._styles = {
            attribute(style, "styleId"): (value_at(style, "basedOn"), *_membership(style))
            for style in styles.iterfind("style")
        }
        self._counts = defaultdict[str, ListCount](ListCount)
        self._definitions: dict[str, _Definition] = {}
        owners: dict[str, str] = {}  # of a list style, the definition that holds its levels
        links: dict[str, str] = {}  # of any other definition, the list style that it follows
        for each in numbering.iterfind("abstractNum"):
            id = attribute(each, "abstractNumId")
            self._definitions[id] = _definition(each.findall("lvl"))
            owners[value_at(each, "styleLink")] = id
            links[id] = value_at(each, "numStyleLink")
        self._lists: dict[str, _List] = {}
        for each in numbering.iterfind("num"):
            id = value_at(each, "abstractNumId")
            if links.get(id):
                id = owners.get(links[id], id)
            if id in self._definitions:
                self._lists[attribute(each, "numId")] = self._list(each, id)

    def _list(self, element: Element, definition: str) -> _List:
        own = _definition(element.findall("lvlOverride/lvl"))
        levels = self._definitions[definition].levels | own.levels
        restarts = {}
        for override in element.iterfind("lvlOverride[startOverride]"):
            depth = integer(attribute(override, "ilvl"), 0)
            if depth in levels:
                restarts[depth] = integer(value_at(override, "startOverride"), 1)
                levels[depth] = levels[depth]._replace(start=restarts[depth])
        return _List(definition, levels, restarts)

    def number(self, paragraph: Element) -> str:
        """Counts the paragraph. Empty unless it is numbered."""
        properties = paragraph.find("pPr")
        if properties is None or not self._lists:
            return ""
        id, written_depth = _membership(paragraph)
        style = value_at(properties, "pStyle")
        names: list[str] = []
        while style in self._styles and len(names) < LONGEST_CHAIN:
            names.append(style)
            style, its_id, its_depth = self._styles[style]
            id = id or its_id
            written_depth = written_depth or its_depth
        if id not in self._lists:
            return ""
        definition, levels, restarts = self._lists[id]
        depths = self._definitions[definition].depths
        depth = integer(written_depth, next((depths[name] for name in names if name in depths), 0))
        if depth not in _DEPTHS:
            return ""
        return self._counts[definition].next(levels, depth, restarts.pop(depth, None))


def _membership(owner: Element) -> tuple[str, str]:
    """The list and the depth that a paragraph or a style names."""
    settings = owner.find("pPr/numPr")
    if settings is None:
        return "", ""
    return value_at(settings, "numId"), value_at(settings, "ilvl")


def _definition(elements: list[Element]) -> _Definition:
    definition = _Definition({}, {})
    for element in elements:
        depth = integer(attribute(element, "ilvl"), 0)
        if depth in _DEPTHS:
            definition.levels[depth] = _level(element)
            definition.depths[value_at(element, "pStyle")] = depth
    return definition


def _level(element: Element) -> Level:
    kind = value_at(element, ".//numFmt")
    template = "" if kind == "bullet" else value_at(element, "lvlText")
    return Level(
        style="" if kind == "none" else _STYLES.get(kind, "1"),
        template=re.sub("%([1-9])", lambda place: f"{{{int(place[1]) - 1}}}", template),
        start=integer(value_at(element, "start"), 0),
        restarts_after=integer(value_at(element, "lvlRestart"), len(_DEPTHS)) - 1,
        only_figures=element.find("isLgl") is not None and value_at(element, "isLgl") != "0",
    )
