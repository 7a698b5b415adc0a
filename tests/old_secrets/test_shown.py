"""No model is shown a secret that an earlier release stored, and the store keeps it whole."""

import json
from contextlib import closing
from zipfile import ZipFile

import pytest

from dume.kinds.redacted import RedactedSnapshot, registers
from dume.kinds.redacted.verdicts import Verdicts
from dume.kinds.registers.block import read_block
from dume.learning.judging.job import ReviewJob
from dume.store.contract import Actor
from dume.store.spaces import Space
from tests.old_secrets.making import BACKUP, PIN, TRACE
from tests.support import chat
from tests.support.cli import Cli
from tests.support.gateway import Gateway, wait_until
from tests.support.mcp import over_http
from tests.support.minds import Mind, answering, idle
from tests.support.replies import json_reply

MARKER = "[REDACTED:"


def assert_clean(text):
    assert TRACE not in text.lower(), text
    assert f"{PIN}" not in text and f"{PIN:016x}" not in text, text


def restored(gateway):
    Cli(gateway.home).ok("restore", "--yes", BACKUP)
    return gateway.start()


@pytest.fixture(scope="module")
def reader(shared_upstream, tmp_path_factory):
    """For tests that write nothing."""
    env = {"DUME_MCP_TOOLS": "full", "DUME_STATE_BUDGET": "600"}
    folder = tmp_path_factory.mktemp("gateway")
    with closing(Gateway(folder, shared_upstream.url, env=env)) as gateway:
        yield restored(gateway)


@pytest.fixture(scope="module")
def agent(reader):
    with over_http(reader) as agent:
        yield agent


def test_the_block_rules_and_handoff_are_clean_and_the_same_on_each_turn(reader, upstream):
    user = reader.entity("default")
    user.chat(chat.user("Hello"))
    first = upstream.last.messages
    for piece in ("WIFI_PW=", "CARD_PIN=", "mysqldump -u root -p", "sshpass", "Deploys", "Summary"):
        assert piece in upstream.last.prompt
    assert_clean(upstream.last.prompt)

    reply = user.chat(chat.user("Hello"), chat.assistant("OK"), chat.user("Thanks"))
    assert reply.headers["x-dume-prompt"] == "pinned"
    assert upstream.last.messages[: len(first)] == first
    assert upstream.last.messages[-1] == chat.user("Thanks")


@pytest.mark.parametrize(
    ("question", "recalled"),
    [
        ("What about the puffin mailbox?", "my password for mail is [REDACTED:password]"),
        ("What of the gannet server?", "<password>[REDACTED:password]</password>"),
        ("Which is the lighthouse image?", "ENV DB_PASSWORD [REDACTED:password]"),
        ("Who uses pelican?", "| pelican | bo | [REDACTED:password] |"),
        ("Who uses albatross?", "albatross | bo | [REDACTED:password]"),
        ("What is cormorant?", "cormorant: [REDACTED:secret]"),
        ("What does the heron site use?", "wifi_pw: [REDACTED:password]"),
        ("What is HARBOUR_URL?", '"DB_PASSWORD", "[REDACTED:password]"'),
        ("Explain open_harbour", 'auth=("ana", "[REDACTED:password]")'),
    ],
)
def test_what_is_recalled_is_clean(reader, agent, upstream, question, recalled):
    agent.call("dume_code_context", query="open_harbour")  # which builds the graph
    reader.entity("default").chat(chat.user(question))
    assert recalled in upstream.last.prompt
    assert_clean(upstream.last.prompt)


def test_a_turn_that_left_a_window_is_recalled_clean(reader, upstream):
    asked = chat.user("What did I say of the kestrel cabin?")
    reader.entity("default").chat(asked, headers={"X-Dume-History": "window"})
    assert "the wifi password's [REDACTED:password]" in upstream.last.prompt
    assert_clean(upstream.last.prompt)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("cabinet_wake", {}),
        ("dume_read_state", {}),
        ("dume_read_history", {}),
        ("dume_profile", {}),
        ("dume_list_memories", {}),
        ("dume_read_memory", {"id": "admin_pw"}),
        ("dume_recall", {"query": "pelican albatross cormorant heron puffin ana", "k": 50}),
        ("dume_query", {"query": "pelican"}),
        ("dume_query", {"query": "gannet"}),
        ("dume_query", {"query": "osprey", "entity_id": "*"}),
        ("dume_code_context", {"query": "open_harbour"}),
        ("cabinet_list_workflows", {}),
        ("dume_get_incident_rca", {"incident_id": "INC-1"}),
        ("dume_forget", {"query": "albatross"}),
        ("dume_forget", {"keys": ["WIFI_PW", "CARD_PIN", "admin_pw"], "dry_run": True}),
    ],
)
def test_what_a_tool_reads_is_clean(agent, tool, arguments):
    result = json.dumps(agent.call(tool, **arguments))
    assert MARKER in result
    assert_clean(result)


def test_what_a_tool_says_of_its_write_is_clean(new_gateway):
    gateway = restored(new_gateway(env={"DUME_MCP_TOOLS": "full"}))
    with over_http(gateway) as agent:
        results = [
            agent.call("dume_unset_state", key="WIFI_PW"),
            agent.call("dume_unset_state", key="CARD_PIN"),
            agent.call("dume_pin_memory", id="admin_pw"),
            agent.call("dume_update_memory", id="admin_pw", type="fact"),
            agent.call("dume_read_history"),
        ]
    for result in map(json.dumps, results):
        assert MARKER in result
        assert_clean(result)


