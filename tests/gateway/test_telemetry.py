"""Stats, recent turns, the handoff note and metrics, through a real gateway."""

import json
import uuid
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import chat
from tests.support.apis import APIS, CHAT, MESSAGES, RESPONSES, Conversation, serve_all
from tests.support.cli import Cli
from tests.support.gateway import Gateway, wait_until
from tests.support.replies import Gate, event, json_reply, stream

NOTE = "Suggest a handoff"
USAGES = {
    CHAT: {
        "prompt_tokens": 100,
        "completion_tokens": 7,
        "prompt_tokens_details": {"cached_tokens": 60},
    },
    RESPONSES: {
        "input_tokens": 100,
        "output_tokens": 7,
        "input_tokens_details": {"cached_tokens": 60},
    },
    MESSAGES: {
        "input_tokens": 10,
        "output_tokens": 7,
        "cache_read_input_tokens": 60,
        "cache_creation_input_tokens": 30,
    },
}


def using(api, usage, text="OK", streamed=False):
    whole = json.loads(api.says(text).body) | {"usage": usage}
    if not streamed:
        return json_reply(whole)
    if api is CHAT:
        last = event({"choices": [], "usage": usage})
        return stream(chat.delta(text), chat.finish(), last, chat.DONE)
    if api is RESPONSES:
        return stream(event({"type": "response.completed", "response": whole}))
    end = {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": usage["output_tokens"]}}
    return stream(
        event({"type": "message_start", "message": {"usage": usage | {"output_tokens": 1}}}),
        event({"type": "message_delta", **end}),
        event({"type": "message_stop"}),
    )


def read(entity, what, **params):
    response = entity.http.get(f"/api/{what}", headers=entity.headers, params=params)
    return response.raise_for_status().json()


def turns(entity, **params):
    return read(entity, "requests", **params)["requests"]


def metric(gateway, name, **labels):
    families = text_string_to_metric_families(gateway.http.get("/metrics").text)
    samples = (each for family in families for each in family.samples)
    return sum(e.value for e in samples if e.name == name and labels.items() <= e.labels.items())


@pytest.fixture(scope="module")
def small_gateway(shared_upstream, tmp_path_factory):
    folder, env = tmp_path_factory.mktemp("small"), {"DUME_UPSTREAM_CONTEXT_TOKENS": "1000"}
    with closing(Gateway(folder, shared_upstream.url, env=env)) as gateway:
        yield gateway.start()


@pytest.fixture
def cramped(small_gateway, upstream):
    serve_all(upstream)
    return small_gateway.entity(uuid.uuid4().hex)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_tokens_come_from_usage(entity, upstream, api, streamed):
    upstream.script(using(api, USAGES[api], streamed=streamed))
    entity.post(api.path, json=api.body(None, [chat.user("Hi")], stream=streamed))
    stats, (turn,) = read(entity, "stats"), turns(entity)
    for each in (stats, stats["conversations"][0], turn):
        assert [each[f"tokens_{kind}"] for kind in ("in", "out", "cached")] == [100, 7, 60]
        assert not each["estimated"]
    assert (turn["api"], turn["status"], turn["streamed"]) == (api.name, 200, streamed)
    assert (turn["context_used"], turn["runway"]) == (107, None)
    assert "stream_options" not in upstream.last.json


@pytest.mark.parametrize("usage", [None, "n/a", {"prompt_tokens": -1, "completion_tokens": 2**70}])
def test_without_usable_usage_tokens_are_estimated(entity, upstream, usage):
    upstream.script(using(CHAT, usage, "dume: set db=pg"))
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 90_000}}
    entity.chat(chat.user([{"type": "text", "text": "word " * 800 + "pg"}, image]))
    stats = read(entity, "stats")
    assert stats["estimated"] and 1000 <= stats["tokens_in"] < 1100 and stats["tokens_out"] == 4
    assert entity.state() == {"DB": "pg"}


@pytest.mark.parametrize("api", APIS)
def test_conversations_that_begin_alike_are_apart(entity, upstream, api):
    serve_all(upstream)
    one, other = Conversation(api, entity, upstream), Conversation(api, entity, upstream)
    for number, talk in enumerate((one, other, one, other, one)):
        talk.say("Hello", streamed=number % 3 == 0)
        one.system = f"It is {number} o'clock."
    assert [each["turns"] for each in read(entity, "stats")["conversations"]] == [3, 2]


def test_a_chain_is_one_conversation_whose_estimate_grows(entity, upstream):
    previous = {}
    for name in ("resp_a", "resp_b", "resp_c"):
        upstream.script(RESPONSES.says("OK", name=name))
        entity.post(RESPONSES.path, json={"model": "mock", "input": "word " * 80, **previous})
        previous = {"previous_response_id": name}
    (conversation,) = read(entity, "stats")["conversations"]
    assert conversation["turns"] == 3 and 300 < conversation["context_used"] < 500


