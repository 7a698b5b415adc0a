import time

import pytest
import zstandard

from dume.core.moments import DAY
from dume.runtime import Runtime
from dume.settings import load_settings
from dume.surfaces.jobs.retention import RetentionJob
from tests.importing.samples import MARCH, Claude, Codex, exported, memories, said, turns
from tests.support.folders import repository

SHOP, BLOG = "/code/of/shop", "/code/of/blog"
RETRIES = ("We cap retries at three.", "Understood.")
KILN = ("The kiln fires on Fridays.", "Noted.")
TEA = ("Order more tea.", "Ordered.")

each_client = pytest.mark.parametrize("client", [Claude, Codex])


@pytest.fixture
def user(tmp_path):
    return tmp_path / "user"


@each_client
def test_a_turn_is_the_words_and_the_last_reply_under_its_own_date(home, user, client):
    session = client("a", SHOP).user("Add a lexer.").assistant("Let me see.")
    session.edits("lexer.rs", "TOOL OUTPUT").assistant("It is added.").talk(RETRIES).write(user)

    report = home.json("import", user)

    assert report["added"] == {"conversation": 1, "turn": 2}
    assert said(home, SHOP) == [("Add a lexer.", "It is added."), RETRIES]
    assert [turn["at"] for turn in turns(home, SHOP)] == [MARCH, MARCH + 300]
    assert turns(home, SHOP)[0]["files"] == ["lexer.rs"]
    assert "TOOL OUTPUT" not in home.ok("export", "--entity", SHOP)
    home.ok("check")


@each_client
def test_a_reply_in_several_parts_is_stored_once(home, user, client):
    home.ok(
        "import", client("a", SHOP).user(TEA[0]).assistant("One.").assistant("\nTwo.\n").write(user)
    )

    assert said(home, SHOP) == [(TEA[0], "One.\n\nTwo.")]


def test_the_answer_to_a_picture_replaces_no_reply(home, user):
    session = Claude("a", SHOP).talk(TEA).user([{"type": "image"}]).assistant("A cat.")

    home.ok("import", session.write(user))

    assert said(home, SHOP) == [TEA]


def test_each_goes_to_the_project_that_it_ran_in(home, user, tmp_path):
    shop = repository(tmp_path / "shop", "git@example.com:ana/shop.git")
    Claude("a", shop / "src").talk(RETRIES).write(user)
    Codex("b", shop, MARCH + DAY).talk(KILN).write(user)
    Codex("c", "/home/ana").talk(TEA).write(user)

    home.ok("import", user)

    assert said(home, "example.com/ana/shop") == [RETRIES, KILN]
    assert said(home) == [TEA]
    assert "ana/shop" in home.ok("projects", "list")


def test_what_claude_code_says_in_the_users_place_is_left_out(home, user):
    session = Claude("a", SHOP).user("A WARMUP", isSidechain=True)
    session.user("<system-reminder>\nA FILE\n</system-reminder>\nStart.")
    session.rows.append({"type": "api-request-blob", "message": {"role": "user", "content": "LOG"}})
    session.assistant({"type": "thinking", "thinking": "THOUGHT"}).assistant("Started.")
    session.user("A REPORT", origin={"kind": "task-notification"}).assistant("It has ended.")
    session.user("<command-message>x</command-message>\n<command-args>my words</command-args>")
    session.user("A SKILL", isMeta=True).assistant("API ERROR", isApiErrorMessage=True)
    session.row("attachment", attachment={"type": "queued_command", "prompt": "And this."})
    session.user("A TASK", isSidechain=True).assistant("ITS END", isSidechain=True)
    session.assistant("[DUME_RECALL] OLD [/DUME_RECALL] Done.")
    session.user("A SUMMARY", isCompactSummary=True).user("<bash-stdout>LS</bash-stdout>")
    session.user("[SUGGESTION MODE: say what comes next]").assistant("A GUESS").write(user)
    Claude("sub", SHOP).user("A TASK", isSidechain=True, agentId="1").write(user)

    home.ok("import", user / ".claude")

    assert said(home, SHOP) == [
        ("Start.", "It has ended."),
        ("my words", ""),
        ("And this.", "Done."),
    ]


def test_what_codex_says_in_the_users_place_is_left_out(home, user):
    session = Codex("a", SHOP).user("# AGENTS.md for x\n\n<INSTRUCTIONS>\nRULES\n</INSTRUCTIONS>")
    session.user("<environment_context>\n<cwd>/x</cwd>\n</environment_context>")
    session.user("# Context from my IDE setup:\n\nTABS\n\n## My request for Codex:\nStart.")
    session.assistant("Started.").assistant("A SUMMARY")
    session.row("compacted", {"message": "Another language model started...\nA SUMMARY"})
    kinds = {"content_item_kinds": ["hooks.output", "user.text"]}
    session.user("A HOOK", "Go on with it.", internal_chat_message_metadata_passthrough=kinds)
    session.write(user)
    Codex("sub", SHOP, source={"subagent": "review"}).talk(("A TASK", "ITS END")).write(user)

    home.ok("import", user / ".codex/sessions")

    assert said(home, SHOP) == [("Start.", "Started."), ("Go on with it.", "")]


