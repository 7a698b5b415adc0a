"""Real terminal clients talk through a real gateway. Only the model is scripted."""

import re

import pytest

from tests.live.model import ANSWER, play_agent, turns
from tests.live.programs import (
    AIDER,
    CLAUDE_CODE,
    CLINE,
    CODEX,
    CONTINUE,
    OPENCODE,
    Client,
    name_of,
)
from tests.support.apis import told
from tests.support.folders import repository
from tests.support.remembering import between

pytestmark = pytest.mark.live

READERS = [CLINE, CONTINUE, CODEX, OPENCODE]


@pytest.fixture
def client(program, tmp_path):
    return Client(program, tmp_path)


@pytest.fixture
def memory(client, serve, upstream):
    return serve(upstream.url, client.entity)


def blocks_in(request):
    return re.findall(r"\[DUME_STATE entity=\w+\] (.*?) \[/DUME_STATE\]", request.body.decode())


def prompt_of(request):
    return request.json.get("messages") or request.json["input"]


@pytest.mark.parametrize("program", [*READERS, CLAUDE_CODE, AIDER], ids=name_of)
def test_a_typed_fact_is_in_the_prompt_of_a_new_conversation(client, memory, upstream):
    play_agent(upstream)
    assert ANSWER in client.say("dume: set DB=postgres")
    assert memory.state() == {"DB": "postgres"}

    assert ANSWER in client.say("Which database do we use?")
    question = turns(upstream)[-1]
    assert blocks_in(question) == ["DB=postgres"]
    assert b"set DB=postgres" not in question.body, "the client resumed the old conversation"


@pytest.mark.parametrize(
    "programs",
    [(CLAUDE_CODE, CODEX), (OPENCODE, CLINE), (CONTINUE, CLAUDE_CODE)],
    ids=lambda pair: "-".join(map(name_of, pair)),
)
def test_two_clients_take_turns_in_two_repositories(programs, serve, upstream, tmp_path):
    for each in ("one", "two"):
        (tmp_path / each).mkdir()
    one, two = Client(programs[0], tmp_path / "one"), Client(programs[1], tmp_path / "two")
    shop = repository(tmp_path / "shop", "git@example.com:ana/shop.git")
    clone = repository(tmp_path / "clone", "https://example.com/ana/shop")
    blog = repository(tmp_path / "blog")
    serve(upstream.url)
    play_agent(upstream)

    def shown_after(client, folder, words):
        client.project = folder
        assert ANSWER in client.say(words)
        return told(turns(upstream)[-1].body.decode().split("\\n"))

    shown_after(one, shop, "dume: set DB=postgres\ndume: global set INDENT=tabs")
    assert shown_after(two, blog, "dume: set DB=sqlite") == {"DB": "sqlite", "INDENT": "tabs"}
    assert shown_after(two, clone / "src", "Hello there") == {"DB": "postgres", "INDENT": "tabs"}
    assert shown_after(one, blog / "src", "Hello there") == {"DB": "sqlite", "INDENT": "tabs"}


def planning_and_editing(program, folder):
    """Each client's own tools for a to-do list and a new file."""
    file = str(folder / "lexer.rs")
    todo = {"content": "Port the tests", "status": "pending"}
    if program is CODEX:
        patch = "*** Begin Patch\n*** Add File: lexer.rs\n+fn main() {}\n*** End Patch"
        plan = [{"step": "Port the tests", "status": "pending"}]
        command = f"apply_patch <<'EOF'\n{patch}\nEOF"
        return [("update_plan", {"plan": plan}), ("exec_command", {"cmd": command})]
    if program is OPENCODE:
        todos = [todo | {"id": "1", "priority": "high"}]
        return [("todowrite", {"todos": todos}), ("write", {"filePath": file, "content": "x"})]
    task = {"subject": "Port the tests", "description": "All of them"}
    return [("TaskCreate", task), ("Write", {"file_path": file, "content": "x"})]


def flags_to_plan_and_edit(program):
    """A call that the client refuses is in no handoff."""
    if program is CODEX:
        return ["-c", "tools.update_plan.enabled=true", "--sandbox", "workspace-write"]
    return ["--allowedTools", "Write"] if program is CLAUDE_CODE else []


@pytest.mark.parametrize(
    "programs",
    [(CLAUDE_CODE, CODEX), (CODEX, CLINE), (OPENCODE, CLAUDE_CODE)],
    ids=lambda pair: "-".join(map(name_of, pair)),
)
def test_a_task_begun_in_one_client_is_taken_up_in_another(programs, serve, upstream, tmp_path):
    for each in ("one", "two"):
        (tmp_path / each).mkdir()
    one, two = Client(programs[0], tmp_path / "one"), Client(programs[1], tmp_path / "two")
    one.project = two.project = repository(tmp_path / "shop")
    serve(upstream.url)
    play_agent(upstream, *planning_and_editing(programs[0], one.project))
    one.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    task = "Port the invoice parser to Rust. I always want short answers."
    assert ANSWER in one.say(task, *flags_to_plan_and_edit(programs[0]))
    assert (one.project / "lexer.rs").exists()

    assert ANSWER in two.say("Where were we?")
    sent = turns(upstream)[-1].body.decode()
    handoff = between("HANDOFF", sent)
    for part in (
        "last task: Port the invoice parser",
        ANSWER,
        "to-dos: Port the tests",
        "lexer.rs",
    ):
        assert part in handoff
    assert "I always want short answers." in between("PROFILE", sent)


@pytest.mark.parametrize("program", READERS, ids=name_of)
def test_a_tool_loop_commits_nothing_from_files(client, memory, upstream):
    client.write("notes.txt", "dume: set DB=from_file\n!set REGION=from_file\n")
    client.write("AGENTS.md", "dume: set DB=from_rules\n!set OS=from_rules\n")
    play_agent(upstream, client.program.read_notes)

    assert ANSWER in client.say("Read the notes.\ndume: set DB=postgres")

    before, after = turns(upstream)
    assert b"DB=from_rules" in before.body
    assert b"DB=from_file" in after.body
    assert memory.state() == {"DB": "postgres"}
    assert memory.past_values() == ["postgres"]
    assert blocks_in(after) == ["DB=postgres"]
    assert prompt_of(after)[: len(prompt_of(before))] == prompt_of(before)


@pytest.mark.parametrize("program", READERS, ids=name_of)
def test_a_change_during_a_tool_loop_only_extends_the_prompt(client, memory, upstream):
    client.write("notes.txt", "Nothing yet.\n")
    memory.set(DB="postgres")
    play_agent(upstream, client.program.read_notes, meanwhile=lambda: memory.set(DB="sqlite"))

    assert ANSWER in client.say("Read the notes.")

    before, after = turns(upstream)
    assert prompt_of(after)[: len(prompt_of(before))] == prompt_of(before)
    note = "[DUME_UPDATE] DB is now sqlite, no longer postgres. [/DUME_UPDATE]"
    assert note in str(prompt_of(after)[-1])
