"""History, undo and forgetting at the doors that people use."""

import pytest

from dume.ops.history import Change
from tests.support.cli import Cli
from tests.support.gateway import error_of


@pytest.fixture
def dume(tmp_path):
    return Cli(tmp_path)


def test_an_erasure_is_listed_as_the_apis_schema_says(dume):
    dume.ok("set", "db", "pg")
    dume.ok("forget", "--keys", "db")
    schema = Change.model_json_schema()["properties"]["kind"]
    allowed = [name for arm in schema["anyOf"] for name in arm.get("enum") or [arm["const"]]]
    [erasure] = dume.json("history")["history"]
    assert erasure["action"] == "erase" and erasure["kind"] in allowed


def test_undo_takes_back_the_last_write_whatever_its_kind(dume):
    dume.ok("set", "db", "pg")
    dume.ok("remember", "The walrus sleeps")
    assert "The walrus sleeps" in dume.ok("undo")
    assert dume.ok("get", "db") == "pg\n"
    assert dume.json("memories", "list")["memories"] == []


def test_undo_does_not_reach_past_an_erasure(dume):
    dume.ok("set", "db=pg")
    dume.ok("forget", "--ids", dume.json("remember", "The walrus sleeps")["id"])
    assert dume.error("undo")["code"] == "erased_for_good"
    assert dume.ok("get", "db") == "pg\n"


def test_a_query_finds_a_word_in_a_rule_and_a_handoff(dume):
    dume.ok("rules", "add", "Pets", "Feed the walrus")
    dume.ok("handoff", "Fed the walrus", "Rest")
    preview = dume.json("forget", "--query", "walrus")["preview"]
    assert sorted(each["kind"] for each in preview) == ["handoff", "rule"]


@pytest.mark.parametrize(
    ("position", "left"), [(2, []), (1, ["Milk", "Tea"]), (0, ["Milk", "Juice"])]
)
def test_forgetting_one_version_under_a_key_does_what_the_preview_says(dume, position, left):
    ids = [dume.json("remember", text, "--key", "drink")["id"] for text in ("Tea", "Juice", "Milk")]
    preview = dume.json("forget", "--ids", ids[position], "--dry-run")["preview"]
    assert dume.json("memories", "list", "--status", "all")["count"] == 3
    assert dume.json("forget", "--ids", ids[position])["forgotten"] == len(preview)
    staying = dume.json("memories", "list", "--status", "all")["memories"]
    assert [each["content"] for each in staying] == left
    assert {each["id"] for each in preview + staying} == set(ids)
    assert {each["superseded_by"] for each in staying} <= {"", ids[2]}


def test_an_amended_rule_says_only_the_new_thing(entity, upstream):
    entity.chat("dume: rule Answer in French")
    dume = Cli(entity.gateway.home, DUME_DEFAULT_ENTITY_ID=entity.name)
    dume.ok("workflows", "amend", "WF-R1", "--move", "Answer in German")
    entity.chat("Hello")
    assert "German" in upstream.last.prompt and "French" not in upstream.last.prompt


@pytest.mark.parametrize(
    ("path", "first", "second"),
    [
        ("/api/mutate", {"opcode": "a", "value": 1}, {"opcode": "a", "value": 2}),
        ("/api/memories", {"memories": [{"content": "A"}]}, {"memories": [{"content": "B"}]}),
        ("/api/cabinet/rules", {"title": "One", "move": "Go"}, {"title": "One", "move": "Stop"}),
    ],
)
def test_a_once_key_serves_one_request(entity, path, first, second):
    def post(body):
        return entity.post(path, json=body, headers={"Idempotency-Key": "once"})

    assert post(first).is_success
    assert "Idempotency-Key" in error_of(post(second), 422)
    assert post(dict(reversed(first.items()))).status_code != 422
    assert entity.http.get("/api/changes", headers=entity.headers).json()["count"] == 1


def test_a_once_key_serves_one_upload(entity):
    def upload(text):
        files = {"files": ("notes.md", text)}
        return entity.post("/dume/ingest/upload", files=files, headers={"Idempotency-Key": "once"})

    assert upload("One").is_success
    assert [upload(text).status_code == 422 for text in ("One", "Two")] == [False, True]


