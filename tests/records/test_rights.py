"""What a person has stated, locked or been shown is not changed behind their back."""

import pytest

from dume.core.errors import DumeError


def code_of(attempt):
    with pytest.raises(DumeError) as refusal:
        attempt()
    return refusal.value.code


def test_a_chat_does_not_undo_a_value_that_a_person_has_since_stated(desk):
    desk.chat("dume: set db=pg", "assistant")
    desk.do("set_register", opcode="db", value="pg")
    [outcome] = desk.chat("dume: undo")
    assert outcome.fate == "refused" and "--force" in outcome.remark
    assert desk.do("read_state")["count"] == 1


def test_a_rule_that_a_person_restates_is_theirs(desk):
    for origin in ("mcp", "cli"):
        desk.do("mint_rule", origin, title="Push", move="Never push to main")
    assert "held" in desk.do("amend_workflow", "mcp", wf_id="WF-R1", move="Push freely")


def test_a_tool_cannot_change_a_locked_registers_type(desk):
    desk.do("declare_schema", name="timeout", data_type="int", unit="s")
    desk.do("set_register", opcode="timeout", value=30)
    desk.do("lock_register", key="timeout")
    given = {"name": "timeout", "data_type": "int", "unit": "ms"}
    assert code_of(lambda: desk.do("declare_schema", "mcp", **given)) == "locked"


def test_a_proposal_shows_all_that_it_would_do(desk):
    old = desk.do("remember", content="Allergic to peanuts")["id"]
    desk.set_mode("propose")
    desk.do("remember", "mcp", content="Likes tea", supersedes=[old], pinned=True)
    payload = {"id": "INC-1", "title": "Down " * 100, "root_cause": "a walrus"}
    desk.do("ingest_enterprise", "mcp", intake_type="incident", payload=payload)
    memory, card = (each["details"] for each in desk.do("list_proposals")["proposals"])
    assert "Allergic to peanuts" in memory and "pinned" in memory and "a walrus" in card


def test_a_held_forgetting_does_not_take_a_newer_value(desk):
    desk.do("set_register", opcode="db", value="pg")
    desk.set_mode("propose")
    held = desk.do("forget", "mcp", keys=["db"])["held"]
    desk.do("set_register", opcode="db", value="mysql")
    assert code_of(lambda: desk.do("approve_proposal", id=held)) == "changed_since"
    desk.do("approve_proposal", id=desk.do("forget", "mcp", keys=["db"])["held"])
    assert desk.do("read_state")["count"] == 0
