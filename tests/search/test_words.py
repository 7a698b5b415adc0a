import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dume.search.excerpts import best_excerpt
from dume.search.projection import Words
from dume.search.words import MAX_TERMS, any_of, indexable, query_terms


def finds(query, text):
    db = sqlite3.connect(":memory:")
    db.executescript(Words({}).schema)
    db.execute("INSERT INTO words VALUES (?)", (indexable(text),))
    terms = query_terms(query)
    found = terms and db.execute("SELECT 1 FROM words WHERE words MATCH ?", (any_of(terms),))
    return bool(found and found.fetchall())


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("user name", "x = getUserName(row)"),
        ("getusername", "x = getUserName(row)"),
        ("getUserName", "def get_user_name(row):"),
        ("server", "class HTTPServer:"),
        ("postgresql", "We use PostgreSQL."),
        ("PostgreSQL", "we use postgresql"),
        ("cafe lodz", "Café"),
        ("lodz", "Łódź"),
        ("Łódź", "LODZ"),
        ("strasse", "Straße"),
        ("αθηνα", "Αθήνα"),
        ("数据库", "我们的数据库是新的"),
        ("猫", "吾輩は猫である"),
        ("データベース", "新しいﾃﾞｰﾀﾍﾞｰｽを使う"),
        ("redis", "使用Redis缓存"),
        ("서울", "서울에서 만나요"),
        ("हिन्दी", "यह हिन्दी है"),
        ("migrations", "we migrated"),
        ('"retry" AND (NOT -x*) text:', "retry later"),
        ("what is it", "what it was"),
        ("Ada's", "Ada wrote it"),
        ("word", r'{"text": "a\nword"}'),
        ("get", r'"a\r\n\tgetUser"'),
        ("ete", r'"a\nété"'),
        ("temp", r"C:\temp"),
        ("Datenbank", "Daten\xadbank"),
    ],
)
def test_a_query_finds_the_text(query, text):
    assert finds(query, text)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("what is the region", "the cat is here"),
        ("京都", "東京の都"),
        ("data*", "database"),
        ("?!", "?!"),
    ],
)
def test_a_query_does_not_find_the_text(query, text):
    assert not finds(query, text)


@given(st.text(), st.text())
def test_any_query_is_taken_as_text(query, text):
    assert finds(f"needle {query}", f"{text} needle")


def test_a_long_query_is_cut_to_its_first_terms():
    assert len(query_terms(" ".join(f"w{n}" for n in range(1000)))) == MAX_TERMS


def test_an_excerpt_holds_the_words_asked_for():
    text = "filler " * 3000 + "the failover runbook" + " filler" * 3000
    excerpt = best_excerpt(text, ["failover"], 200)
    assert "failover" in excerpt
    assert len(excerpt) <= 202
