"""Cuts text into chunks at the best break near the target size. The pieces join to the text."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from dume.kinds.documents.chunks import Chunk

TARGET = 1500
LONGEST = 4000
# Where a break is looked for, counted from the start of the piece, the better range first.
_WINDOWS = ((1200, 2200), (500, 1210))

Breaks: TypeAlias = tuple[re.Pattern[str], ...]
"""Places to cut, best first. The cut falls at the end of the match."""


def _breaks(*patterns: str) -> Breaks:
    return tuple(map(re.compile, patterns))


PROSE = _breaks(r"\n\n(?!\n)", r"\n")
CODE = _breaks(r"\n\n(?=[^\s)\]}])", r"\n\n(?=(?: {1,4}|\t)\S)", r"\n\n(?!\n)", r"\n")
CONFIG = _breaks(
    r"\n(?=\[)",
    r"\n\n(?=\S)",
    r"\n(?=[^\s\]}])",
    r"\n(?= {1,2}[^\s\]}])",
    r"\n(?= {3,4}[^\s\]}])",
    r"\n",
)
_WITHIN_A_LINE = _breaks(r"[.!?] |。", r"\s", r"[^\w\[:]")


def cut(
    text: str, breaks: Breaks, *, line: int | None = 1, page: int | None = None, heading: str = ""
) -> Iterator[Chunk]:
    """`line` is where the text starts, if it has lines."""
    for piece in pieces(text, breaks):
        yield Chunk(piece, line, page, heading)
        if line is not None:
            line += piece.count("\n")


def pieces(text: str, breaks: Breaks) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = _end_of_piece(text, start, breaks)
        yield text[start:end]
        start = end


def _end_of_piece(text: str, start: int, breaks: Breaks) -> int:
    if len(text) - start <= _WINDOWS[0][1]:
        return len(text)
    return (
        _best_break(text, start, breaks)
        or text.find("\n", start + TARGET, start + LONGEST) + 1
        or text.rfind("\n", start, start + TARGET) + 1
        or _best_break(text, start, _WITHIN_A_LINE)
        or start + LONGEST
    )


def _best_break(text: str, start: int, breaks: Breaks) -> int | None:
    for pattern in breaks:
        for low, high in _WINDOWS:
            if found := pattern.search(text, start + low, start + high):
                return found.end()
    return None
