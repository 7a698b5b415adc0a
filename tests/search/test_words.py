import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dume.search import follower
from dume.search.excerpts import best_excerpt, best_sentences
from dume.search.lexical import matches
from dume.search.projection import Row, Words
from dume.search.terms import MAX_TERMS, query_terms
from dume.store.spaces import Space


def finds(query, text):
    db = sqlite3.connect(":memory:")
    words = Words({Space.MEMORY: lambda _: text})
    db.executescript(f"{words.schema}; {follower.SCHEMA}")
    db.execute("INSERT INTO cells VALUES (1, ?, x'00', 1)", (Space.MEMORY,))
    words.add(db, Space.MEMORY, [Row(1, b"", b"")])
    return any(matches(db, query, [Space.MEMORY]))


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
        ("Москва", "Летом я переехал в Москву"),
        ("кошка", "КОШКАМИ"),
        ("ёлка", "купили елку"),
        ("новая", "новый"),
        ("Київ місто", "Я живу в цьому місті"),
        ("γάτα", "Έχω δύο γάτες"),
        ("किताब", "मेरे पास दो किताबें हैं।"),
        ("Haus", "Wir haben zwei Häuser"),
        ("Rechnung", "Die Rechnungen werden monatlich verschickt"),
        ("canción", "Me gustan las canciones tristes"),
        ("cheval", "J'ai deux chevaux"),
        ("gatto", "I miei gatti dormono"),
        ("trabalhar", "Nós trabalhamos na segunda"),
        ("boek", "Ik heb drie boeken"),
        ("bil", "Jag har två bilar"),
        ("talo", "Asun vanhassa talossa järven rannalla"),
        ("kedi", "Benim kedilerim çok tatlı"),
        ("Warszawa", "Mieszkam w Warszawie"),
        ("猫的名字", "我的猫叫小白"),
        ("猫吃什么？", "我有一只猫，喜欢鱼"),
        ("車", "他买了新車"),
        ("猫の名前は？", "うちの猫はタマです"),
        ("집에", "집은 서울이다"),
        ("كتب", "كَتَبَ الطَّالِبُ"),
        ("كَتَبَ", "كتب الطالب"),
        ("احمد", "أَحْمَد"),
        ("مدرسة", "ذهبت إلى المدرسة"),
        ("أين الكتاب؟", "والكتاب هنا"),
        ("محمد", "محـــمد"),
        ("2024", "عام ٢٠٢٤"),
        ("שלום", "שָׁלוֹם עוֹלָם"),
        ("שָׁלוֹם", "שלום"),
        ("ירושלים", "אני גר בִּירוּשָׁלַיִם"),
        ("ספר", "בֵּית־סֵפֶר"),
        ("c++", "We write C++17."),
        ("C++", "用Ｃ＋＋开发"),
        ("cpp", "C/C++"),
        ("C#", "It is in C#, mostly"),
        ("csharp", "C#"),
        ("notepad", "Notepad++"),
        ("10^6", "10⁶"),
        ("water", "water¹ is wet"),
        ("m2", "40 m²"),
        ("H2O", "H₂O"),
        ("Jose\u0301", "José"),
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
        ("C", "C++ and C#"),
        ("C++", "C and C#"),
        ("C#", "C, C++ and F#"),
        ("106", "10⁶"),
        ("corner", "The corn is ripe"),
        ("我的车", "我的猫叫小白"),
        ("где мой ключ", "мой кот"),
        ("Wo ist mein Auto?", "Das ist mein Hund"),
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


def test_an_accent_in_a_name_leaves_a_question_english():
    accented = query_terms("Where was the poet Krasiński born?")
    assert accented == query_terms("Where was the poet Krasinski born?")
    assert query_terms("What is the word książki?")[-1].accented == "książki"


@pytest.mark.parametrize(
    ("sentence", "query"),
    [
        ("The CAFÉ opens at nine.", "cafe"),
        ("We moved it to C++ at last.", "c++"),
        ("Then call drainQueue twice.", "queue"),
        ("数据库是主库。", "数据库"),
    ],
)
def test_the_sentence_that_is_quoted_holds_the_word_however_it_is_spelt(sentence, query):
    others = "A ﬁne ﬂag\0 for Æsop, with nothing to tell. " * 9  # respelling changes its length
    terms = dict.fromkeys((term.text for term in query_terms(query)), 1.0)
    quoted = best_sentences(f"{others}{sentence} {others}", terms, 30)
    assert quoted.endswith(f"{sentence}…")
    assert len(quoted) <= 32
