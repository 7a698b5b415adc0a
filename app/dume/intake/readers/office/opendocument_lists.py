"""The numbers of OpenDocument's list items and headings, which a file leaves to be counted."""

from xml.etree.ElementTree import Element

from dume.intake.readers.numbering import Level, ListCount, integer
from dume.intake.readers.office.styles import LONGEST_CHAIN
from dume.intake.readers.xml_parts import attribute, outermost

_DEPTHS = range(10)
_INHERITED = "?"  # unlike an empty name, which switches numbering off


class OpenDocumentLists:
    """`numbers` holds the number of each paragraph and heading that has one."""

    def __init__(self, body: Element, styles: Element, content: Element) -> None:
        self.numbers: dict[Element, str] = {}
        self._is_text = body.tag == "text"
        self._list_styles: dict[str, dict[int, Level]] = {}
        self._paragraph_styles: dict[str, tuple[str, str]] = {}  # each one's parent and list style
        self._outline_name = ""
        self._outline_levels: dict[int, Level] = {}
        self._outline = ListCount()
        self._by_id: dict[str, ListCount] = {}
        self._by_style: dict[str, ListCount] = {}  # of the last list that had it
        self._define(styles)
        self._define(content)
        if self._is_text:
            self._walk(body)
        else:
            self._count_shapes(body)

    def _define(self, root: Element) -> None:
        for style in root.iterfind("*/list-style"):
            self._list_styles[attribute(style, "name")] = _levels(style)
        for style in root.iterfind("*/outline-style"):
            self._outline_name = attribute(style, "name", "Outline")
            self._outline_levels = _levels(style)
        for style in root.iterfind("*/style"):
            if attribute(style, "family") == "paragraph":
                parent = attribute(style, "parent-style-name")
                list_style = attribute(style, "list-style-name", _INHERITED)
                self._paragraph_styles[attribute(style, "name")] = (parent, list_style)

    def _walk(self, root: Element) -> None:
        for element in outermost(root, ("list", "h"), ("tracked-changes",)):
            if element.tag == "list":
                self._start_list(element)
            else:
                self._count_heading(element)
                self._walk(element)

    def _count_shapes(self, body: Element) -> None:
        """On a slide, the lists of one shape go on from each other while they look alike."""
        for shape in body.iter():
            if shape.tag not in ("list-item", "list-header") and (lists := shape.findall("list")):
                count = ListCount(restarts_on_change=True)
                for each in lists:
                    self._count_items(each, count, "", 0)

    def _count_heading(self, heading: Element) -> None:
        depth = integer(attribute(heading, "outline-level"), 1) - 1
        if depth not in _DEPTHS or attribute(heading, "is-list-header") == "true":
            return
        if self._list_style_of(heading) in (_INHERITED, self._outline_name):
            self.numbers[heading] = self._outline.next(self._outline_levels, depth, _value(heading))

    def _start_list(self, element: Element) -> None:
        style = attribute(element, "style-name")
        count = self._by_id.get(attribute(element, "continue-list"))
        if count is None and attribute(element, "continue-numbering") == "true":
            count = self._by_style.get(style)
        count = count or ListCount()
        self._by_style[style] = count
        if id := attribute(element, "id"):
            self._by_id[id] = count
        self._count_items(element, count, style, 0)

    def _count_items(self, element: Element, count: ListCount, style: str, depth: int) -> None:
        style = attribute(element, "style-name", style)
        for item in element:
            first = next(outermost(item, ("p", "h", "list"), ()), None)
            # An item that opens with a list only leads to a deeper level.
            if item.tag == "list-item" and first is not None and first.tag != "list":
                name = attribute(item, "style-override") or style or self._list_style_of(first)
                levels = self._list_styles.get(name, {})
                self.numbers[first] = count.next(levels, min(depth, _DEPTHS[-1]), _value(item))
            for child in item:
                if child.tag == "list":
                    self._count_items(child, count, style, depth + 1)
                elif self._is_text:
                    self._walk(child)  # a note or a frame has lists of its own

    def _list_style_of(self, paragraph: Element) -> str:
        name = attribute(paragraph, "style-name")
        for _ in range(LONGEST_CHAIN):
            if name not in self._paragraph_styles:
                break
            name, list_style = self._paragraph_styles[name]
            if list_style != _INHERITED:
                return list_style
        return _INHERITED


def _value(item: Element) -> int | None:
    value = attribute(item, "start-value")
    return integer(value, 1) if value else None


def _levels(style: Element) -> dict[int, Level]:
    levels = {}
    for element in style:
        depth = integer(attribute(element, "level"), 1) - 1
        if depth in _DEPTHS:
            levels[depth] = _level(element, depth)
    return levels


def _level(element: Element, depth: int) -> Level:
    style = attribute(element, "num-format")
    if not style:  # a bullet, or nothing
        return Level(style="")
    if style in ("a", "A") and attribute(element, "num-letter-sync") == "true":
        style *= 2
    shown = integer(attribute(element, "display-levels"), 1)
    places = ".".join(f"{{{at}}}" for at in range(max(0, depth + 1 - shown), depth + 1))
    template = attribute(element, "num-prefix") + places + attribute(element, "num-suffix")
    return Level(style, template, integer(attribute(element, "start-value"), 1))
