"""Forgetting, as a user meets it. That no bytes remain is shown with `dume purge`."""

import pytest

from dume.core.names import Entity
from tests.cabinet.desk import Desk
from tests.memory.test_ops import contents, get, ids, read
from tests.support import chat
from tests.support.cli import Cli
from tests.support.gateway import error_of
from tests.support.mcp import over_http


def forget(entity, **body):
    return entity.post("/api/forget", json=body).raise_for_status().json()


def mirrored(entity):
    folder = entity.gateway.home / "assets/default" / Entity.named(entity.name).uuid
    return "".join(path.read_text() for path in folder.rglob("*.md"))


def incident(entity, id, cause):
    body = {"intake_type": "incident", "payload": {"id": id, "title": "Down", "root_cause": cause}}
    entity.post("/api/intake/enterprise", json=body).raise_for_status()


def test_a_register_goes_with_its_history_and_name(entity):
    entity.set(lover="Kim", db="postgres")
    entity.set(lover="Sam")
    opcodes = {each["opcode"] for each in entity.registers().values()}
    assert forget(entity, keys=["lover"])["forgotten"] == 1
    assert (entity.state(), entity.past_values()) == ({"DB": "postgres"}, ["postgres"])
    assert "LOVER" not in get(entity, "schema").text
    assert forget(entity, keys=["lover"]) == {
        "forgotten": 0,
        "preview": [],
        "notes": ["Nothing was found for 'lover'."],
    }
    assert "cannot be undone" in error_of(entity.post("/api/undo", json={}), 409)
    entity.post("/api/undo", json={"revision": entity.history()[0]["revision"]}).raise_for_status()
    assert entity.state() == {}
    entity.set(lover="Al")
    assert entity.registers()["LOVER"]["opcode"] not in opcodes


def test_a_conversation_under_way_stops_showing_it(entity, upstream):
    entity.set(lover="Kimberley", db="postgres")
    entity.chat("Hello")
    assert "Kimberley" in upstream.last.prompt
    forget(entity, keys=["LOVER"])
    entity.chat("Hello", chat.assistant("OK"), "And now?")
    assert "LOVER" not in upstream.last.prompt and "postgres" in upstream.last.prompt


def test_a_remembered_reply_is_not_replayed(entity):
    request = {"json": {"opcode": "lover", "value": "Kim"}, "headers": {"Idempotency-Key": "1"}}
    entity.post("/api/mutate", **request).raise_for_status()
    forget(entity, keys=["lover"])
    assert "Kim" not in error_of(entity.post("/api/mutate", **request), 409)


def test_a_key_takes_all_that_it_superseded_even_past_a_gap(entity):
    first, _ = ids(entity, "Lives in Bergen", "Likes tea")
    [second] = ids(entity, {"content": "Lives in Oslo", "supersedes": [first]})
    [third] = ids(entity, {"content": "Lives in Rome", "key": "home?", "supersedes": [second]})
    assert forget(entity, ids=[second, second.lower()])["forgotten"] == 1
    assert read(entity, first)["superseded_by"] == third
    assert forget(entity, keys=["Home?"])["forgotten"] == 2
    assert contents(entity, status="all") == ["Likes tea"]


def test_a_query_only_previews(entity):
    [id] = ids(entity, "The kestrel nests here")
    entity.set(bird="kestrel")
    reply = forget(entity, query="kestrel")
    assert [(each["id"], each["key"]) for each in reply["preview"]] == [(id, None), (None, "BIRD")]
    assert (reply["forgotten"], len(contents(entity))) == (0, 1)
    assert "only previews" in error_of(
        entity.post("/api/forget", json={"query": "a", "ids": [id]}), 400
    )
    assert "Say what" in error_of(entity.post("/api/forget", json={}), 400)
    assert forget(entity, ids=[id], keys=["bird"])["forgotten"] == 2
    assert forget(entity, query="kestrel")["preview"] == []


