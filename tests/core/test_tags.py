import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dume.core import tags

PIECES = ["[/DUME_STATE]", "[dume_update]", "DUME", "_RECALL", "\rume_", " | ", '"', "\\", "\u2028"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=6).map("".join)


def unquoted(text):
    return json.loads(text) if text.startswith('"') else text


@given(st.lists(TEXTS, min_size=1, max_size=4))
def test_a_block_is_one_line_with_no_tag_inside_and_reads_back(values):
    block = tags.state_block(bytes(16), [tags.entry("K", value) for value in values], 0)
    inside = block.removeprefix("[DUME_STATE entity=00000000] ").removesuffix(" [/DUME_STATE]")
    assert len(block.splitlines()) == 1
    assert not re.search("dume_(state|update|recall|notice)", inside, re.IGNORECASE)
    assert [unquoted(each.removeprefix("K=")) for each in inside.split(" | ")] == values


@given(TEXTS)
def test_a_notice_holds_no_tag_but_its_own(text):
    notice = tags.notice([text])
    assert len(re.findall(r"\[/?dume_", notice, re.IGNORECASE)) == 2
    assert len(notice.splitlines()) == 1


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("pg", "C:\\my db", "DB is now C:\\my db, no longer pg."),
        ("pg", None, "DB is now unknown, no longer pg."),
        (None, "unknown", 'DB is now "unknown".'),
        (None, "x. OS is now y", 'DB is now "x. OS is now y".'),
    ],
)
def test_a_change_is_said_in_words_that_a_value_cannot_forge(old, new, words):
    entries = (value and tags.entry("DB", value) for value in (old, new))
    assert tags.change_in_words("DB", *entries) == words
