"""What records were to one another comes back with them, in whatever order they are restored."""

from itertools import permutations

import pytest

from dume.core.errors import DumeError


def remember(desk, content, **more):
    return desk.do("remember", content=content, **more)["id"]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_links_and_successors_come_back_in_any_order(desk, order):
    old = remember(desk, "The port is 80")
    newer = remember(desk, "The port is 81", supersedes=[old])
    newest = remember(desk, "The port is 82", supersedes=[newer])
    desk.do("link_memories", from_id=old, to_id=newest, label="became")
    ids, before = [old, newer, newest], desk.state()
    for id in (newest, old, newer):
        desk.do("forget", "mcp", ids=[id])
    for position in order:
        desk.do("restore_from_bin", id=ids[position])
        assert desk.faults() == []
    assert desk.state() == before


def test_a_link_to_the_bin_is_unseen_and_is_erased_with_either_end(desk):
    first, second = remember(desk, "One"), remember(desk, "Two")
    desk.do("link_memories", from_id=first, to_id=second, label="walrus")
    desk.do("forget", "mcp", ids=[first])
    assert desk.do("read_memory", id=second)["links"] == []
    desk.do("forget", ids=[second])
    assert b"walrus" not in desk.stored()
    desk.do("restore_from_bin", id=first)
    assert desk.do("read_memory", id=first)["links"] == []


def test_erasing_a_card_lists_the_older_one_in_the_bin(desk):
    def file(cause):
        payload = {"id": "INC-7", "title": "Down", "root_cause": cause}
        desk.do("ingest_enterprise", "mcp", intake_type="incident", payload=payload)

    file("a walrus")
    desk.do("forget", "mcp", ids=["INC-7"])
    file("a narwhal")
    with pytest.raises(DumeError, match="Undo that first"):
        desk.do("restore_from_bin", id="INC-7")
    preview = desk.do("forget", ids=["INC-7"], dry_run=True)["preview"]
    assert ["in the bin" in each["content"] for each in preview] == [False, True]
    desk.do("undo")
    desk.do("restore_from_bin", id="INC-7")
    assert desk.do("query", query="walrus")["count"]


def test_history_names_a_record_that_an_undo_sent_back(desk):
    id = remember(desk, "One")
    desk.do("forget", "mcp", ids=[id])
    assert "'One'" in desk.do("undo")["text"]
    desk.do("undo", revision=desk.do("list_changes")["history"][0]["revision"])
    assert {row["name"] for row in desk.do("list_changes")["history"]} == {id}


@pytest.mark.parametrize(("words", "left"), [("C++", {"C", "C#"}), ("c", {"C++", "C#"})])
def test_a_chat_forgets_whole_words_only(desk, words, left):
    for language in ("C", "C++", "C#"):
        remember(desk, f"{language} is used.")
    desk.ingest({"handbook.md": "The address of the office."})
    desk.chat(f"dume: forget {words}\ndume: forget my address")
    assert {each["content"].split()[0] for each in desk.do("list_memories")["memories"]} == left
    assert desk.do("list_documents")["count"] == 1