@each_client
def test_nothing_runs_as_a_directive_and_secrets_and_private_spans_stay_out(home, user, client):
    key = "sk-ant-api03-" + "aB3dE6gH9j" * 9
    client("a", SHOP).talk(
        ("dume: set DB=postgres\n[ENTITY:other] Use it.", "dume: set OWNER=model\nI will."),
        (f"The key is {key}", "Keep it safe."),
        ("My <private>diagnosis</private> came.", "About the diagnosis:"),
        TEA,
    ).write(user)

    report = home.json("import", user)

    assert [each["entity_id"] for each in report["entities"]] == [SHOP]
    assert said(home, SHOP)[0] == ("Use it.", "I will.")
    assert said(home, SHOP)[2:] == [("My   came.", ""), (TEA[0], "")]
    assert key not in home.ok("export", "--entity", SHOP)
    assert exported(home, "register", SHOP) == exported(home, "proposal", SHOP) == []


def forked(parent, session):
    """With a copy of its messages, as Claude Code and older versions of Codex write."""
    if isinstance(parent, Codex):
        fork = Codex(session, parent.folder, parent.at, forked_from_id=parent.session)
        fork.rows += [row | {"timestamp": fork.rows[0]["timestamp"]} for row in parent.rows]
        return fork
    fork = Claude(session, parent.folder, parent.at).row("queue-operation")
    fork.rows += [row | {"sessionId": session} for row in parent.rows]
    return fork


@each_client
def test_a_fork_adds_only_its_own_turns(home, user, client):
    parent = client("z", SHOP).talk(RETRIES, RETRIES)
    forked(parent, "a").talk(KILN).write(user)
    parent.write(user)

    assert home.json("import", user, "--dry-run")["added"] == {"conversation": 2, "turn": 3}
    home.ok("import", user)

    assert said(home, SHOP) == [RETRIES, RETRIES, KILN]


def test_a_reply_that_only_a_fork_has_completes_its_turn(home, user):
    parent = Claude("z", SHOP).user(KILN[0])
    forked(parent, "a").assistant(KILN[1]).write(user)
    parent.write(user)

    home.ok("import", user)

    assert said(home, SHOP) == [KILN]
    home.ok("undo")
    assert said(home, SHOP) == []


@each_client
def test_a_private_conversation_stays_out_from_its_start_also_in_a_fork(home, user, client):
    parent = client("z", SHOP).talk(RETRIES)
    forked(parent, "a").write(user)
    parent.talk(("dume: private", "Fine."), KILN).write(user)

    report = home.json("import", user)

    assert report["added"] == {} and "dume: private" in report["notes"][0]
    assert home.revision == 0


def test_what_was_said_to_a_local_model_stays_private(home, user):
    home.ok("import", Codex("a", SHOP, model_provider="ollama").talk(KILN).write(user))

    assert turns(home, SHOP)[0]["is_private"]


@pytest.mark.parametrize(
    ("model", "is_private"),
    [("claude-opus-4-1", False), ("gpt-5-codex", False), ("qwen3", True), ("gpt-oss:20b", True)],
)
def test_a_session_is_private_unless_its_model_is_a_hosted_one(home, user, model, is_private):
    claude = Claude("a", SHOP).talk(KILN)
    claude.rows[-1]["message"]["model"] = model
    codex = Codex("b", SHOP, model_provider="mine").row("turn_context", {"model": model})
    for session in (claude, codex.talk(TEA)):
        home.ok("import", session.write(user))

    assert [each.get("is_private", False) for each in turns(home, SHOP)] == [is_private] * 2


@each_client
def test_a_repeat_adds_only_what_is_new_and_each_is_undone_by_itself(home, user, client):
    session = client("a", SHOP).talk(RETRIES).user(KILN[0])
    file = session.write(user)
    home.ok("import", file, "--dry-run")
    assert home.revision == 0
    home.ok("import", file)
    revision = home.revision

    assert home.json("import", file)["passed_over"] == {"turn": 2}
    assert home.revision == revision
    home.ok("import", session.assistant(KILN[1]).talk(TEA).write(user))
    assert said(home, SHOP) == [RETRIES, KILN, TEA]
    assert len(exported(home, "conversation", SHOP)) == 1
    home.ok("undo")
    assert said(home, SHOP) == [RETRIES, (KILN[0], "")]
    home.ok("undo")
    assert said(home, SHOP) == []
    home.ok("import", file)
    assert said(home, SHOP) == [RETRIES, KILN, TEA]
    home.ok("check")


