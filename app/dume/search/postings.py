"""Where a query's terms occur, for a caller that scores every row at once.

FTS5 is slow to list a common word's rows, so those that were asked for are kept. Rows only come
with higher numbers, and each new one is read once, for all the lists together.
"""

import sqlite3

import numpy as np
from numpy.typing import NDArray

from dume.search.projection import stemmed_languages
from dume.search.stems import stemmed
from dume.search.terms import Term, any_of, forms

Rows = NDArray[np.int64]
Stems = tuple[str, ...]

_MOST_BYTES = 32 << 20
_ENTRY_BYTES = 250
_MOST_NEW_ROWS = 200  # after more, it is quicker to start again


class Postings:
    """Of one file. A row that was removed may stay in its lists until `clear`."""

    def __init__(self) -> None:
        self._last_row = 0
        self._stems: dict[str, Stems] = {}
        self._rows: dict[str, Rows] = {}
        self._newer_rows: dict[str, list[int]] = {}
        self.size = 0

    def of(self, db: sqlite3.Connection, terms: list[Term]) -> dict[Term, Rows]:
        """Each term's rows, once for each occurrence. One term stands for all forms of a word."""
        languages = stemmed_languages(db)
        spellings = [(term, form) for term in terms for form in forms(term, languages)]
        self._learn(self._new_rows(db), [form for _, form in spellings])
        by_stems = {self._stems[form]: (term, form) for term, form in spellings}
        found: dict[Term, list[Rows]] = {}
        for stems, (term, form) in by_stems.items():
            if len(stems) == 1 and "\ufffd" not in stems[0]:
                found.setdefault(term, []).append(self._rows_of(db, stems[0]))
            elif stems:
                phrase = "SELECT group_concat(rowid) FROM words WHERE words MATCH ?"
                found.setdefault(term, []).append(_listed(db, phrase, any_of([form])))
        return {term: np.concatenate(rows) for term, rows in found.items()}

    def clear(self) -> None:
        self._stems.clear()
        self._rows.clear()
        self._newer_rows.clear()
        self.size = 0

    def _new_rows(self, db: sqlite3.Connection) -> list[tuple[int, str]]:
        """With their text."""
        known = self._last_row
        last_row = db.execute("SELECT coalesce(max(id), 0) FROM cells").fetchone()[0]
        self._last_row = max(last_row, known)
        if last_row - known > _MOST_NEW_ROWS or self.size > _MOST_BYTES:
            self.clear()
        if last_row <= known or not self._rows:
            return []
        return db.execute("SELECT rowid, text FROM words WHERE rowid > ?", (known,)).fetchall()

    def _learn(self, new_rows: list[tuple[int, str]], spellings: list[str]) -> None:
        """Both are stemmed in one go, the spellings under numbers below zero."""
        unknown = [each for each in dict.fromkeys(spellings) if each not in self._stems]
        self._stems.update(dict.fromkeys(unknown, ()))
        self.size += _ENTRY_BYTES * len(unknown)
        texts = [*enumerate(unknown, -len(unknown)), *new_rows]
        for number, stem in stemmed(texts) if texts else ():
            if number < 0:
                self._stems[unknown[number]] += (stem,)
            elif stem in self._rows:
                self._newer_rows.setdefault(stem, []).append(number)
                self.size += 8

    def _rows_of(self, db: sqlite3.Connection, stem: str) -> Rows:
        if stem not in self._rows:
            word = "SELECT group_concat(doc) FROM occurrences WHERE term = ?"
            self._rows[stem] = _listed(db, word, stem)
            self.size += _ENTRY_BYTES + self._rows[stem].nbytes
        elif newer := self._newer_rows.pop(stem, None):
            self._rows[stem] = np.concatenate([self._rows[stem], newer])
        return self._rows[stem]


def _listed(db: sqlite3.Connection, query: str, value: str) -> Rows:
    return np.fromstring(db.execute(query, (value,)).fetchall()[0][0] or "", np.int64, sep=",")
