"""Two gateways on one database, as their clients see them."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import cycle

import pytest

from tests.support import chat
from tests.support.apis import CHAT, RESPONSES, Conversation, serve_all, told
from tests.support.cluster import cli_of, start_nodes
from tests.support.gateway import Gateway, error_of, wait_until


@pytest.fixture(scope="module")
def nodes(postgres, shared_upstream, tmp_path_factory):
    with ExitStack() as stack:

        def new_gateway(**options):
            gateway = Gateway(tmp_path_factory.mktemp("node"), shared_upstream.url, **options)
            return stack.enter_context(closing(gateway))

        yield start_nodes(new_gateway, postgres.new_schema(), 2)


@pytest.fixture
def pair(nodes, upstream):
    """One entity, through each node."""
    name = f"team-{uuid.uuid4().hex[:12]}"
    return [node.entity(name) for node in nodes]


def test_a_write_is_read_by_the_next_request_on_the_other_node(pair, upstream):
    for number in range(20):
        writer, reader = pair[number % 2], pair[1 - number % 2]
        writer.chat(f"dume: set TURN={number}").raise_for_status()
        if number % 4 < 2:
            assert "x-dume-degraded" not in reader.chat("Hello").headers
            assert f"TURN={number} " in upstream.last.prompt
        assert reader.state() == {"TURN": number}


def test_compare_and_set_has_one_winner(pair):
    revision = pair[0].mutate("OWNER", "nobody").json()["event"]["revision"]

    def claim(number):
        return pair[number % 2].mutate("OWNER", f"n{number}", if_revision=revision).status_code

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(claim, range(8)))
    assert sorted(statuses) == [200] + [412] * 7
    assert pair[0].state() == pair[1].state() == {"OWNER": f"n{statuses.index(200)}"}


def test_no_opcode_is_minted_twice(pair):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: pair[n % 2].set(**{f"KEY_{n // 2}": n // 2}), range(60)))
    assert pair[0].registers() == pair[1].registers()
    assert sorted(each["opcode"] for each in pair[0].registers().values()) == [*range(2001, 2031)]


def test_a_once_key_holds_on_the_other_node(pair):
    once = {"Idempotency-Key": "turn"}
    pair[0].chat("dume: set DB=postgres", headers=once)
    pair[0].set(DB="sqlite")
    pair[1].chat("dume: set DB=postgres", headers=once).raise_for_status()
    assert pair[1].past_values() == ["postgres", "sqlite"]


def test_what_one_node_forgets_the_other_neither_recalls_nor_replays(pair, upstream):
    a, b = pair
    a.set(CODENAME="bluebird")
    ids = a.post("/api/memories", json={"memories": [{"content": "We deploy on Fridays"}]}).json()

    def recalled():
        return b.post("/api/recall", json={"query": "deploy"}).json()["results"]

    talk = Conversation(CHAT, b, upstream)
    talk.say("When do we deploy?")
    assert recalled() and "bluebird" in talk.text and "Fridays" in talk.text
    a.post("/api/forget", json={**ids, "keys": ["CODENAME"]}).raise_for_status()
    talk.say("And now?")
    assert (recalled(), b.history()) == ([], [])
    assert "bluebird" not in talk.text and "Fridays" not in talk.text


def test_live_events_cross_nodes(pair):
    a, b = pair
    with b.http.stream("GET", "/api/events", params={"entity_id": b.name}) as events:
        a.set(DB="postgres")
        told = (json.loads(line[5:]) for line in events.iter_lines() if line.startswith("data:"))
        event = next(each for each in told if each["type"] == "MUTATION_COMMIT")
    assert (event["opcode_name"], event["human_value"]) == ("DB", "postgres")


def test_a_conversation_that_moves_misses_the_cache_once_and_is_never_stale(pair, upstream):
    talk, extended = Conversation(CHAT, pair[0], upstream), []
    for turn, place in enumerate([0, 0, 1, 1, 1, 0, 0]):
        pair[1 - place].set(STEP=turn)
        talk.entity = pair[place]
        talk.say(f"Turn {turn}")
        assert talk.told["STEP"] == str(turn)
        extended.append(turn == 0 or talk.extends)
    assert extended == [True, True, False, True, True, False, True]


def test_a_conversation_kept_by_the_upstream_is_corrected_on_its_return(pair, upstream):
    """The first node never saw what the second told the model."""
    a, b = pair
    serve_all(upstream)

    def say(entity):
        body = RESPONSES.body("Be brief.", [chat.user("Go on")], conversation="conv_1")
        RESPONSES.send(entity, body)
        return RESPONSES.text(upstream.last.json)

    a.set(DB="postgres", QUIET=1)
    say(a)
    a.set(DB="sqlite", REGION="eu")
    assert "[DUME_UPDATE] DB is now sqlite" in say(b)
    a.chat("dume: set DB=postgres\ndume: unset REGION")
    note = say(a)
    assert told([note]) == {"DB": "postgres", "QUIET": "1", "REGION": None}
    assert "DB is now postgres, no longer sqlite." in note and "QUIET is now" not in note
    assert "DUME_UPDATE" not in say(a)


def test_the_command_line_of_one_node_reads_and_writes_for_all(nodes, pair):
    cli = cli_of(nodes[0])
    pair[1].set(DB="postgres")
    assert cli.ok("get", "DB", "--entity", pair[0].name).strip() == "postgres"
    cli.ok("set", "DB", "sqlite", "--entity", pair[0].name)
    assert pair[1].state() == {"DB": "sqlite"}


def test_a_large_ingest_on_one_node_is_recalled_on_the_other(nodes, pair, tmp_path):
    for number, word in zip(range(300), cycle(["heron", "otter"])):
        (tmp_path / f"{number}.md").write_text(f"# Note {number}\nThe {word} n{number}x sleeps.")
    cli_of(nodes[0]).ok("ingest", tmp_path, "--entity", pair[0].name)
    (best, *_) = pair[1].post("/api/recall", json={"query": "n217x"}).json()["results"]
    assert best["source"].endswith("217.md")


def test_copies_under_assets_follow_the_other_node(nodes, pair):
    payload = {"id": "7", "title": "Use a kestrel queue"}
    pair[0].post("/api/intake/enterprise", json={"intake_type": "adr", "payload": payload})
    wait_until(lambda: any("kestrel" in p.read_text() for p in nodes[1].home.rglob("*.md")))


def test_a_key_holds_on_every_node_from_the_moment_it_is_made_or_revoked(nodes, pair):
    cli, other = cli_of(nodes[0]), nodes[1].http
    key = cli.json("keys", "create")
    try:
        bearer = {"Authorization": f"Bearer {key['key']}"}
        error_of(other.get("/api/entities"), 401)
        assert other.get("/api/entities", headers=bearer).status_code == 200
        cli.ok("keys", "revoke", key["id"])
        assert "revoked" in error_of(other.get("/api/entities", headers=bearer), 401)
    finally:
        cli.ok("keys", "clear", "--yes")
