"""Rows of any table, as lines of text under their header."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeAlias

from dume.intake.readers.blocks import Blocks, check_length
from dume.intake.readers.document import UnreadableError, over_limit
from dume.intake.readers.item_numbers import unnumbered
from dume.intake.readers.keyed_secrets import is_secret_name, marker_for
from dume.intake.readers.looks import unmarked

Row: TypeAlias = tuple[int | None, Sequence[str]]
"""Where the row starts, and its cells."""

MOST_CELLS = 20_000_000
MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384
WIDEST_SPAN = 63  # of a merged cell in a document, as in Word

_SAMPLE = 50
_MOST_TITLES = 5
_JOINT = " | "


class Grid:
    """Counts a file's cells, empty ones too: they take time but no room in the file."""

    def __init__(self) -> None:
        self._cells = 0

    def count(self, row: int, cells: int) -> None:
        self._cells += cells or 1
        if self._cells > MOST_CELLS or row > MOST_ROWS:
            raise self._too_large()

    def check_width(self, columns: int) -> None:
        if columns > MOST_COLUMNS:
            raise self._too_large()

    @staticmethod
    def _too_large() -> UnreadableError:
        allowed = f"{MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns, {MOST_CELLS:,} cells in all"
        return over_limit("sheet size", allowed)


def add_table(blocks: Blocks, rows: Iterable[Row]) -> None:
    """Rows above the header are titles. They get chunks of their own and change no others."""
    filled = _filled(rows)
    sample = list(islice(filled, _SAMPLE))
    if not sample:
        return
    # The numbers of list items have no say in which cells are names and which are their values.
    bare = [list(map(unnumbered, cells)) for _, cells in sample]
    start = _header_index(bare)
    for line, cells in sample[:start]:
        numbers = "".join(cell for cell in cells if not unnumbered(cell))
        blocks.add(numbers + _text(blocks, list(filter(unnumbered, cells))), line)
    margin = min(map(_margin, bare[start:]))
    line, header = sample[start]
    text = "".join(header[:margin]) + _header_text(blocks, header[margin:])
    heading = " > ".join(filter(None, (blocks.trail, blocks.label(text))))
    blocks.add(text, line, heading=heading)
    body = _concealed(blocks, header, chain(sample[start + 1 :], filled))
    for line, cells in body:
        indent = "".join(cells[:margin])
        if unnumbered(indent):
            blocks.add(_text(blocks, cells), line, heading=heading)
        else:
            blocks.add(indent + _text(blocks, cells[margin:]), line, heading=heading)


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    """Without empty rows, empty cells at the end, or padding and line ends in a cell."""
    characters = 0
    for line, raw in rows:
        # A workbook can repeat one long string in every cell, so count before copying.
        characters += sum(map(len, raw))
        check_length(characters)
        cells = [" ".join(cell.split()) for cell in raw]
        while cells and not unnumbered(cells[-1]):
            cells.pop()
        if cells:
            yield line, cells


def _margin(cells: Sequence[str]) -> int:
    return next(column for column, cell in enumerate(cells) if cell)


def _header_index(rows: Sequence[Sequence[str]]) -> int:
    """The first row as wide as most, unless a row just below it looks more like a header."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    usual = max(widths, key=lambda width: (widths[width], width), default=1)
    wide = [index for index, cells in enumerate(rows) if len(cells) >= usual] or [0]
    first = next((index for index in wide[:_MOST_TITLES] if not _is_title(rows[index])), wide[0])
    is_above = first + 1 < len(rows) and _heads_better(rows[first + 1], rows[first])
    return first + 1 if is_above else first


def _heads_better(row: Sequence[str], above: Sequence[str]) -> bool:
    """A title or a row of column groups can be as wide as the table under it."""
    if not _is_names(row):
        return False
    if "" in above[_margin(above) :] and not _secrets(above):
        return len(row) >= len(above) and all(row[_margin(row) :])
    return not _is_names(above) and bool(_secrets(row[1:]))


def _is_title(cells: Sequence[str]) -> bool:
    filled = list(filter(None, cells))
    return (len(filled) == 1 and len(cells) > 2) or (len(filled) == 2 and filled[0].endswith(":"))


def _is_names(cells: Sequence[str]) -> bool:
    return not any(character.isdigit() for cell in cells for character in cell)


def _secrets(header: Sequence[str]) -> dict[int, str]:
    names = enumerate(map(unmarked, header))
    return {column: name for column, name in names if is_secret_name(name)}


def _concealed(blocks: Blocks, header: Sequence[str], rows: Iterable[Row]) -> Iterator[Row]:
    secret = _secrets(header)
    for line, cells in rows:
        if secret:
            cells = [blocks.conceal(secret.get(at, ""), cell) for at, cell in enumerate(cells)]
        yield line, cells


def _is_setting(cells: Sequence[str]) -> bool:
    """`password,user` names two columns, but `password,x1` may be a setting."""
    if len(cells) != 2 or re.fullmatch(r"[^\W\d]++|[A-Z][a-z]++(?: [A-Za-z]++)++", cells[1]):
        return False
    return marker_for(unmarked(cells[0]), cells[1]) is not None


def _header_text(blocks: Blocks, cells: Sequence[str]) -> str:
    is_setting = _is_setting(list(map(unnumbered, cells)))
    return _text(blocks, cells) if is_setting else _JOINT.join(cells)


def _text(blocks: Blocks, cells: Sequence[str]) -> str:
    """A row of two cells may be a name and its value."""
    if len(cells) != 2:
        return _JOINT.join(cells)
    name, value = cells
    return name + _JOINT + blocks.conceal(unmarked(name), value)
