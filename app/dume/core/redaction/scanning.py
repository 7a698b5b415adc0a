"""What all finders share: their result, their patterns, and the cues that tell them where to look.

Ordinary text has to be cheap. So no finder reads the whole text: it is shown the places where one
of its cues stands, and does a bounded amount of work at each.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

from dume.core.patterns import LazyPattern


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


Finder = Callable[[str, Sequence[int]], Iterable[Secret]]
"""From a text, and the places of the finder's cues in order."""


class Pattern(LazyPattern):
    def __init__(self, source: str, hints: Iterable[str] = ()) -> None:
        """Any match holds one of the `hints`, in lower case, which spare `before` most searches."""
        super().__init__(source)
        self._hints = hints

    def before(self, text: str, end: int, reach: int = 100) -> re.Match[str] | None:
        """Search the characters before `end`, at which the pattern's `\\Z` matches."""
        start = max(0, end - reach)
        if self._hints and not any(map(text[start:end].lower().__contains__, self._hints)):
            return None
        return self.search(text, start, end)


class Cue(NamedTuple):
    """Lower-case text to look for, with `?` for any character beyond ASCII.

    The search is for the start of `word`, and costs one pass over the text for each different
    first character. So a cue starts at a rare letter, which others share: `token` is `ken` after
    `to`.
    """

    word: str
    after: str = ""
    followed_by: str = ""  # a regular expression

    @property
    def pattern(self) -> str:
        """All but the first character. The empty group tells which cue has matched."""
        behind = f"(?<={re.escape(self.after + self.word)})" if self.after else ""
        return f"{re.escape(self.word[1:])}{behind}(?:{self.followed_by})()"

    def meets(self, other: "Cue") -> bool:
        return self.word.startswith(other.word) or other.word.startswith(self.word)

    def stands_at(self, sketch: bytes, place: int) -> bool:
        return _compiled(self).match(sketch, place + 1) is not None


@cache
def _compiled(cue: Cue) -> re.Pattern[bytes]:
    return re.compile(cue.pattern.encode())


class Cues:
    def __init__(self, cues: Mapping[Finder, Iterable[Cue]]) -> None:
        self._cues = cues

    @cached_property
    def _passes(self) -> list["_Pass"]:
        by_first: dict[str, list[tuple[Cue, Finder]]] = {}
        for finder, cues in self._cues.items():
            for cue in cues:
                by_first.setdefault(cue.word[0], []).append((cue, finder))
        return [_Pass(first, cues) for first, cues in by_first.items()]

    def places(self, sketch: bytes) -> dict[Finder, list[int]]:
        """Where each finder's cues stand, in no order."""
        places: dict[Finder, list[int]] = {}
        for each in self._passes:
            found = each.first in sketch and each.search(sketch)
            while found:
                place = found.start()
                for finder in each.finders_at(sketch, place, found.lastindex or 0):
                    places.setdefault(finder, []).append(place)
                found = each.search(sketch, place + 1)
        return places


class _Pass:
    """One search, for all the cues that start with the same character."""

    def __init__(self, first: str, cues: Sequence[tuple[Cue, Finder]]) -> None:
        self.first = ord(first)
        cues = sorted(cues, key=lambda each: each[0].word[1:2])
        # Grouped by their second character, so that most places cost few comparisons.
        groups = groupby((cue for cue, _ in cues), key=lambda cue: cue.word[1:2])
        branches = "|".join(f"(?:{'|'.join(cue.pattern for cue in group)})" for _, group in groups)
        self.search = re.compile(f"{re.escape(first)}(?:{branches})".encode()).search
        self._finders = [finder for _, finder in cues]
        # A search stops at the first cue that fits, though another finder's may fit there too.
        self._rivals = [
            [(other, its) for other, its in cues[number:] if its != finder and other.meets(cue)]
            for number, (cue, finder) in enumerate(cues)
        ]

    def finders_at(self, sketch: bytes, place: int, group: int) -> list[Finder]:
        finders = [self._finders[group - 1]]
        for cue, finder in self._rivals[group - 1]:
            if finder not in finders and cue.stands_at(sketch, place):
                finders.append(finder)
        return finders


def sketch_of(text: str) -> bytes:
    """Lower-case ASCII with one byte for each character, in which cues are cheap to find."""
    return text.encode("ascii", "replace").lower()


def line_start(text: str, position: int, reach: int = 400) -> int:
    """Or as far back as `reach` goes, in a longer line."""
    earliest = max(0, position - reach)
    return max(earliest, text.rfind("\n", earliest, position) + 1)


def line_end(text: str, position: int, reach: int = 400) -> int:
    latest = min(len(text), position + reach)
    end = text.find("\n", position, latest)
    return latest if end < 0 else end


def words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def any_of(listed: str) -> str:
    """A regular expression for any one of these words."""
    return f"(?:{'|'.join(listed.split())})"