@pytest.mark.parametrize(("gone", "kept"), [("first", "second"), ("second", "first")])
def test_a_card_takes_its_file_and_what_registers_held_of_it(entity, gone, kept):
    for name in ("first", "second"):
        incident(entity, f"INC-{name}", f"{name} guess")
        incident(entity, f"INC-{name}", f"{name} cause")
    assert forget(entity, ids=[f"inc-{gone}"])["forgotten"] == 1
    seen = mirrored(entity) + str(entity.state()) + str(entity.history())
    assert gone not in seen and f"{kept} cause" in mirrored(entity)
    assert entity.state().get("ROOT_CAUSE") == ("second cause" if kept == "second" else None)


def test_workflows_rules_and_handoffs(entity, upstream):
    desk = Desk(entity)
    desk.rule("Hide the zebra")
    desk.workflow("Feed the zebra")
    desk.amend("WF-R2", move="Brush the zebra")
    desk.handoff("Fed the cat", "Walk the dog")
    last = desk.handoff("Met a zebra", "Ride the zebra")["revision"]
    names = ["WF-R1", "wf-r2", f"handoff_{last}"]
    assert [forget(entity, ids=names)["forgotten"] for _ in range(2)] == [3, 0]
    entity.chat("Hello")
    for shown in (desk.wake(), mirrored(entity), upstream.last.prompt):
        assert "zebra" not in shown and "Walk the dog" in shown
    assert desk.workflow("Feed the zebra")["id"] == "WF-R3"


def test_a_model_forgets_no_locked_register_or_rule(entity, gateway):
    entity.set(db="postgres", free=1)
    entity.post("/api/lock", json={"key": "db"})
    Desk(entity).rule("No tabs")
    with over_http(gateway) as agent:
        forget_by_tool = {"entity_id": entity.name, "keys": ["free"]}
        assert (
            agent.refusal("dume_forget", **forget_by_tool | {"keys": ["free", "db"]})[0] == "locked"
        )
        assert agent.call("dume_forget", **forget_by_tool, ids=["WF-R1"])["held"]
    assert entity.state() == {"DB": "postgres", "FREE": 1}
    erased = forget(entity, keys=["db"], ids=["WF-R1"])
    assert erased["forgotten"] == 3 and get(entity, "proposals").json()["count"] == 0


def test_a_whole_entity_needs_its_name_again(entity, new_entity):
    neighbour = new_entity()
    for each in (entity, neighbour):
        each.set(db="postgres")
        ids(each, "Likes tea")
        incident(each, "INC-1", "disk")
    assert "Nothing was erased" in error_of(
        entity.post("/api/forget/entity", json={"confirm": "yes"}), 400
    )
    entity.post("/api/forget/entity", json={"confirm": entity.name}).raise_for_status()
    assert (entity.state(), entity.history(), contents(entity), mirrored(entity)) == (
        {},
        [],
        [],
        "",
    )
    assert entity.name not in get(entity, "entities").text
    assert contents(neighbour) == ["Likes tea"] and "disk" in mirrored(neighbour)


def test_a_synced_folder_loses_it_and_does_not_bring_it_back(tmp_path, monkeypatch):
    dume = Cli(tmp_path / "home")
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir(tmp_path / "repo")
    dume.ok("init")
    id = dume.json("remember", "The zebra broke the build", "--kind", "episodic")["id"]
    dume.ok("sync")
    file = tmp_path / "repo/.agent/episodic/AGENT_LEARNINGS.jsonl"
    before = file.read_text()
    assert "zebra" in before
    dume.ok("forget", "--ids", id)
    assert "zebra" not in file.read_text()
    file.write_text(before)
    dume.ok("sync")
    assert dume.json("memories", "list", "--status", "all")["count"] == 0


def test_a_whole_entity_takes_its_telemetry(entity, new_entity):
    neighbour = new_entity()
    for each in (entity, neighbour):
        each.chat("Hello")
    entity.post("/api/forget/entity", json={"confirm": entity.name}).raise_for_status()
    assert [get(each, "stats").json()["turns"] for each in (entity, neighbour)] == [0, 1]
