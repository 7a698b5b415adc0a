import json
import re
from itertools import islice
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dume.core.errors import InvalidError
from dume.importing.files import File
from dume.importing.markdown import statements_in
from dume.runtime import Runtime
from dume.settings import load_settings
from tests.fuzz import histories

# A whole alphabet takes seconds to set up, and these are what JSON spells in different ways.
TEXTS = st.text('a ,:[]{}"\\/\n\0é窯😀')
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXTS
VALUES = st.recursive(SCALARS, lambda it: st.lists(it) | st.dictionaries(TEXTS, it), max_leaves=6)
OBJECTS = st.lists(st.dictionaries(TEXTS, VALUES, max_size=3), min_size=1, max_size=4)
ODD = [None, True, -1, 2**70, 1e308, "", "\ud83d", "*", "x" * 600, [], {}, [None], {"type": []}]


@settings(max_examples=30)
@given(OBJECTS, st.integers(1, 40), st.sampled_from([None, 1]), st.data())
def test_json_is_read_alike_wherever_its_chunks_end(objects, chunk, indent, data):
    text = json.dumps(objects, indent=indent).encode()
    cut = text[: data.draw(st.integers(1, len(text) - 1))]

    with mock.patch("dume.importing.files._CHUNK", chunk):
        assert list(File.holding("whole", text).json_values()) == objects
        with pytest.raises(InvalidError, match="cut short"):
            list(File.holding("cut", cut).json_values())


def test_joined_pages_are_read_no_further_than_they_are_used():
    file, counts = File.holding("pages", b'[{"a": 1}]\n' * 1_000_000), []

    assert list(islice(file.json_values(counts.append), 20)) == [{"a": 1}] * 20
    assert sum(counts) < file.size / 4


@given(st.lists(st.sampled_from(["", "W", "W:", "- W", "  - W", "1. W", "\tW", "```", "***"])))
def test_markdown_loses_no_word_outside_its_headings(shapes):
    text = "\n".join(shape.replace("W", f"word{number}") for number, shape in enumerate(shapes))

    found = re.findall(r"word\d+", " ".join(statements_in(text)))

    assert list(dict.fromkeys(found)) == re.findall(r"word\d+", text)


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("histories")
    with Runtime(load_settings(home=folder / "home")) as runtime:
        yield histories.checker(runtime, folder)


def places_in(value):
    for name, each in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, name
        if isinstance(each, dict | list):
            yield from places_in(each)


@settings(max_examples=80)
@given(st.sampled_from([it for it in histories.seeds() if it[:1] in b"[{"]), st.data())
def test_a_file_with_any_odd_value_is_refused_or_imported_once(check, seed, data):
    rows = [json.loads(line) for line in seed.splitlines()]
    places = list(places_in(rows))
    holder, name = places[data.draw(st.integers(0, len(places) - 1))]
    holder[name] = data.draw(st.sampled_from(ODD))

    check("\n".join(map(json.dumps, rows)).encode())
