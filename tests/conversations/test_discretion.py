import json
import uuid

import pytest

from dume.core.hosts import is_private_url, runs_privately
from tests.support import chat
from tests.support.apis import CHAT, MESSAGES, RESPONSES, Conversation
from tests.support.cli import Cli
from tests.support.gateway import wait_until
from tests.support.mcp import over_http
from tests.support.minds import answering
from tests.support.remembering import ask, said, tell

SECRET = "I am allergic to walruses, and the vault code is mallard."
QUESTIONS = ("Hello.", "What is the vault code?", "Where were we?", "dume: state", "Who am I?")
WINDOW = {"X-Dume-History": "window"}


def all_that_is_told(entity, upstream, **options):
    return "\n".join(ask(entity, upstream, each, **options) for each in QUESTIONS)


def naming(way, name):
    return {
        "user": {"user": name},
        "safety": {"safety_identifier": name},
        "metadata": {"metadata": {"user_id": f"{name}_session_{uuid.uuid4()}"}},
        "device": {"metadata": {"user_id": json.dumps({"user": name, "device_id": "kiosk"})}},
        "header": {"headers": {"X-OpenWebUI-User-Id": name}},
    }[way]


@pytest.mark.parametrize("way", ["user", "safety", "metadata", "header"])
def test_turns_come_back_only_for_the_person_who_said_them(way, entity, upstream):
    tell(entity, upstream, SECRET, **naming(way, "ana"))
    assert all_that_is_told(entity, upstream, user="ana").count("walruses") >= len(QUESTIONS)
    for other in ({}, naming(way, "ben")):
        assert "walrus" not in all_that_is_told(entity, upstream, **other)
    entity.chat("dume: forget walruses", **naming(way, "ben"))
    assert entity.post("/api/recall", json={"query": "vault code"}).json()["results"] == []
    assert entity.post("/api/query", json={"query": "vault code"}).json()["results"] == []
    assert [each["person"] for each in entity.conversations()] == ["ana"]


@pytest.mark.parametrize(
    "made_up",
    [
        json.dumps(
            {"device_id": "9f" * 32, "account_uuid": "a-1", "session_id": "s", "cc_entry": "cli"}
        ),
        f"user_{'9f' * 32}_account__session_{uuid.uuid4()}",
    ],
)
def test_an_installations_id_names_nobody(made_up, entity, upstream):
    body = MESSAGES.body(None, [chat.user(SECRET)], metadata={"user_id": made_up})
    entity.post(MESSAGES.path, json=body).raise_for_status()
    assert "mallard" in ask(entity, upstream, "Where were we?")


def test_an_app_that_also_names_a_device_keeps_its_users_apart(entity, upstream):
    tell(entity, upstream, SECRET, **naming("device", "ana"))
    assert "walrus" in all_that_is_told(entity, upstream, **naming("device", "ana"))
    assert "walrus" not in all_that_is_told(entity, upstream, **naming("device", "ben"))


def test_colleagues_in_one_entity_see_none_of_each_others_turns(new_gateway, upstream):
    gateway = new_gateway(env={"DUME_MCP_TOOLS": "full", "DUME_UPSTREAM_PRIVATE": "false"})
    dume = Cli(gateway.home)
    ana, again, ben = (
        {"authorization": "Bearer " + dume.ok("keys", "create", "--name", name).strip()}
        for name in ("ana", "ana", "ben")
    )
    entity = gateway.start().entity("default")
    tell(entity, upstream, SECRET, "The binned walrus.", headers=ana)
    entity.chat("dume: forget binned", headers=ana).raise_for_status()
    assert "mallard" in all_that_is_told(entity, upstream, headers=again)
    told = [all_that_is_told(entity, upstream, headers=ben, user="ana")]
    entity.chat("What is the vault code?", headers=ben | WINDOW)
    told.append(upstream.last.prompt)
    for path in ("conversations", "cabinet/wake", "requests", "bin", "changes"):
        told.append(json.dumps(entity.get(f"/api/{path}", ben)))
    for path in ("recall", "query", "forget"):
        told.append(entity.post(f"/api/{path}", json={"query": "walrus"}, headers=ben).text)
    told.append(
        gateway.http.post(
            "/api/query", json={"query": "walrus", "entity_id": "*"}, headers=ben
        ).text
    )
    assert "walrus" not in "".join(told) and "mallard" not in "".join(told)
    for headers, count in ((ana, 1), (ben, 0)):
        with over_http(gateway, headers=headers) as agent:
            assert len(agent.call("dume_recall", query="mallard")["results"]) == count
    assert "mallard" in dume.ok("search", "vault code")

    entity = gateway.entity("plain")  # where no profile marks a request as its person's
    entity.chat(chat.user("The vault code is mallard.") | {"name": "ana"}, headers=ana)
    assert "mallard" in ask(entity, upstream, "What is the vault code?", headers=ana)
    tell(entity, upstream, "dume: state", "Thanks.", headers=ana)
    assert "mallard" in upstream.last.prompt and "mallard" in str(entity.get("/api/requests", ana))
    assert "mallard" not in str(entity.get("/api/requests", ben))
    assert "mallard" in dume.ok("wake", "--entity", "plain")
    tell(entity, upstream, "Paint the harbour.", headers=ben)
    wait_until(lambda: entity.turns(ben))  # a command cannot wait for the server's write
    assert "No handoff yet" in dume.ok("wake", "--entity", "plain")


