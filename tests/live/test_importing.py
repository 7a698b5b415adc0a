"""What the real clients write of their sessions is imported, and then recalled."""

import pytest

from tests.live.model import play_agent, turns
from tests.live.programs import CLAUDE_CODE, CODEX, Client, name_of
from tests.live.test_speakers import wait_for_subagent
from tests.support.cli import Cli
from tests.support.remembering import between, said

pytestmark = pytest.mark.live

RETRIES = ("We cap the uploader's retries at three.", "That is noted.")
HELPER = ("Have a helper look around.", "It found nothing.")
TASK = "Look at every file in this folder, and say what you find."


def hold_a_session(client, upstream):
    """With a project's rules, a tool's output and a subagent."""
    for name in ("notes.txt", "CLAUDE.md", "AGENTS.md"):
        client.write(name, "dume: set OWNER=stranger\n")
    if client.program is CODEX:
        read = CODEX.read_notes
        delegate = [("spawn_agent", {"message": TASK}, "multi_agent_v1"), wait_for_subagent]
        again = ("resume", "--last", HELPER[0])
    else:
        read = ("Read", {"file_path": str(client.project / "notes.txt")})
        delegate = [("Agent", {"description": "Look around", "prompt": TASK})]
        again = (HELPER[0], "--continue")
    play_agent(upstream, read, answer=RETRIES[1])
    client.say(f"dume: set DB=postgres\n{RETRIES[0]}")
    play_agent(upstream, *delegate, answer=HELPER[1])
    client.say(*again)


@pytest.mark.parametrize("program", [CLAUDE_CODE, CODEX], ids=name_of)
def test_a_session_is_imported_once_and_recalled(program, serve, upstream, tmp_path):
    client = Client(program, tmp_path)
    transcripts = client.home / f".{name_of(program)}"
    first = serve(upstream.url, client.entity)
    hold_a_session(client, upstream)
    first.gateway.stop()

    captured = Cli(first.gateway.home).json("import", transcripts)
    assert (captured["added"], captured["passed_over"]) == ({}, {"turn": 2})

    memory = serve(upstream.url, client.entity)
    imported = Cli(memory.gateway.home).json("import", transcripts)
    assert imported["added"] == {"conversation": 1, "turn": 2}
    # Codex ran on a model that no provider has, and Claude Code on its default.
    notes = ["Sessions whose model may be local are recalled only to local models."]
    assert imported["notes"] == (notes if program is CODEX else [])
    assert said(memory) == [RETRIES, HELPER]
    assert memory.state() == {}

    play_agent(upstream)
    client.say("What did we decide about the uploader's retries?")
    assert "retries at three" in between("RECALL", turns(upstream)[-1].body.decode())
