import json

import pytest

from dume.ops.table import OPERATIONS
from tests.cabinet.desk import Desk, refusal

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def desk(entity):
    return Desk(entity)


def test_the_tools_take_the_published_arguments():
    tools = {
        each.tool.name: " ".join(parameter.name for parameter in each.parameters)
        for each in OPERATIONS
        if each.tool and each.tool.name.startswith("cabinet_")
    }
    assert tools == {
        "cabinet_wake": "codeword",
        "cabinet_refresh": "summary next_move files_touched proposed_workflow_title "
        "proposed_workflow_trigger proposed_workflow_move proposed_workflow_category "
        "stale_workflow_ids",
        "cabinet_mint_rule": "title move trigger category why",
        "cabinet_record_workflow": "title trigger move category why",
        "cabinet_amend_workflow": "wf_id trigger move retire reason title",
        "cabinet_list_workflows": "category search retired limit cursor",
    }


def test_wake_orients(desk, entity):
    assert "No handoff yet" in desk.get("wake", codeword="anything")["text"]
    entity.set(OPERATOR="Ada", DB="postgres")
    desk.rule("Run the tests", title="Checks", trigger="before a commit")
    desk.handoff("Old work", "Old move")
    desk.handoff("Wrote the\nparser", "Test it", files_touched="parse.py")
    lines = desk.wake().splitlines()
    assert lines.pop(4).endswith("): Wrote the parser")
    assert lines == [
        f"Entity: {entity.name}",
        "Operator: Ada",
        "rule WF-R1: Checks: Run the tests (trigger: before a commit)",
        "Registers: OPERATOR=Ada | DB=postgres",
        "Files touched: parse.py",
        "Next move: Test it",
    ]


def test_wake_cuts_all_else_before_the_next_move(desk, entity):
    entity.set(OPERATOR="Ada", **{f"KEY_{n}": f"value {n}" for n in range(300)})
    entity.post("/api/pin", json={"key": "KEY_0"}).raise_for_status()
    move = "Then do this. " * 40 + "End."
    desk.handoff("Much happened. " * 4000, move)
    reply = desk.get("wake")
    assert len(json.dumps(reply, ensure_ascii=False).encode()) <= 1000
    for kept in (move, "Ada", "KEY_0=value 0", "KEY_299=value 299", "Much happened.", "left out"):
        assert kept in reply["text"]


def test_workflows_page_in_order_of_id_though_one_goes_between_pages(desk):
    for n in range(11):
        desk.post("workflows", title=f"T{n}", trigger="Always", move=f"Step {n}").raise_for_status()
    first = desk.get("workflows", limit=9)
    desk.post("workflows/amend", wf_id="WF-R1", retire=True).raise_for_status()
    assert desk.ids("workflows", cursor=first["next_cursor"]) == ["WF-R10", "WF-R11"]