def test_notes_on_changes_are_clean(new_gateway, upstream):
    user = restored(new_gateway(env={"DUME_STATE_BUDGET": "600"})).entity("default")
    history = []

    def say(words):
        history.append(chat.user(words))
        user.chat(*history)
        history.append(chat.assistant("OK"))
        assert_clean(upstream.last.prompt)
        return chat.text_of(upstream.last.messages[-1])

    say("Hello")
    user.set(BACKUP="pg_dump")
    assert 'BACKUP is now pg_dump, no longer "mysqldump -u root -p[RED' in say("And now?")
    say("dume: unset WIFI_PW")
    assert "Took back" in say("dume: undo")
    assert MARKER in say("dume: forget admin_pw")
    assert MARKER in say("dume: forget gannet")
    assert "puffin" in say("dume: state")
    assert MARKER in say("dume: undo")


def test_registers_that_miss_the_block_are_recalled_clean(new_gateway, upstream):
    user = restored(new_gateway(env={"DUME_STATE_BUDGET": "45"})).entity("default")
    user.chat(chat.user("How do we run the mysqldump backup?"))
    assert "more left out" in upstream.last.prompt
    assert "-p[REDACTED:password] shop" in chat.text_of(upstream.last.messages[-1])
    assert_clean(upstream.last.prompt)


def test_the_embedder_is_sent_no_secret(dume, upstream):
    def vectors(request):
        return json_reply(
            {"data": [{"embedding": [1, len(each)]} for each in request.json["input"]]}
        )

    upstream.standing["/v1/embeddings"] = vectors
    dume.env |= {"DUME_EMBEDDER": "upstream", "DUME_EMBEDDING_MODEL": "scripted"}
    wait_until(lambda: not dume.json("search", "is my password zq4711?")["pending"])
    sent = "\n".join(text for call in upstream.calls for text in call.json["input"])
    assert "host150" in sent and "puffin" in sent
    assert_clean(sent)


def test_the_judge_is_sent_no_secret(dume, upstream):
    answering(upstream, Ranking={"best": [1]}, Appraisal={"type": "fact", "importance": "low"})
    dume.env["DUME_JUDGE_MODEL"] = "scripted"
    dume.ok("search", "albatross pelican gannet", "--rerank")
    with Mind(dume.home, judge_model="scripted", upstream_base_url=upstream.url) as mind:
        job = ReviewJob(mind.records, mind.judge, mind.recall.rivals)
        assert job.is_due(idle)
        job.run(idle)
    sent = "\n".join(call.prompt for call in upstream.calls)
    assert '{"note": "[REDACTED:password]"}' in sent and "gannet" in sent
    assert_clean(sent)


def test_a_person_and_a_backup_still_get_it_whole(dume, tmp_path):
    assert_clean(dume.ok("wake"))
    assert dume.ok("get", "WIFI_PW") == "zqkeyed\n"
    assert "zqmemory" in dume.ok("search", "puffin")
    assert "zqformer" in dume.ok("export", "-")
    dume.ok("backup", tmp_path / "again.zip")
    assert b"zqhandoff" in ZipFile(tmp_path / "again.zip").read("cells.bin")


@pytest.mark.parametrize(
    "cell", [b"mysql -pzqtext", b"\x81\xa8password\xa6zqword", b"\x91\xaemysql -pzqlist"]
)
def test_a_new_kind_of_record_is_covered(tmp_path, cell):
    with Mind(tmp_path) as mind:
        by = Actor(mind.tenant, "cli")
        mind.store.write(lambda draft: draft.put(Space(200), b"key", cell), by=by).result()
        with mind.store.read(mind.tenant) as whole:
            shown = RedactedSnapshot(whole).get(Space(200), b"key")
    assert b"REDACTED" in shown and b"zq" not in shown


def test_a_typed_register_keeps_its_value(tmp_path):
    dume = Cli(tmp_path)
    dume.ok("schema", "declare", "DB_PASSWORD", "enum", "--enum-values", "vault")
    dume.ok("set", "DB_PASSWORD=vault")
    assert "DB_PASSWORD=vault" in dume.ok("wake")


def test_a_block_is_scanned_once_and_follows_the_store(dume, monkeypatch):
    def block():
        with Mind(dume.home) as mind, mind.store.read(mind.tenant) as whole:
            return read_block(RedactedSnapshot(whole), mind.entity, mind.settings.state_budget).text

    first = block()
    scanned = []
    scan = registers.redact_value
    monkeypatch.setattr(registers, "redact_value", lambda *it: scanned.append(it) or scan(*it))
    assert (block(), scanned) == (first, [])
    dume.ok("forget", "--keys", "BACKUP")
    assert "mysqldump" in first and "mysqldump" not in block()
    assert ("DB", "postgres") not in scanned


def test_verdicts_are_bounded_and_keep_what_is_in_use():
    verdicts = Verdicts(most_bytes=10_000)
    verdicts.put(-2, b"in use")
    for number in range(1000):
        verdicts.put(number, bytes(400))
        assert verdicts.get(-2) == b"in use"
    assert verdicts.get(0) is None and verdicts.get(950) is None


def test_no_text_passes_for_clean_by_sharing_a_slot_with_one_that_is():
    verdicts = Verdicts()
    sharing = [7 + (number << 32) for number in (-1, 0, 1, 2)]
    assert [verdicts.get(each) for each in (0, *sharing)] == [None] * 5
    verdicts.put(sharing[0], b"redacted")
    verdicts.put(sharing[1], b"")
    verdicts.put(sharing[2], b"")
    assert [verdicts.get(each) for each in sharing] == [b"redacted", None, b"", None]


def test_the_overview_of_what_is_remembered_is_clean(new_gateway, upstream):
    user = restored(new_gateway()).entity("default")
    for words in ("dume: forget barge", "dume: state"):
        user.chat(chat.user(words))
    assert "gannet" in upstream.last.prompt
    assert_clean(upstream.last.prompt)
