"""Locks, pins, proposals and undo, as a user meets them."""

import pytest

from tests.support import chat
from tests.support.gateway import error_of


def call(entity, name, **body):
    return entity.post(f"/api/{name}", json=body)


def assistant_says(entity, upstream, text, **options):
    upstream.script(chat.says(text))
    entity.chat("Go on", **options).raise_for_status()


def proposals(entity):
    found = entity.http.get("/api/proposals", headers=entity.headers).json()["proposals"]
    return {each["key"]: each for each in found}


def test_a_lock_stops_every_chat_but_not_a_person(entity, upstream):
    entity.set(db="postgres", region="eu")
    for key in ("db", "region"):
        assert call(entity, "lock", key=key).json()["event"]["locked"]
    assistant_says(entity, upstream, "dume: set db=mysql\ndume: unset region\ndume: set free=1")
    assert entity.state() == {"DB": "postgres", "REGION": "eu", "FREE": 1}
    assert "Unlock it first" in entity.chat("!set db=sqlite").headers["x-dume-rejected"]
    assert entity.state()["DB"] == "postgres"
    entity.set(db="sqlite")
    assert (entity.state()["DB"], entity.registers()["DB"]["locked"]) == ("sqlite", True)
    call(entity, "lock", key="db", locked=False)
    assistant_says(entity, upstream, "dume: set db=mysql")
    assert entity.state()["DB"] == "mysql"
    assert "NOTHING" in error_of(call(entity, "lock", key="nothing"), 404)


def test_pinned_and_locked_registers_stay_in_a_full_block(entity, upstream):
    entity.set(**dict.fromkeys(("pinned", "locked", "plain"), "v" * 60))
    call(entity, "pin", key="pinned")
    call(entity, "lock", key="locked")
    entity.set(**{f"key_{n}": "v" * 40 for n in range(60)})
    entity.chat("Hello")
    shown = [f"{key}=" in upstream.last.prompt for key in ("PINNED", "LOCKED", "PLAIN")]
    assert shown == [True, True, False]


def test_proposals_wait_for_approval_or_rejection(held, upstream):
    held.chat("!set old=1")
    assistant_says(held, upstream, "dume: set db=mysql\ndume: set region=eu\ndume: unset old")
    waiting = proposals(held)
    assert {key: each["value"] for key, each in waiting.items()} == {
        "DB": "mysql",
        "REGION": "eu",
        "OLD": None,
    }
    assert held.state() == {"OLD": 1}
    for key, verdict in (("DB", "approve"), ("OLD", "approve"), ("REGION", "reject")):
        call(held, f"proposals/{verdict}", id=waiting[key]["id"]).raise_for_status()
    assert (held.state(), proposals(held)) == ({"DB": "mysql"}, {})
    error_of(call(held, "proposals/approve", id=waiting["REGION"]["id"]), 404)


def test_approval_never_takes_a_replaced_value(held, upstream):
    seen = []
    for value in ("mysql", "oracle"):
        assistant_says(held, upstream, f"dume: set db={value}")
        seen.append(proposals(held)["DB"]["id"])
    error_of(call(held, "proposals/approve", id=seen[0]), 404)
    held.chat("!set db=postgres")
    error_of(call(held, "proposals/approve", id=seen[1]), 404)
    assert held.state() == {"DB": "postgres"}


def test_a_proposed_secret_is_redacted(held, upstream):
    assistant_says(held, upstream, "dume: set note=DB_PASSWORD=not-a-real-one-123")
    assert "REDACTED" in proposals(held)["NOTE"]["value"]
    assert b"not-a-real-one-123" not in held.gateway.stored_bytes()


def test_undo_walks_back_through_every_origin(entity, upstream):
    entity.set(db="alpha", region="eu")
    entity.chat("!set db=beta")
    assistant_says(entity, upstream, "dume: unset region")
    for state in ({"DB": "beta", "REGION": "eu"}, {"DB": "alpha", "REGION": "eu"}, {}):
        call(entity, "undo").raise_for_status()
        assert entity.state() == state
    error_of(call(entity, "undo"), 404)


def test_undoing_an_overwritten_batch_is_all_or_nothing_unless_forced(entity):
    revision = entity.batch({"db": "alpha", "region": "eu"}).json()["records"][0]["revision"]
    entity.set(db="beta")
    assert "DB" in error_of(call(entity, "undo", revision=revision), 409)
    assert entity.state() == {"DB": "beta", "REGION": "eu"}
    call(entity, "undo", revision=revision, force=True)
    assert entity.state() == {}


@pytest.mark.parametrize("mode", ["off", "Read-Only"])
def test_the_memory_header_stops_proposals_too(held, upstream, mode):
    assistant_says(held, upstream, "dume: set db=mysql", headers={"X-Dume-Memory": mode})
    assert proposals(held) == {}


def test_a_batch_reads_keys_as_a_mutation_does(entity):
    entity.batch({"1002": "dark", "2026": "year"})
    assert entity.state() == {"UI_THEME": "DARK", "2026": "year"}
    assert "two values" in error_of(entity.batch({"flag": 1, "FLAG": True}), 400)


def test_entities_come_in_pages(proposing):
    for n in range(5):
        proposing.entity(f"page-{n}").set(n=n)

    def page(**params):
        return proposing.http.get("/api/entities", params=params).json()

    pages = [page(limit=2)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(page(limit=2, cursor=cursor))
    paged = [entity for each in pages for entity in each["entities"]]
    assert paged == page()["entities"]
    assert {f"page-{n}" for n in range(5)} <= {each["entity_id"] for each in paged}
