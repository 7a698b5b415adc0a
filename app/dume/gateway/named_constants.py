"""Finds where a named constant gets its value. The code graph has none, and uses outrank it."""

import re
import sqlite3
from collections.abc import Iterator
from itertools import islice

from dume.kinds.documents.freshness import Sight
from dume.kinds.documents.passages import Passage, passage_at
from dume.search.lexical import matches
from dume.store.contract import Snapshot
from dume.store.spaces import Space

_CONSTANT = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_ASSIGNMENT = (
    r"^[ \t]*+(?:\w++ ){0,5}?NAME(?: ?:[^=\n]{1,80})? *+=(?!=).*+(?:\n[ \t)\]}].*+)*+"
    r"|^#define NAME .*+"
)
_NAMES, _PASSAGES_READ, _CHARACTERS = 3, 40, 300


def assignments(
    db: sqlite3.Connection, snapshot: Snapshot, names: list[str]
) -> Iterator[tuple[Passage, int, str]]:
    """For each constant, its passage, how many lines come before it there, and its statement."""
    sight = Sight()
    for name in islice(filter(_CONSTANT.fullmatch, names), _NAMES):
        statement = re.compile(_ASSIGNMENT.replace("NAME", name), re.MULTILINE)
        for match in islice(matches(db, name, [Space.CHUNK]), _PASSAGES_READ):
            passage = passage_at(snapshot, match.key, sight)
            if passage and (found := statement.search(passage.chunk.text)):
                lines = passage.chunk.text.count("\n", 0, found.start())
                yield passage, lines, found[0][:_CHARACTERS].strip()
                break