def test_a_turn_shows_what_was_added_and_each_directive(entity, upstream):
    entity.set(db="pg")
    talk = Conversation(CHAT, entity, upstream)
    talk.say("Hello")
    upstream.script(chat.says("dume: set region=eu"))
    talk.say("dume: set db=sqlite\ndume: set ui_theme=plaid")
    second, first = turns(entity)
    assert (first["prompt"], second["prompt"]) == ("first", "pinned")
    assert [(e["origin"], e["subject"], e["committed"]) for e in second["directives"]] == [
        ("human", "DB", True),
        ("human", "UI_THEME", False),
        ("assistant", "REGION", True),
    ]
    rebuilt = [chat.text_of(each) for each in (chat.system(talk.system), *talk.history[:-1])]
    for each in second["added"]:
        rebuilt[each["message"]] += "\n\n" + each["text"]
    assert rebuilt == [chat.text_of(each) for each in upstream.last.messages]
    assert [each["new"] for each in second["added"]] == [False, True, True]
    assert second["tokens_added"] > first["tokens_added"] > 0


def test_forgetting_drops_the_text_and_the_ledger_never_had_it(entity):
    entity.chat("dume: set hideout=zanzibar")
    assert "zanzibar" in json.dumps(turns(entity))
    entity.post("/api/forget", json={"keys": ["hideout"]}).raise_for_status()
    (turn,) = turns(entity)
    assert (turn["added"], turn["directives"], turn["committed"]) == (None, None, 1)
    ledger = (entity.gateway.home / "telemetry" / "turns.db").read_bytes().lower()
    assert b"zanzibar" not in ledger and b"hideout" not in ledger


def test_the_window_saves_tokens(entity):
    history = [(chat.user, chat.assistant)[n % 2](f"{n} " + "word " * 80) for n in range(61)]
    entity.chat(*history, headers={"X-Dume-History": "window"})
    assert 4000 < read(entity, "stats")["tokens_saved"] < 6500


def test_turns_are_paged_with_their_failures(entity, new_entity, upstream):
    upstream.script(chat.says("OK"), json_reply({"error": {}}, 429))
    for text in "abc":
        entity.chat(text)
    entity.post("/v1/messages/count_tokens", json=chat.body("d", model="dume-echo"))
    page = read(entity, "requests", limit=2)
    rest = read(entity, "requests", limit=2, cursor=page["next_cursor"])
    listed = page["requests"] + rest["requests"]
    assert [(e["status"], e["tokens_in"]) for e in listed] == [(200, 5), (429, 0), (200, 5)]
    assert rest["next_cursor"] is None and turns(new_entity()) == []
    assert turns(entity, conversation=listed[2]["conversation"]) == listed[2:]


def test_usage_past_the_mark_brings_one_note(cramped, upstream):
    talk, notes = Conversation(CHAT, cramped, upstream), []
    for used in (699, 700, 800, 850, 900):
        upstream.script(using(CHAT, {"prompt_tokens": used, "completion_tokens": 1}))
        talk.say("Go on")
        notes.append(talk.text.count(NOTE))
    assert notes == [0, 0, 1, 1, 1] and talk.extends
    (conversation,) = read(cramped, "stats")["conversations"]
    assert (conversation["runway"], conversation["handoff_due"]) == (99, True)
    cramped.chat("Another matter")
    assert NOTE not in upstream.last.prompt


@pytest.mark.parametrize("api", APIS)
def test_a_large_request_brings_the_note_at_once(cramped, upstream, api):
    talk = Conversation(api, cramped, upstream)
    for text in ("word " * 600, "More", "And more"):
        talk.say(text)
        assert talk.text.count(NOTE) == 1


def test_the_command_prints_stats(entity):
    entity.chat("Hello", model="dume-echo")
    cli = Cli(entity.gateway.home)
    wait_until(lambda: "turns: 1" in cli.process("stats", "--entity", entity.name).out)


def test_metrics_cover_every_worker_and_name_nobody(new_gateway, upstream):
    gateway = new_gateway(flags=["--workers", "2"]).start()
    entity, close = gateway.entity("secret-project"), {"connection": "close"}
    for number in range(12):
        entity.chat(f"dume: set n={number}", model="private-model", headers=close)
    entity.post(chat.PATH, content=b"{")
    entity.chat("Hello", headers={"authorization": "Bearer dume-sk-unknown"})
    gate = Gate()
    upstream.script(stream(chat.delta("a"), gate, chat.END))
    with entity.stream("Hello") as response:
        wait_until(lambda: metric(gateway, "dume_streams_in_flight") == 1)
        gate.set()
        response.read()
    wait_until(lambda: metric(gateway, "dume_requests_total", api="chat") == 15)
    by_status = [metric(gateway, "dume_requests_total", status=s) for s in ("200", "400", "401")]
    assert by_status == [13, 1, 1]
    assert metric(gateway, "dume_streams_in_flight") == 0
    assert metric(gateway, "dume_tokens_total", kind="in", source="usage") == 60
    assert metric(gateway, "dume_directives_total", origin="human", outcome="committed") == 12
    assert metric(gateway, "dume_prompt_renderings_total", rendering="first") == 13
    text = gateway.http.get("/metrics").text
    assert "secret" not in text and "private" not in text


def test_broken_telemetry_fails_no_chat(cramped):
    folder = cramped.gateway.home / "telemetry"
    read(cramped, "stats")
    folder.rename(folder.with_name("aside"))
    folder.touch()
    try:
        assert cramped.chat("Hello").status_code == 200
        wait_until(lambda: "uncounted" in cramped.gateway.logs)
        assert cramped.chat("Again").status_code == 200
    finally:
        folder.unlink()
