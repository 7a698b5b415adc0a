"""The numbers that a program puts before the items of a list: 1., b), iv. and 2.1."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from dume.intake.readers.item_numbers import item_number

_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)
_HIGHEST_ROMAN = 3999
_HIGHEST_REPEATED = 26 * 30  # as in Word
_LONGEST_TEMPLATE = 100  # it is written once, and shown for every item
_PLACE = re.compile(r"\{(\d)\}")
_INTEGER = re.compile(r"\s*+([-+]?[0-9]{1,10})(?![0-9])")


def integer(text: str, default: int) -> int:
    """A damaged number is no reason to refuse a document."""
    found = _INTEGER.match(text)
    return int(found[1]) if found else default


def numeral(number: int, style: str) -> str:
    """A style is `1`, `01`, `i`, `a` (z, aa, ab) or `aa` (z, aa, bb), or one in upper case.

    Any other gives figures, as does a number that it cannot show. An empty one gives nothing.
    """
    if not style:
        return ""
    kind = style.lower()
    if kind == "i" and 0 < number <= _HIGHEST_ROMAN:
        letters = _roman(number)
    elif kind == "aa" and 0 < number <= _HIGHEST_REPEATED:
        times, place = divmod(number - 1, 26)
        letters = chr(ord("a") + place) * (times + 1)
    elif kind == "a" and number > 0:
        letters = ""
        while number:
            number, place = divmod(number - 1, 26)
            letters = chr(ord("a") + place) + letters
    else:
        return f"{number:02}" if kind == "01" else str(number)
    return letters.upper() if style.isupper() else letters


def _roman(number: int) -> str:
    text = ""
    for value, letters in _ROMAN:
        times, number = divmod(number, value)
        text += letters * times
    return text


class Level(NamedTuple):
    """How a list shows its items at one depth, of which the outermost is 0."""

    style: str = "1"
    template: str = ""  # such as `{0}.{1})`, with the count at each depth; empty for a bullet
    start: int = 1
    restarts_after: int = 9  # the deepest outer level whose items restart this one
    only_figures: bool = False  # even for outer levels, so that 2.1 stands under II


class ListCount:
    """How far a list has come, at each depth."""

    def __init__(self, *, restarts_on_change: bool = False) -> None:
        self._counts: dict[int, int] = {}
        self._restarts_on_change = restarts_on_change
        self._last: dict[int, Level] = {}

    def next(self, levels: Mapping[int, Level], depth: int, value: int | None = None) -> str:
        """The number of the next item, which may set its own `value`."""

        def level_at(at: int) -> Level:
            return levels.get(at, Level())

        for at in list(self._counts):
            if at > depth and depth <= level_at(at).restarts_after:
                del self._counts[at]
        for at in range(depth):  # a level that was skipped counts as begun
            self._counts.setdefault(at, level_at(at).start)
        level = level_at(depth)
        if self._restarts_on_change and self._last.get(depth) != level:
            self._counts.pop(depth, None)
        self._last[depth] = level
        if value is None:
            value = self._counts.get(depth, level.start - 1) + 1
        self._counts[depth] = value

        def shown(place: re.Match[str]) -> str:
            at = int(place[1])
            style = "1" if level.only_figures else level_at(at).style
            return numeral(self._counts[at], style) if at <= depth else ""

        if len(level.template) > _LONGEST_TEMPLATE:
            return item_number(f"{numeral(value, level.style)}.")
        return item_number(_PLACE.sub(shown, level.template))
