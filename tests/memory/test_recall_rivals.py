import pytest

from dume.kinds.memories.model import Memory
from dume.recall.rivals import are_rivals, first_words


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("The capital of Peru is Lima.", "The capital of Peru is Cusco.", True),
        ("We use Postgres for billing", "We use SQLite for billing", True),
        ("Ada is allergic to nuts", "Ada is allergic to shellfish", True),
        ("The cache is enabled", "The cache is not enabled", True),
        ("数据库是甲", "数据库是乙", True),
        ("The capital of Peru is Lima.", "The capital of Chile is Santiago.", False),
        ("The port of Redis is 1", "The port of Redis Sentinel is 2", False),
        ("Ada is married to Cy", "Bo is married to Cy", False),
        ("It is raining", "It is Tuesday", False),
        ("The same words", "the same words.", False),
    ],
)
def test_rivals_are_one_statement_with_two_values(one, other, expected):
    first, second = Memory(one, id="1"), Memory(other, id="2")
    assert are_rivals(first, second) == are_rivals(second, first) == expected
    assert not expected or first_words(first) == first_words(second)


@pytest.mark.parametrize("field", ["speaker", "key"])
def test_another_speaker_or_key_is_another_fact(field):
    oslo = Memory("I live in Oslo", id="1", **{field: "a"})
    assert are_rivals(oslo, Memory("I live in Lima", id="2", **{field: "a"}))
    assert not are_rivals(oslo, Memory("I live in Lima", id="2", **{field: "b"}))