def test_history_says_what_was_done_and_by_whose_key(new_gateway, upstream):
    gateway = new_gateway(env={"DUME_ASSISTANT_WRITES": "propose"})
    dume = Cli(gateway.home)
    gateway.http.headers["Authorization"] = (
        "Bearer " + dume.json("keys", "create", "--name", "Ann")["key"]
    )
    entity = gateway.start().entity("default")
    entity.chat("dume: set db=pg")
    entity.mutate("db", "sqlite")
    entity.post("/api/pin", json={"key": "db"})
    dume.ok("lock", "db")
    held = entity.chat("Also:\ndume: rule Be brief")
    assert "x-dume-held" in held.headers
    [proposal] = dume.json("proposals", "list")["proposals"]
    entity.post("/api/proposals/approve", json={"id": proposal["id"]}).raise_for_status()
    rows = [(row["what"], row["voice"], row["by"]) for row in dume.json("history")["history"]]
    assert rows[::-1] == [
        ("set", "typed", "Ann"),
        ("set", "person", "Ann"),
        ("pin", "person", "Ann"),
        ("lock", "person", "cli"),
        ("propose", "typed", "Ann"),
        ("approve", "person", "Ann"),
        ("add (approved)", "person", "Ann"),
    ]


def test_a_preview_lists_a_memory_that_shares_a_registers_key(dume):
    dume.ok("set", "city=Oslo")
    dume.ok("remember", "Grew up in Bergen", "--key", "city")
    register, memory = dume.json("forget", "--query", "Oslo")["preview"][::-1]
    assert (register["key"], memory["content"]) == ("CITY", "Grew up in Bergen")
    assert "register:CITY" in memory["note"]
    assert dume.json("forget", "--ids", "register:CITY")["forgotten"] == 1
    assert dume.json("memories", "list")["count"] == 1


def test_a_link_is_forgotten_by_the_id_in_its_preview(dume):
    ends = [dume.json("remember", text)["id"] for text in ("One", "Two")]
    dume.ok("memories", "link", *ends, "--label", "walrus")
    [link] = dume.json("forget", "--query", "walrus")["preview"]
    assert dume.json("forget", "--ids", link["id"])["forgotten"] == 1
    assert "walrus" not in dume.ok("export") + dume.ok("history")
    assert dume.json("memories", "list")["count"] == 2


def test_erasing_a_file_reaches_the_values_that_an_undo_put_back(dume, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    for name in ("walrus", "narwhal"):
        (folder / "app.toml").write_text(f'name = "{name}"')
        dume.ok("ingest", folder)
    assert "app.toml" in dume.ok("undo")
    dume.ok("documents", "remove", folder)
    assert "walrus" not in dume.ok("export") and "narwhal" not in dume.ok("export")


@pytest.mark.parametrize(
    ("title", "old", "new", "stays"),
    [
        ("Deleting the production data", "Ask the owner", "Ask Ann first", True),
        ("Language", "Answer in French", "Answer in German", True),
        ("Язык", "Отвечай по-французски", "Отвечай по-немецки", True),
        ("French replies", "Answer in French", "Answer in German", False),
        ("Use French", "Reply in the language of Paris", "Reply in German", False),
        ("用法语", "请用法语回答", "请用德语回答", False),
    ],
)
def test_an_amended_rule_keeps_a_title_that_is_still_true(dume, title, old, new, stays):
    dume.ok("rules", "add", title, old)
    notes = dume.json("workflows", "amend", "WF-R1", "--move", new)["notes"]
    assert (f"{title}: {new}" in dume.ok("wake"), not notes) == (stays, stays)
    dume.ok("workflows", "amend", "WF-R1", "--title", "Always so")
    assert f"Always so: {new}" in dume.ok("wake")


def test_an_export_says_what_it_leaves_out(entity):
    entity.chat("dume: set home=Oslo")
    entity.chat("dume: forget Oslo")
    assert "bin were left out: 1" in Cli(entity.gateway.home)("export", "--entity", entity.name).err