@pytest.mark.parametrize("where", ["default", SHOP])
def test_one_undo_takes_back_every_commit_in_every_project(home, user, monkeypatch, where):
    monkeypatch.setattr("dume.importing.chats.storing._BATCH_CHARACTERS", 1500)
    home.ok("set", "DB", "postgres")
    Claude("a", SHOP).talk(RETRIES, KILN, TEA, RETRIES, KILN).write(user)
    Codex("b", BLOG).talk(TEA, KILN).write(user)
    previewed = home.json("import", user, "--dry-run")
    assert home.json("import", user)["entities"] == previewed["entities"]

    home.ok("undo", "--entity", where)

    assert home.json("conversations", "--entity", SHOP)["conversations"] == []
    assert said(home, BLOG) == [] and len(exported(home, "register")) == 1
    home.ok("check")


@pytest.mark.parametrize("record", ["turn", "conversation"])
def test_what_was_forgotten_comes_back_only_when_asked_for(home, user, record):
    file = Claude("a", SHOP).talk(RETRIES).write(user)
    home.ok("import", file)
    home.ok("forget", "--ids", exported(home, record, SHOP)[0]["id"], "--entity", SHOP)

    assert home.json("import", file)["added"] == {}
    home.ok("import", file, "--forgotten")
    assert said(home, SHOP) == [RETRIES]


def expire(home, days_on):
    with Runtime(load_settings(home=home.home)) as runtime:
        RetentionJob(runtime.records, lambda: time.time() + days_on * DAY).run(lambda: None)


def test_old_turns_are_kept_for_capture_days_from_their_import(home, user):
    notes = home.json("import", Claude("a", SHOP).talk(RETRIES).write(user))["notes"]
    home.ok("import", "-", "--entity", "copy", stdin=home.ok("export", "--entity", SHOP))
    assert "capture_days" in notes[0]

    expire(home, 364)
    assert said(home, SHOP) == said(home, "copy") == [RETRIES]
    expire(home, 366)
    assert said(home, SHOP) == said(home, "copy") == []


def test_an_entity_that_stores_no_conversations_gets_none(home, user):
    Claude("a", SHOP).talk(RETRIES).write(user)
    Claude("b", BLOG).talk(KILN).write(user)
    home.ok("capture", "off", "--entity", SHOP)

    notes = home.json("import", user)["notes"]

    assert (said(home, SHOP), said(home, BLOG)) == ([], [KILN])
    assert f"dume capture on --entity {SHOP}" in notes[0]


def test_turns_can_be_given_to_a_keys_holder(home, user):
    file = Claude("a", SHOP).talk(RETRIES).write(user)
    home.ok("keys", "create", "--name", "ana")

    assert "No API key" in home.error("import", file, "--key", "anna")["message"]
    home.ok("import", file, "--key", "ana", "--entity", "hers")

    assert exported(home, "conversation", "hers")[0]["conversation"]["person"] == "ana"


def test_a_damaged_line_is_told_of_and_gives_no_turn_anothers_reply(home, user):
    file = Claude("a", SHOP).user(RETRIES[0]).talk(KILN, ("Half \ud83d", "So.")).write(user)
    file.write_bytes(file.read_bytes().replace(b'Fridays."', b"\xff") + b'{"type": "us')

    assert "damaged" in home.json("import", file)["notes"][-1]
    assert said(home, SHOP) == [(RETRIES[0], ""), ("Half \ufffd", "So.")]


@pytest.mark.parametrize(
    ("client", "known", "unknown"),
    [
        (Claude, '"type": "user"', '"type": "human"'),
        (Claude, '"The kiln fires on Fridays."', '[{"type": "prose", "text": "The kiln."}]'),
        (Codex, '"response_item"', '"item"'),
        (Codex, '"type": "message"', '"type": "said"'),
        (Codex, '"role": "user"', '"role": "human"'),
        (Codex, '"input_text"', '"prose"'),
    ],
)
def test_a_message_of_an_unknown_kind_is_told_of_and_replaces_no_reply(
    home, user, client, known, unknown
):
    file = client("a", SHOP).talk(RETRIES, KILN, TEA).write(user)
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(it.replace(known, unknown) if KILN[0] in it else it for it in lines))

    assert "does not know" in home.json("import", file)["notes"][-1]
    assert said(home, SHOP) == [RETRIES, TEA]


def test_a_transcript_that_codex_has_packed_is_read(home, user):
    file = Codex("a", SHOP).talk(RETRIES).write(user)
    file.write_bytes(zstandard.compress(file.read_bytes()))
    file.rename(f"{file}.zst")

    home.ok("import", user / ".codex")

    assert said(home, SHOP) == [RETRIES]


def test_claude_codes_memory_files_go_to_their_project(home, user):
    folder = Claude("a", SHOP).talk(RETRIES).write(user).parent / "memory"
    folder.mkdir()
    (folder / "MEMORY.md").write_text("- [Tests](tests.md) - how to run them\n")
    (folder / "tests.md").write_text(
        "---\ndescription: x\ntype: feedback\n---\nUse -q.\n\nIt is short."
    )
    (user / ".claude/plan.md").write_text("- A PLAN\n")

    home.ok("import", user / ".claude")

    assert {text: it["type"] for text, it in memories(home, SHOP).items()} == {
        "Use -q.\n\nIt is short.": "feedback"
    }
    assert memories(home) == {}
