"""What a model can and cannot do through the stdio server."""

import pytest

from tests.records.desk import lasting
from tests.support.cli import Cli
from tests.support.mcp import over_stdio


@pytest.fixture
def dume(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/notes.md").write_text("The walrus sleeps.")
    cli = Cli(tmp_path / "home")
    for entity in ("mine", "theirs"):
        for command in (
            ("set", "DB=pg"),
            ("set", "ZONE=eu"),
            ("lock", "ZONE"),
            ("remember", "Likes tea", "--key", "drink", "--pinned"),
            ("rules", "add", "Brief", "Be brief"),
            ("ingest", tmp_path / "docs"),
        ):
            cli.ok(*command, "--entity", entity)
    return cli


def exported(dume, entity):
    return dume.ok("export", "-", "--entity", entity).splitlines()[1:]


def destructive_calls(dume):
    return {
        "dume_commit_state": {"opcode_name": "DB", "value": "mysql"},
        "dume_forget": {"keys": ["drink", "DB"]},
        "dume_ingest_directory": {
            "directory_path": str(dume.home.parent / "docs"),
            "ignore_patterns": ["*"],
        },
        "cabinet_amend_workflow": {"wf_id": "WF-R1", "retire": True},
    }


def test_a_bound_server_reaches_no_other_entity(dume):
    before = exported(dume, "theirs")
    with over_stdio(dume.env | {"DUME_MCP_TOOLS": "full"}, "--entity", "mine") as agent:
        for tool, arguments in destructive_calls(dume).items():
            assert agent.refusal(tool, **arguments, entity_id="theirs")[0] == "entity_forbidden"
        for entity in ("theirs", "*"):
            assert (
                agent.refusal("dume_query", query="tea", entity_id=entity)[0] == "entity_forbidden"
            )
        assert agent.state(entity_id="mine") == {"DB": "pg", "ZONE": "eu"}
    assert exported(dume, "theirs") == before


@pytest.mark.parametrize(
    "settings",
    [{"DUME_ASSISTANT_WRITES": "off", "DUME_MCP_TOOLS": "full"}, {"DUME_MCP_TOOLS": "minimal"}],
)
def test_a_tool_that_is_off_or_unlisted_is_refused(dume, settings):
    before = exported(dume, "mine")
    with over_stdio(dume.env | settings, "--entity", "mine") as agent:
        is_off = "DUME_ASSISTANT_WRITES" in settings
        calls = destructive_calls(dume)
        tried = calls.keys() if is_off else calls.keys() - agent.tools().keys()
        codes = {agent.refusal(tool, **calls[tool])[0] for tool in tried}
    assert codes == {"assistant_writes_off" if is_off else "unknown_tool"}
    assert exported(dume, "mine") == before


def test_whatever_a_tool_may_do_is_in_history_and_can_be_undone(dume):
    def seen():
        questions = ("state", "memories list", "rules list", "documents list", "proposals list")
        answers = [dume.json(*each.split(), "--entity", "mine") for each in questions]
        return lasting(answers)

    before = seen()
    with over_stdio(dume.env | {"DUME_MCP_TOOLS": "full"}, "--entity", "mine") as agent:
        answers = [agent.call(tool, **given) for tool, given in destructive_calls(dume).items()]
        assert answers[-1]["held"] is True
        assert agent.refusal("dume_forget", keys=["ZONE"])[0] == "locked"
        assert agent.refusal("dume_commit_state", opcode_name="ZONE", value="us")[0] == "locked"
    rows = dume.json("history", "--entity", "mine")["history"]
    assert len({row["revision"] for row in rows if row["voice"] == "tool"}) == len(answers)
    assert seen() != before
    for _ in answers:
        dume.ok("undo", "--entity", "mine")
    assert seen() == before
