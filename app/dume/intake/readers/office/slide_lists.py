"""The numbers of the paragraphs in one shape of a slide or a sheet."""

from xml.etree.ElementTree import Element

from dume.intake.readers.item_numbers import item_number
from dume.intake.readers.numbering import integer, numeral

_BULLETS = ("buNone", "buChar", "buBlip", "buAutoNum")
_STYLES = {"alphaLc": "aa", "alphaUc": "AA", "romanLc": "i", "romanUc": "I"}
_TEMPLATES = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}
_DEEPEST = 8
_DEPTHS = {f"lvl{depth + 1}pPr": depth for depth in range(_DEEPEST + 1)}

Bullets = dict[int, Element]
"""By depth, what stands before a paragraph that does not say so itself."""


def bullets_of(shape: Element) -> Bullets:
    bullets = {}
    for level in shape.iterfind("txBody/lstStyle/*"):
        if level.tag in _DEPTHS and (bullet := _bullet(level)) is not None:
            bullets[_DEPTHS[level.tag]] = bullet
    return bullets


def _bullet(properties: Element | None) -> Element | None:
    settings = () if properties is None else properties
    return next((each for each in settings if each.tag in _BULLETS), None)


class SlideList:
    def __init__(self, bullets: Bullets) -> None:
        self._bullets = bullets
        self._runs: dict[int, tuple[tuple[str, int], int]] = {}  # by depth: its kind and its count

    def number(self, paragraph: Element) -> str:
        """Counts a paragraph that is not empty. One of another kind ends the run at its depth."""
        properties = paragraph.find("pPr")
        depth = 0 if properties is None else integer(properties.get("lvl", ""), 0)
        depth = min(max(depth, 0), _DEEPEST)
        bullet = _bullet(properties)
        if bullet is None:
            bullet = self._bullets.get(depth)
        run = self._runs.get(depth)
        self._runs = {at: each for at, each in self._runs.items() if at < depth}
        if bullet is None or bullet.tag != "buAutoNum":
            return ""
        scheme = bullet.get("type", "")
        start = integer(bullet.get("startAt", ""), 1)
        count = run[1] + 1 if run and run[0] == (scheme, start) else start
        self._runs[depth] = ((scheme, start), count)
        return item_number(_label(count, scheme))


def _label(count: int, scheme: str) -> str:
    """A scheme is named like `romanLcParenR`."""
    style = next((_STYLES[name] for name in _STYLES if scheme.startswith(name)), "1")
    template = next((_TEMPLATES[name] for name in _TEMPLATES if scheme.endswith(name)), "{}.")
    return template.format(numeral(count, style))