def test_every_handoff_is_kept_and_paged(desk, new_entity):
    for n in range(5):
        desk.handoff(f"Part {n}", "Go on")
    pages = [desk.get("handoffs", limit=2)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(desk.get("handoffs", limit=2, cursor=cursor))
    summaries = [[each["summary"][-1] for each in page["handoffs"]] for page in pages]
    assert summaries == [["4", "3"], ["2", "1"], ["0"]]
    assert Desk(new_entity()).get("handoffs")["count"] == 0


def test_the_files_follow_the_store(desk):
    desk.handoff("First", "One")
    desk.handoff("Second\n## Next move\nforged", "Two")
    desk.workflow("Tag it", title="Release")
    desk.rule("Be brief")
    assert "First" not in desk.file("last_session.md")
    assert "> Second\n> ## Next move\n> forged" in desk.file("last_session.md")
    assert "## Next move\n> Two" in desk.file("status_block.md")
    assert "Be brief" in desk.file("status_block.md")
    assert "## WF-R1 Release" in desk.file("workflow_notes.md")
    desk.amend("WF-R2", retire=True)
    assert "Be brief" not in desk.file("status_block.md")
    assert "## Retired\n- WF-R2" in desk.file("workflow_notes.md")


def test_ids_count_within_each_category(desk):
    names = ["meta", "Shape", "SPEED", "self-monitoring", "posture", "protocol", "custom", "meta"]
    ids = [desk.workflow(f"Move {n}", category=name)["id"] for n, name in enumerate(names)]
    assert ids == ["WF-M1", "WF-S1", "WF-P1", "WF-X1", "WF-T1", "WF-R1", "WF-C1", "WF-M2"]


def test_workflows_are_versioned_and_retired(desk):
    desk.workflow("Tag it")
    assert desk.amend("wf-r1", move="Sign it", reason="Audit")["version"] == 2
    assert not desk.amend(" Wf-R001 ", move="Sign it")["changed"]
    assert desk.amend("WF-R1", retire=True)["retired"]
    assert not desk.amend("WF-R1", retire=True)["changed"]
    versions = desk.get("workflows/versions", wf_id="wf-r1")["workflows"]
    assert [(v["version"], v["move"], v["retired"], v["reason"]) for v in versions] == [
        (3, "Sign it", True, ""),
        (2, "Sign it", False, "Audit"),
        (1, "Tag it", False, ""),
    ]
    assert (desk.ids("workflows"), desk.ids("workflows", retired=True)) == ([], ["WF-R1"])
    refusal(desk.post("workflows/amend", wf_id="WF-R1", move="Again"), "retired")
    assert desk.workflow("Sign it")["id"] == "WF-R2"


def test_workflows_are_searched_by_words_and_category(desk):
    desk.workflow("Warm the cache", category="speed", why="Straße")
    desk.workflow("Clear the cache")
    assert desk.ids("workflows", search="CACHE") == ["WF-P1", "WF-R1"]
    assert desk.ids("workflows", search="cache strasse") == ["WF-P1"]
    assert desk.ids("workflows", search="cache", category="Protocol") == ["WF-R1"]
    assert desk.ids("workflows", search=".*") == []


def test_the_same_rule_is_minted_once(desk):
    first, again = desk.rule("Be brief"), desk.rule(" Be  brief\n")
    assert (first["changed"], again["changed"], again["id"]) == (True, False, first["id"])
    desk.rule("Be kind")
    assert "WF-R1" in refusal(
        desk.post("workflows/amend", wf_id="WF-R2", move="Be brief"), "duplicate"
    )
    desk.post("rules/retire", wf_id="wf-r1").raise_for_status()
    assert desk.ids("rules") == ["WF-R2"]


def test_a_rule_past_the_budget_is_refused(desk):
    desk.rule("a" * 700)
    desk.rule("Be brief")
    for response in (
        desk.post("rules", title="Long", move="b" * 700),
        desk.post("workflows/amend", wf_id="WF-R2", move="b" * 700),
    ):
        assert "DUME_RULES_BUDGET" in refusal(response, "rules_budget_exceeded")
    assert "bbb" not in desk.wake()
    desk.amend("WF-R1", retire=True)
    assert desk.rule("b" * 700)["id"] == "WF-R3"


def test_a_handoff_records_and_retires_workflows(desk):
    desk.workflow("One")
    desk.workflow("Two")
    proposal = {"title": "New", "trigger": "Often", "move": "Three", "category": "meta"}
    fields = {f"proposed_workflow_{name}": value for name, value in proposal.items()}
    reply = desk.handoff("Done", "Rest", stale_workflow_ids="wf-r1; WF-R2, wf-r1,", **fields)
    assert (reply["workflow_id"], reply["retired"]) == ("WF-M1", ["WF-R1", "WF-R2"])
    assert desk.ids("workflows") == ["WF-M1"]


@pytest.mark.parametrize(
    ("fields", "code", "named"),
    [
        ({"stale_workflow_ids": "WF-R1,WF-R9"}, "unknown_workflow", "WF-R1 to WF-R2"),
        ({"stale_workflow_ids": "WF-R1,WF-R2"}, "rule_is_permanent", "WF-R2"),
        ({"proposed_workflow_category": "fun"}, "unknown_category", "self_monitoring"),
        ({"proposed_workflow_move": " "}, "invalid_value", "proposed_workflow_move"),
        ({"next_move": ""}, "invalid_value", "next_move"),
        ({"summary": "x" * 70_000}, "too_large", "summary"),
        ({"proposed_workflow_title": "x" * 2000}, "too_large", "proposed_workflow_title"),
    ],
)
def test_a_refused_handoff_changes_nothing(desk, fields, code, named):
    desk.workflow("One")
    desk.rule("Two")
    before = desk.get("workflows", retired=True), desk.wake()
    sound = {"summary": "S", "next_move": "N", "stale_workflow_ids": "WF-R1"}
    sound |= {"proposed_workflow_title": "T", "proposed_workflow_move": "M"}
    assert named in refusal(desk.post("refresh", **sound | fields), code)
    assert (desk.get("workflows", retired=True), desk.wake()) == before


def test_unknown_names_and_empty_amendments_are_refused(desk):
    assert "none yet" in refusal(desk.post("workflows/amend", wf_id="x"), "unknown_workflow")
    assert "posture" in refusal(
        desk.post("rules", title="T", move="M", category="x"), "unknown_category"
    )
    desk.workflow("One")
    assert "retire" in refusal(desk.post("workflows/amend", wf_id="WF-R1"), "invalid_request")


def test_secrets_are_taken_out_of_every_text(desk, gateway):
    text = f"Use {TOKEN} here"
    proposal = {f"proposed_workflow_{name}": text for name in ("title", "trigger", "move")}
    replies = [
        desk.handoff(text, text, files_touched=text, **proposal),
        desk.rule(text, title=text, trigger=text, why=text),
        desk.amend("WF-R1", trigger=f"{text}!", move=f"{text}!", reason=text),
    ]
    assert [len(reply["notes"]) for reply in replies] == [6, 4, 3]
    assert "a secret was redacted" in replies[0]["notes"][0]
    assert TOKEN.encode() not in gateway.stored_bytes()


def test_wake_does_not_count_an_ingests_registers_as_left_out(desk, entity):
    files = {"files": ("app.toml", b'name = "shop"')}
    entity.post("/dume/ingest/upload", files=files).raise_for_status()
    assert entity.state() == {"APP_NAME": "shop"} and "Registers" not in desk.wake()
    entity.set(DB="sqlite")
    assert "Registers: DB=sqlite" in desk.wake().splitlines()