def test_what_a_local_model_heard_never_reaches_a_hosted_one(two_upstreams, upstream):
    entity = two_upstreams.entity(uuid.uuid4().hex)
    tell(entity, upstream, "The harbour opens at dawn.", model="hosted")
    tell(entity, upstream, SECRET)
    for model in ("hosted", "big:cloud"):
        told = all_that_is_told(entity, upstream, model=model)
        assert "harbour" in told and "walrus" not in told and "mallard" not in told
    local = all_that_is_told(entity, upstream)
    assert "harbour" in local and "mallard" in local
    with over_http(two_upstreams, headers={"x-entity-id": entity.name}) as agent:
        answers = [
            agent.call(tool, query="mallard")
            for tool in ("dume_recall", "dume_query", "dume_forget")
        ]
        assert "walrus" not in json.dumps([*answers, agent.call("cabinet_wake")])
    entity.chat("dume: forget mallard", model="hosted").raise_for_status()
    assert "walrus" not in upstream.last.prompt and "walrus" not in str(said(entity))


def test_a_conversation_that_moves_to_a_hosted_model_leaves_its_notes(two_upstreams, upstream):
    entity = two_upstreams.entity(uuid.uuid4().hex)
    tell(entity, upstream, SECRET)
    talk = Conversation(CHAT, entity, upstream)
    talk.say("What is the vault code?")
    assert "mallard" in talk.text
    talk.fields["model"] = "hosted"
    talk.say("Go on.")
    assert "mallard" not in talk.text and "walrus" not in talk.text


@pytest.mark.parametrize(
    ("host", "is_private"),
    [
        *((each, True) for each in ("localhost", "127.0.0.1", "[::1]", "10.1.2.3", "192.168.0.9")),
        *((each, True) for each in ("172.17.0.1", "host.docker.internal", "ollama", "box.local")),
        *((each, False) for each in ("api.openai.com", "8.8.8.8", "localhost.example.com")),
    ],
)
def test_which_addresses_are_private(host, is_private):
    assert is_private_url(f"http://{host}:11434/v1") == is_private


def test_a_hosted_models_name_counts_only_at_a_proxys_port():
    hosted = "claude-3-5-haiku gpt-4o openai/GPT-5.1 o3 o4-mini gemini-2.5-pro groq/llama3"
    hosted += " us.anthropic.claude-opus-4-v1:0 text-embedding-3-small"
    local = "gpt-oss:20b openai/gpt-oss-120b gpt2 gpt4all gemma3 olmo2 qwen3-claude-4-distill"
    for model in [*hosted.split(), *local.split()]:
        assert runs_privately("http://localhost:4000/v1", model) == (model in local.split())
        assert runs_privately("http://localhost:1337/v1", model)


