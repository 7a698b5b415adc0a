"""The chat, the command line and the stdio server, in one folder."""

import json
import re
import shlex

import pytest

from tests.support.cli import Cli
from tests.support.folders import repository
from tests.support.mcp import over_stdio


@pytest.fixture
def shop(tmp_path, name, monkeypatch):
    folder = repository(tmp_path / "shop", f"git@example.com:{name}/shop.git")
    monkeypatch.chdir(folder / "src")
    return folder


def test_every_door_uses_the_same_project_and_says_so(talk, dume, shop, name):
    project = f"example.com/{name}/shop"
    with over_stdio(dume.env | {"DUME_MCP_TOOLS": "full"}, cwd=shop) as agent:
        assert agent.call("dume_read_state")["entity_id"] == "default"
        here = talk(shop)
        here.say("dume: set BY_CHAT=1")
        assert here.header("entity") == project
        assert project in dume("set", "BY_COMMAND=1").err
        saved = agent.call("dume_remember", content="Refunds go by queue")
        assert saved["entity_id"] == project
        assert agent.state() == {"BY_CHAT": 1, "BY_COMMAND": 1}
        assert "queue" in dume.ok("search", "refunds")

        personal = {"global": True}
        held = [
            agent.call("dume_commit_state", opcode_name="INDENT", value="tabs", **personal),
            agent.call("cabinet_mint_rule", title="Tone", move="Answer briefly", **personal),
            agent.call("dume_remember", content="My kayak is yellow", entity_id="default"),
        ]
        assert not re.search("INDENT|briefly", agent.call("cabinet_wake")["text"])
        for each in held:
            dume.ok(*re.search("`dume (.*)`", each["notes"][0])[1].split())
        wake = agent.call("cabinet_wake")["text"]
        assert all(each in wake for each in (project, "INDENT=tabs (personal)", "briefly"))
        assert agent.call("dume_read_state")["personal"][0]["human_value"] == "tabs"
        assert agent.call("cabinet_list_workflows")["personal"][0]["title"] == "Tone"
        for tool in ("dume_recall", "dume_query"):
            hits = agent.call(tool, query="kayak refunds")["results"]
            assert {hit["content"][0]: hit["personal"] for hit in hits} == {"M": True, "R": False}
        for tool in ("dume_list_memories", "dume_profile"):
            assert "kayak" in json.dumps(agent.call(tool))
        [hit] = agent.call("dume_recall", query="kayak")["results"]
        assert "kayak" in agent.call("dume_read_memory", id=hit["id"])["memory"]["content"]
    assert dume.ok("get", "INDENT") == "tabs\n"
    assert "personal:" in dume.ok("state")


def test_a_flag_or_a_setting_outranks_the_folder(dume, shop):
    dume.ok("projects", "add", ".")
    assert "default" in dume("set", "A=1", "--global").err
    dume.ok("set", "B=2", "--entity", "default")
    Cli(dume.home, DUME_DEFAULT_ENTITY_ID="default").ok("set", "C=3")
    state = dume.json("state")
    assert (state["registers"], len(state["personal"])) == ([], 3)


def test_a_project_that_the_setting_pins_is_nobodys_personal_entity(dume, name):
    for each in (name, f"other-{name}"):
        dume.ok("projects", "add", f"/srv/{each}", "--entity", each)
    pinned = Cli(dume.home, DUME_DEFAULT_ENTITY_ID=name)
    pinned.ok("set", "DB=pg")
    pinned.ok("set", "INDENT=tabs", "--global")
    assert dume.ok("get", "INDENT") == "tabs\n"
    assert "DB=pg | INDENT=tabs (personal)" in pinned.ok("wake")
    assert "DB=pg" not in pinned.ok("wake", "--entity", f"other-{name}")


def test_no_key_is_bound_to_a_personal_entity(tmp_path):
    dume = Cli(tmp_path)
    dume.ok("keys", "create", "--personal", "ana")
    assert "personal entity" in dume.error("keys", "create", "--entity", "ana")["message"]
    dume.ok("keys", "create", "--entity", "ana", "--tenant", "other")
    bound = dume.json("keys", "create", "--entity", "bob")
    assert "is bound to bob" in dume.error("keys", "create", "--personal", "bob")["message"]
    dume.ok("keys", "revoke", bound["id"])
    dume.ok("keys", "create", "--personal", "bob")


