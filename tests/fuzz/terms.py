"""Any query is a valid search, and a text that has a word is found by its own words."""

import sqlite3

from dume.recall.asking import Asking
from dume.recall.ranking.dates import periods
from dume.search.lexical import matches
from dume.search.projection import Row, Words
from dume.search.terms import MAX_TERMS, query_terms
from dume.store.spaces import Space

WORDS = ['"', "*", " NEAR(", " OR ", "'s", "\\n", "\0", "++", "#", "_", "aB", "ß", "İ", "ǅ", "²"]
WORDS += ["\u0301", "\u200d", "\ufb01", "的", "です", "은", "ก", "ा", "ـ", " may ", "2024-02-30"]
SEEDS = [
    "What's parseHTTPReply in my_module.py, in C++ and C#? Did we decide in March 2024?",
    "Die Häuser stehen nicht mehr. Où sont les clés ? Мы выбрали кошек.",
    "我们的目的是什么？ 東京で会議があります。 서울에서 กรุงเทพ नमस्ते مَرْحَبًا",
]
_INDEX = Words({Space.MEMORY: bytes.decode})


def prepare(_folder):
    db = sqlite3.connect(":memory:")
    db.executescript(f"{_INDEX.schema}; CREATE TABLE cells AS SELECT 1 id, {Space.MEMORY:d} space")
    db.execute("ALTER TABLE cells ADD key")

    def check(data):
        text = data.decode(errors="ignore")
        terms = query_terms(text)
        assert len({term.text for term in terms}) == len(terms) <= MAX_TERMS
        assert all(term.text.strip() and '"' not in term.text for term in terms)
        Asking.of(text).closing_question()
        assert all(start < end for start, end in periods(text, 1.7e9, range(2020, 2024)))
        try:
            _INDEX.add(db, Space.MEMORY, [Row(1, b"", text.encode())])
            assert any(matches(db, text, [Space.MEMORY])) == bool(terms)
        finally:
            db.rollback()

    return [seed.encode() for seed in SEEDS], check
