import pytest

from dume.search.everyday import telling_terms
from dume.search.terms import query_terms


@pytest.mark.parametrize(
    ("query", "telling"),
    [
        ("Which CA do we use?", ["ca"]),
        ("What did we say about the BOM?", ["bom"]),
        ("Which UPS do I have?", ["ups"]),
        ("Thanks, that works!", []),
        ("Ça va ?", []),
        ("Muito bom, obrigado", []),
        ("Necesito algo más", []),
    ],
)
def test_a_thing_is_telling_though_it_is_spelt_like_small_talk(query, telling):
    assert [term.text for term in telling_terms(query_terms(query))] == telling