def test_a_server_that_is_bound_to_a_project_writes_nowhere_else(dume, shop, name):
    dume.ok("projects", "add", shop, "--entity", name)
    with over_stdio(dume.env, "--entity", name) as agent:
        code, _ = agent.refusal("dume_remember", content="Mine", **{"global": True})
    assert code == "entity_forbidden"


def test_a_folder_is_bound_listed_and_unbound(talk, dume, shop, name):
    dume.ok("set", "DB=pg", "--entity", name)
    dume.ok("projects", "add", "..", "--entity", name)
    dume.ok("projects", "add", f"C:\\Code\\{name}", "--entity", name)
    [listed] = [each for each in dume.json("projects", "list")["projects"] if name in str(each)]
    folders, origins = [str(shop), f"C:/Code/{name}"], [f"example.com/{name}/shop"]
    assert listed == {"entity_id": name, "folders": folders, "origins": origins}
    assert "DB=pg" in talk(f"c:/code/{name}/src").say("Hi")
    dume.ok("projects", "remove", shop)
    assert dume.json("state")["entity_id"] == "default"
    dume.ok("projects", "remove", name)
    assert name not in dume.ok("projects")
    assert dume.ok("get", "DB", "--entity", name) == "pg\n"
    dume.ok("check")


def test_a_mistyped_folder_is_taken_back_by_the_commands_that_are_offered(dume, tmp_path):
    told = dume("projects", "add", tmp_path / "my wbe").err
    for _ in ("unbind", "erase"):
        done = dume(*shlex.split(told.split("`")[1])[1:])
        assert done.status == 0
        told = done.err
    assert "wbe" not in dume.ok("projects") + dume.ok("entities")


def test_a_part_of_a_repository_or_a_folder_of_several_can_be_bound(talk, dume, shop, name):
    def project_of(folder):
        here = talk(folder)
        here.say("Hi")
        return here.header("entity")

    dume.ok("projects", "add", shop.parent, "--entity", f"all-{name}")
    dume.ok("projects", "add", shop / "src", "--entity", f"src-{name}")
    blog = repository(shop.parent / "blog")
    assert [*map(project_of, (shop, shop / "src", blog))] == [
        f"{n}-{name}" for n in ("all", "src", "all")
    ]


def test_a_merge_moves_memory_and_folders(talk, dume, name):
    old, new = f"/srv/{name}/old", f"/srv/{name}/new"
    talk(old).say("dume: set DB=pg\ndume: remember Refunds go by queue\ndume: rule Answer briefly")
    talk(new).say("dume: set REGION=eu")
    dume.ok("projects", "merge", old, new)
    here = talk(old)
    prompt = here.say("How do refunds go?")
    assert all(each in prompt for each in ("DB=pg", "REGION=eu", "queue", "briefly"))
    assert here.header("entity") == new
    assert old not in dume.ok("entities")
    dume.ok("check")


def test_a_merge_loses_no_value_that_clashes(talk, dume, name):
    old, new = f"/srv/{name}/old", f"/srv/{name}/new"
    talk(old).say("dume: set DB=pg")
    talk(new).say("dume: set DB=sqlite")
    assert "DB" in dume("projects", "merge", old, new).err
    assert "DB=sqlite" in talk(old).say("Hi")
    assert dume.ok("get", "DB", "--entity", old) == "pg\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("add", "/"), "no project"),
        (("add", "/srv/a", "--entity", "default"), "personal entity"),
        (("add", ""), "empty"),
        (("remove", "nothing"), "no project"),
        (("merge", "nothing", "default"), "no project"),
    ],
)
def test_what_cannot_be_bound_is_refused(dume, arguments, cause):
    assert cause in dume.error("projects", *arguments)["message"]


def test_forgetting_a_project_erases_its_folders(talk, dume, server, shop, name):
    talk(shop).say("Hi")
    project = f"example.com/{name}/shop"
    body = {"entity_id": project, "confirm": project}
    server.http.post("/api/forget/entity", json=body).raise_for_status()
    assert name not in dume.ok("projects", "list")
    dume.ok("check")