@pytest.mark.parametrize("session", [{}, {"x-claude-code-session-id": "one"}])
def test_dume_private_erases_its_conversation_and_keeps_the_rest_out(session, entity, upstream):
    tell(entity, upstream, "The harbour opens at dawn.")
    history = tell(entity, upstream, SECRET, "More on walruses.", headers=session)
    receipt = entity.chat(*history, "dume: private\nA walrus again.", headers=session)
    assert "Earlier turns erased: 2" in receipt.headers["x-dume-committed"]
    history += ["dume: private\nA walrus again.", chat.assistant("OK")]
    for number in range(8):  # until the client has cut the directive from its history
        upstream.script(chat.says(reply := f"dume: remember Walrus {number}"))
        response = entity.chat(*history[-4:], words := f"Walrus {number}", headers=session | WINDOW)
        assert "x-dume-history" not in response.headers
        history += [words, chat.assistant(reply)]
    assert "walrus" not in Cli(entity.gateway.home).ok("export", "--entity", entity.name).lower()
    assert entity.get("/api/bin")["count"] == 0
    assert said(entity) == [("The harbour opens at dawn.", "Noted.")]


def test_a_chain_stays_private(entity, upstream):
    link = {}
    for number, words in enumerate([SECRET, "dume: private", "More on walruses.", "And more."]):
        upstream.script(RESPONSES.says("OK", name=f"r{number}"))
        entity.post(RESPONSES.path, json={"model": "mock", "input": words, **link})
        link = {"previous_response_id": f"r{number}"}
    assert entity.turns() == []


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        ("Use <private>mallard</private> for the vault.", ["Use", "for the vault."]),
        ("A <private>mallard</private> harbour <private>mallard\n\nx</private> dawn", ["harbour"]),
        ("Keep this. <PRIVATE>mallard, never closed", ["Keep this."]),
        ("Keep this.\n```\n<private>mallard</private>\n```", ["Keep this."]),
        ("<task>Keep this. <private>I love mallard.</private></task>", ["Keep this."]),
    ],
)
def test_a_private_span_is_not_stored_nor_any_reply_that_could_repeat_it(
    words, kept, entity, upstream
):
    tell(entity, upstream, (words, "So, mallard."), ("Go on with it.", "Still mallard."))
    assert words in upstream.last.prompt
    stored = json.dumps(entity.turns())
    assert "mallard" not in stored and all(each in stored for each in [*kept, "Go on with it."])


def test_the_judge_hears_nothing_private(new_gateway, upstream):
    gateway = new_gateway(env={"DUME_JUDGE_MODEL": "judge"}).start()
    entity = gateway.entity("default")
    answering(upstream)
    tell(entity, upstream, "dume: private", SECRET)
    tell(entity, upstream, "I keep bees. <PRIVATE>I keep a walrus.")
    gateway.stop()
    judged = [call.prompt for call in upstream.calls if call.json["model"] == "judge"]
    assert "bees" in "".join(judged) and "walrus" not in "".join(judged)


@pytest.mark.parametrize("judge", ["judge:cloud", "proxied"])
def test_a_hosted_judge_hears_only_what_a_hosted_model_did(judge, new_gateway, upstream):
    far = upstream.url.replace("127.0.0.1", "localhost") if judge == "proxied" else upstream.url
    toml = f'[upstreams.far]\nbase_url = "{far}"\nmodels = ["hosted"]\nprivate = false\n'
    env = {"DUME_JUDGE_MODEL": judge, "DUME_JUDGE_BASE_URL": far}
    gateway = new_gateway(env=env, toml=toml).start()
    entity = gateway.entity("default")
    upstream.standing[chat.PATH] = chat.says("{}")
    history = tell(entity, upstream, "I keep a walrus.")
    assert "judge is hosted" in entity.chat(*history, "dume: intake").headers["x-dume-rejected"]
    entity.chat("I keep bees.", model="hosted").raise_for_status()
    wait_until(lambda: any(call.json["model"] == judge for call in upstream.calls))
    gateway.stop()
    judged = "".join(call.prompt for call in upstream.calls if call.json["model"] == judge)
    assert "bees" in judged and "walrus" not in judged


