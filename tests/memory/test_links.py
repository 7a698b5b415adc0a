"""Linking memories and walking the links."""

import pytest

from tests.memory.test_ops import get, ids
from tests.support.gateway import error_of


def link(entity, src, dst, action="link", **more):
    return entity.post(f"/api/memories/{action}", json={"from_id": src, "to_id": dst, **more})


def walk(entity, id, **options):
    found = get(entity, "memories/walk", id=id, **options).raise_for_status().json()
    return {each["content"]: each["depth"] for each in found["memories"]}


@pytest.fixture
def ring(entity):
    ids(entity, *({"content": name, "key": name} for name in "abcd"))
    for src, dst in ("ab", "bc", "cd", "da"):
        link(entity, src, dst, label="closes" if src == "d" else "next").raise_for_status()
    return entity


def test_a_walk_goes_round_a_ring_once(ring):
    assert walk(ring, "a", depth=50) == {"b": 1, "d": 1, "c": 2}
    assert walk(ring, "a", depth=50, direction="out") == {"b": 1, "c": 2, "d": 3}
    assert walk(ring, "a", depth=1, direction="in") == {"d": 1}
    assert walk(ring, "a", label="next") == {"b": 1, "c": 2}
    bounded = get(ring, "memories/walk", id="a", limit=2).json()
    assert (bounded["count"], bounded["truncated"]) == (2, True)


def test_unlinking_and_forgetting_clear_both_ends(ring):
    assert link(ring, "a", "b", "unlink").json()["removed"][0]["label"] == "next"
    assert "No such link" in error_of(link(ring, "a", "b", "unlink"), 404)
    assert walk(ring, "b", depth=1) == {"c": 1}
    ring.post("/api/forget", json={"keys": ["d"]}).raise_for_status()
    assert walk(ring, "a") == {}


def test_a_link_needs_two_memories(ring):
    assert "different" in error_of(link(ring, "a", "a"), 400)
    assert "'z'" in error_of(link(ring, "a", "z"), 404)
