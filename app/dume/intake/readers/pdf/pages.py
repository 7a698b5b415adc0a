"""A page's text as it looks. A PDF only says where things are drawn, so looks are told by place.

Distances in the rules below are shares of the size of the type.
"""

from bisect import bisect_left
from contextlib import closing
from itertools import pairwise
from typing import Any

from dume.core.decoding import unix_lines, whole_characters
from dume.intake.readers.blocks import Blocks
from dume.intake.readers.looks import PLAIN, Look, Run, Shift, as_seen
from dume.intake.readers.pdf.annotations import Annotations, Entry
from dume.intake.readers.pdf.graphics import Graphics, Rule
from dume.intake.readers.pdf.layer import Glyph, Layer, Stretch

_HYPHEN_AT_LINE_END = "\ufffe"
_LONGEST_SHIFTED = 24  # characters
_LARGEST_STRUCK = 40  # points


def page_text(page: Any, blocks: Blocks) -> str:
    graphics = Graphics.of(page)
    annotations = Annotations.of(page, blocks)
    with closing(page.get_textpage()) as text_page:
        text = _Text(Layer(text_page))
        text.mark_shifts()
        for rule in {*graphics.rules, *annotations.strikes}:
            text.strike(rule)
        if graphics.has_invisible_text and not text.is_all_invisible():
            text.hide_invisible(graphics)
        unplaced = []
        for entry in sorted(annotations.entries, key=lambda entry: entry.left):
            if not text.fill_in(entry):
                unplaced.append(entry)
    unplaced.sort(key=lambda entry: -round(entry.top))
    lines = [text.shown(), *map(_named, unplaced), *annotations.comments]
    joined = unix_lines("\n".join(lines)).replace(_HYPHEN_AT_LINE_END, "").replace("\0", "")
    return whole_characters(joined).strip()


def _named(entry: Entry) -> str:
    return f"{entry.name}: {entry.value}" if entry.name else entry.value


class _Text:
    def __init__(self, layer: Layer) -> None:
        self._layer = layer
        self._looks: dict[int, Look] = {}  # by the index of the character
        self._changed: dict[int, str] = {}  # what stands in a character's place
        self._before: dict[int, list[str]] = {}  # what was filled in before a character

    def shown(self) -> str:
        text = self._layer.text
        runs: list[Run] = []
        done = 0
        for index in sorted({*self._looks, *self._changed, *self._before}):
            runs.append((text[done:index], PLAIN))
            if index in self._before:
                lead = " " if text[index - 1 : index].strip() else ""
                tail = " " if text[index : index + 1].strip() else ""
                runs.append((lead + " ".join(self._before[index]) + tail, PLAIN))
            character = self._changed.get(index, text[index : index + 1])
            runs.append((character, self._looks.get(index, PLAIN)))
            done = index + 1
        runs.append((text[done:], PLAIN))
        return as_seen(runs)

    def mark_shifts(self) -> None:
        """Raised and lowered text is smaller than its neighbour, and a little off its baseline."""
        stretches = self._layer.stretches
        base: Glyph | None = None
        for at, stretch in enumerate(stretches):
            if stretch.last - stretch.first < _LONGEST_SHIFTED:
                first, last = self._first(stretch), self._last(stretch)
                if base and _is_next_to(self._last(stretches[at - 1]), first, base.size):
                    stretch.shift = _shift(first, base)
                if not stretch.shift and at + 1 < len(stretches):
                    following = self._first(stretches[at + 1])
                    if _is_next_to(last, following, following.size):
                        stretch.shift = _shift(last, following)
            if stretch.shift:
                self._change(stretch.first, stretch.last, Look(stretch.shift))
            else:
                base = self._last(stretch)
        for before, after in pairwise(stretches):
            if before.shift or after.shift:
                self._rejoin(before.last, after.first)

    def strike(self, rule: Rule) -> None:
        """A strike runs through the middle of the letters, and ends where they do."""
        layer = self._layer
        for stretch in layer.between(rule.y - _LARGEST_STRUCK / 2, rule.y):
            size = self._first(stretch).size
            if not 0.12 * size < rule.y - stretch.y < 0.52 * size:
                continue
            indexes, xs = layer.letters(stretch)
            start = bisect_left(xs, rule.left - 0.1 * size)
            end = bisect_left(xs, rule.right - 0.2 * size)
            if start >= end:
                continue
            last = indexes[end - 1]
            overhang = rule.right - xs[end - 1] - layer.width(last)
            if xs[start] - rule.left < size and overhang < size:
                self._change(indexes[start], last, Look(stretch.shift, struck=True))

    def is_all_invisible(self) -> bool:
        """Then what is seen was drawn as outlines, and the text says the same."""
        layer = self._layer
        ends = (index for stretch in layer.stretches for index in (stretch.first, stretch.last))
        return all(map(layer.is_invisible, ends))

    def hide_invisible(self, graphics: Graphics) -> None:
        """Over a picture, invisible text is what OCR has read from it, and stays."""
        for stretch in self._layer.stretches:
            if graphics.is_pictured(self._first(stretch).x, stretch.y):
                continue
            for index in range(stretch.first, stretch.last + 1):
                if self._layer.is_invisible(index):
                    self._looks[index] = Look(hidden=True)

    def fill_in(self, entry: Entry) -> bool:
        """Puts a value beside its label. False if no label stands on its line."""
        places = []
        for stretch in self._layer.between(entry.bottom - 3, entry.top - 2):
            indexes, xs = self._layer.letters(stretch)
            count = bisect_left(xs, entry.left)
            if count:
                distance = entry.left - xs[count - 1]
                places.append((distance, -stretch.y, indexes[count - 1] + 1))
            elif entry.is_box:
                places.append((xs[0] - entry.right, -stretch.y, stretch.first))
        if not places:
            return False
        *_, index = min(places)
        self._before.setdefault(index, []).append(entry.value)
        return True

    def _first(self, stretch: Stretch) -> Glyph:
        return self._layer.glyph(stretch.first)

    def _last(self, stretch: Stretch) -> Glyph:
        return self._layer.glyph(stretch.last)

    def _change(self, first: int, last: int, look: Look) -> None:
        self._looks |= dict.fromkeys(range(first, last + 1), look)

    def _rejoin(self, before: int, after: int) -> None:
        """PDFium takes a change of baseline for the end of a line."""
        left, right = self._layer.glyph(before), self._layer.glyph(after)
        size = max(left.size, right.size)
        if "\n" not in self._layer.text[before:after] or not _is_next_to(left, right, size):
            return
        along, _ = left.way_to(right)
        self._changed |= dict.fromkeys(range(before + 1, after), "")
        if along - self._layer.width(before) > 0.15 * size:
            self._changed[before + 1] = " "


def _is_next_to(left: Glyph, right: Glyph, size: float) -> bool:
    along, above = left.way_to(right)
    return -size < along < 1.6 * size and abs(above) < 0.8 * size


def _shift(glyph: Glyph, base: Glyph) -> Shift:
    if not 0.45 * base.size < glyph.size < 0.92 * base.size:
        return ""
    _, above = base.way_to(glyph)
    if 0.15 * base.size < above < 0.65 * base.size:
        return "raised"
    return "lowered" if -0.55 * base.size < above < -0.06 * base.size else ""