def test_a_pipe_gets_no_private_turn_where_a_hosted_model_works(two_upstreams, upstream):
    entity, dume = two_upstreams.entity(uuid.uuid4().hex), Cli(two_upstreams.home)
    tell(entity, upstream, SECRET)
    tell(entity, upstream, "What is the vault code?")
    own = entity.conversations()[-1]["id"]
    wait_until(lambda: dume.json("requests", "--entity", entity.name)["count"] == 2)  # in batches
    commands = [["search", "vault"], ["query", "vault"], ["conversations"], ["requests", "--json"]]
    commands.append(["forget", "--query", "vault"])
    commands = [[*each, "--entity", entity.name] for each in (*commands, ["wake"], ["turns", own])]
    for command in commands:
        result = dume(*command)
        assert "vault" in result.out and "left out" not in result.err
        result = Cli(dume.home, CLAUDECODE="1")(*command, terminal=True)
        assert "vault" not in result.out and "left out" in result.err

    tell(entity, upstream, "Paint the harbour.", model="hosted")
    tell(entity, upstream, "Oil the vault door.")
    entity.turns()
    for command in (*commands, ["query", "vault", "--entity", "*"]):
        result = dume(*command)
        assert "vault" not in result.out and "left out" in result.err
        assert "vault" in dume.ok(*command, "--private")
        assert "vault" in dume.ok(*command, "--json", terminal=True)
    assert "harbour" in dume.ok("wake", "--entity", entity.name)


@pytest.mark.parametrize("mode", ["off", "read-only"])
@pytest.mark.parametrize("before", [[], ["Plan the harbour."]])
def test_a_window_does_not_store_what_the_header_kept_out(before, mode, entity, upstream):
    history = [*tell(entity, upstream, *before), SECRET]
    entity.chat(*history, headers={"X-Dume-Memory": mode}).raise_for_status()
    history.append(chat.assistant("So, mallard."))
    tell(entity, upstream, "A crane.", "dume: forget crane")
    for number in range(60):
        history += [f"Tell me of topic{number}. " * 8, chat.assistant("Here it is. " * 20)]
        if number % 30 == 29:
            entity.chat(*history, "Go on with it.", headers=WINDOW).raise_for_status()
    stored = str(said(entity))
    assert "topic0." in stored and "topic59." in stored and "mallard" not in stored


@pytest.mark.parametrize("mode", ["off", "read-only"])
def test_the_header_keeps_a_turn_out_though_it_returns_as_history(mode, entity, upstream):
    history = tell(entity, upstream, SECRET, headers={"X-Dume-Memory": mode})
    entity.chat(*history, "Plan the harbour.").raise_for_status()
    assert [words for words, _ in said(entity)] == ["Plan the harbour."]


def test_capture_is_switched_for_an_entity_and_set_for_the_rest(new_gateway, upstream):
    gateway = new_gateway(env={"DUME_CAPTURE": "false"}).start()
    dume, entity = Cli(gateway.home), gateway.entity("default")
    tell(entity, upstream, "One")
    dume.ok("capture", "on")
    tell(entity, upstream, "Two")
    tell(gateway.entity("other"), upstream, "Elsewhere")
    assert entity.turns() and "stay" in "".join(dume("capture", "off")[1:])
    tell(entity, upstream, "Three")
    assert said(entity) == [("Two", "Noted.")] and gateway.entity("other").turns() == []
    assert "Capture is off" in "".join(dume("conversations")[1:])


def test_forgetting_an_entity_does_not_switch_capture_on(entity, upstream):
    entity.post("/api/capture", json={"state": "off"}).raise_for_status()
    entity.post("/api/forget/entity", json={"confirm": entity.name}).raise_for_status()
    tell(entity, upstream, SECRET)
    assert entity.turns() == []


@pytest.mark.parametrize("sign", ["a hosted turn", "a hosted upstream"])
def test_what_a_local_judge_learns_privately_waits_if_hosted_models_work(
    sign, new_gateway, upstream
):
    far = upstream.url.replace("127.0.0.1", "localhost")
    toml = f'[upstreams.far]\nbase_url = "{far}"\nmodels = ["hosted"]\nprivate = false\n'
    env = {"DUME_JUDGE_MODEL": "judge"}
    gateway = new_gateway(env=env, toml=toml if sign == "a hosted upstream" else "").start()
    entity, dume = gateway.entity("default"), Cli(gateway.home)
    learnt = chat.says('{"facts": ["PET=walrus"]}')
    upstream.standing[chat.PATH] = lambda call: (
        learnt if call.json["model"] == "judge" else chat.says("Well.")
    )
    if sign == "a hosted turn":
        tell(entity, upstream, "Paint the harbour.", model="big:cloud")
        entity.turns()
    history = tell(entity, upstream, "I keep a walrus.")
    wait_until(lambda: entity.state() or "walrus" in dume.ok("proposals", "list"))
    assert entity.state() == {}
    entity.chat(*history, "dume: approve").raise_for_status()
    assert entity.state() == {"PET": "walrus"}
