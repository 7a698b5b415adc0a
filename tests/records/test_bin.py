"""What records were to one another comes back with them, in whatever order they are restored."""

from itertools import permutations

import pytest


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
