"""How much of a query a cell holds, on a scale that is the same in an entity of any size."""

import math
import sqlite3
from collections.abc import Collection, Sequence
from typing import NamedTuple

from dume.search.projection import stemmed_languages
from dume.search.terms import Term, any_of, forms
from dume.store.spaces import Space

_PRIOR_CELLS = 10  # or in an entity of one memory, every word of it would count as common

CellKey = tuple[Space, bytes]


class Overlap(NamedTuple):
    weight: float  # the information in the query's words that it holds, in nats
    share: float  # of the query's
    rare_words: float  # the same, counted in words that only one cell holds


def overlaps(
    db: sqlite3.Connection, terms: Sequence[Term], cells: Collection[CellKey]
) -> dict[CellKey, Overlap]:
    if not cells:
        return {}
    rows = {cell: _row(db, cell) for cell in cells}
    every_row = ",".join(map(str, rows.values()))
    count = (
        f"SELECT count(*), group_concat(rowid) FILTER (WHERE rowid IN ({every_row})) "
        "FROM words WHERE words MATCH ?"
    )
    size = db.execute("SELECT count(*) FROM words_docsize").fetchone()[0] + _PRIOR_CELLS
    languages = stemmed_languages(db)
    weights = dict.fromkeys(cells, 0.0)
    whole = 0.0
    for term in terms:
        holders, ours = db.execute(count, (any_of(forms(term, languages)),)).fetchone()
        weight = math.log(size / max(holders, 1))
        whole += weight
        if ours:
            holding = set(map(int, ours.split(",")))
            for cell, row in rows.items():
                weights[cell] += weight if row in holding else 0
    return {
        cell: Overlap(weight, weight / (whole or 1), weight / math.log(size))
        for cell, weight in weights.items()
    }


def _row(db: sqlite3.Connection, cell: CellKey) -> int:
    found = db.execute("SELECT max(id) FROM cells WHERE space = ? AND key = ?", cell)
    return int(found.fetchone()[0] or 0)
