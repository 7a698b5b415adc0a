import hashlib
import json
import random
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support import chat
from tests.support.apis import APIS, CHAT, MESSAGES, serve_all
from tests.support.gateway import Gateway, error_of
from tests.support.replies import encode, json_reply

every_api = pytest.mark.parametrize("api", APIS, ids=repr)
WINDOW = {"X-Dume-History": "window"}
SYSTEM, BUDGET_BYTES = "Be brief.", 2000 * 4
CLIENTS = json.loads((Path(__file__).parents[1] / "cases/clients.json").read_bytes())
NEEDLE = "The staging cluster is called Marmalade."


@pytest.fixture(autouse=True)
def all_apis(upstream):
    serve_all(upstream)


def filler(turns, start=0):
    return [
        message
        for n in range(start, start + turns)
        for message in (
            chat.user(f"Please tell me about topic{n} and how it relates to the weather. " * 2),
            chat.assistant(f"Here is the answer on topic{n}, at some length and in detail. " * 3),
        )
    ]


def send(api, entity, history, headers=WINDOW, **fields):
    body = api.body(SYSTEM, history, **fields)
    return entity.post(api.path, json=body, headers=headers).raise_for_status()


def beyond(api, upstream, active):
    return sum(len(text.encode()) for _, text in api.seen(upstream.last.json)) - len(
        SYSTEM + active
    )


def stored_messages(entity):
    return [text for turn in entity.turns() for text in (turn["user"], turn["assistant"]) if text]


@every_api
def test_a_conversation_met_half_way_is_cut_and_its_past_recalled(api, entity, upstream):
    entity.set(DB="postgres")
    question = "What is the staging cluster called?"
    opening = [*filler(1, 900), chat.user(NEEDLE), chat.assistant("Noted.")]
    response = send(api, entity, [*opening, *filler(150), chat.user(question)])
    seen = api.seen(upstream.last.json)
    assert (response.headers["x-dume-history"], response.headers["x-dume-prompt"]) == (
        "window",
    ) * 2
    assert beyond(api, upstream, question) <= BUDGET_BYTES
    assert seen[0][1].startswith(SYSTEM)
    assert api.told(upstream.last.json) == {"DB": "postgres"}
    assert "topic149" in seen[-2][1]
    assert seen[-1][1].startswith(question)
    assert f'"{NEEDLE}"' in seen[-1][1]


def test_a_conversation_met_half_way_fills_its_window_at_once(entity, upstream):
    question = "Could Marmalade survive an earthquake, a flood and a long blackout?"
    opening = [*filler(1, 900), chat.user(NEEDLE), chat.assistant("It runs in Oslo.")]
    send(CHAT, entity, [*opening, *filler(150), chat.user(question)])
    note = upstream.last.messages[-1]["content"]
    assert NEEDLE in note and "It runs in Oslo." in note


def test_a_window_is_not_filled_with_questions_that_had_no_answer(entity, upstream):
    answered, dropped = "Where does Marmalade run?", "Who pays for Marmalade?"
    opening = [*filler(1, 900), chat.user(dropped), chat.user(answered), chat.assistant("In Oslo.")]
    send(CHAT, entity, [*opening, *filler(150), chat.user("Is Marmalade safe from floods?")])
    note = upstream.last.messages[-1]["content"]
    assert answered in note and "In Oslo." in note
    assert dropped in stored_messages(entity) and dropped not in note


def test_history_is_whole_unless_a_window_is_asked_for(entity, upstream):
    history = [*filler(60), chat.user("Go on.")]
    for headers in ({}, {"X-Dume-History": "full"}, WINDOW | {"X-Dume-Memory": "read-only"}):
        assert "x-dume-history" not in send(CHAT, entity, history, headers).headers
        assert upstream.last.messages[1:] == history
    assert stored_messages(entity)[0] == "Go on." and len(entity.turns()) == 1
    assert "window" in error_of(entity.chat("Hi", headers={"X-Dume-History": "short"}), 400)


@every_api
def test_the_window_moves_seldom_and_the_prompt_only_grows_between(api, entity, upstream):
    history, prompts = [*filler(1, 900), chat.user(NEEDLE), chat.assistant("Noted.")], []
    for asked, answer in zip(*[iter(filler(50))] * 2, strict=True):
        upstream.script(api.says(answer["content"]))
        send(api, entity, [*history, asked])
        assert beyond(api, upstream, asked["content"]) <= BUDGET_BYTES
        history += [asked, answer]
        prompts.append(api.seen(upstream.last.json))
    steps = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(prompts))
    assert 2 <= steps <= 4
    send(api, entity, [*history, chat.user("Remind me, what is our staging cluster called?")])
    assert NEEDLE in api.seen(upstream.last.json)[-1][1]


@pytest.mark.parametrize("capture", ["on", "off"])
def test_dropped_turns_are_stored_once_and_stay_forgotten(capture, entity, upstream):
    entity.post("/api/capture", json={"state": capture}).raise_for_status()
    upstream.script(chat.says("Fine."), chat.says("Fine."))
    history = [*filler(40), chat.user("Go on.")]
    send(CHAT, entity, history)
    stored = entity.turns()
    task, reply, *window = upstream.last.messages[1:]
    assert (task, reply["role"], window[0]["role"]) == (history[0], "assistant", "user")
    newest = ["Go on.", "Fine."] if capture == "on" else []
    assert stored_messages(entity) == [each["content"].strip() for each in history[:-1]] + newest
    entity.post("/api/forget", json={"ids": [stored[5]["id"]]}).raise_for_status()
    send(CHAT, entity, history)
    assert entity.turns() == stored[:5] + stored[6:]


def test_files_tool_output_secrets_and_recalled_text_are_not_stored(entity):
    opening = [
        chat.user('Read it.\n<file_content path="a">FROM_FILE</file_content>'),
        *chat.tool_exchange("FROM_TOOL"),
        chat.assistant(
            "Done. [DUME_RECALL] x\n- FROM_RECALL\n[/DUME_RECALL] DB_PASSWORD=hunter2-abc"
        ),
    ]
    send(CHAT, entity, [*opening, *filler(40), chat.user("Go on.")])
    stored = "\n".join(stored_messages(entity))
    assert "Read it." in stored
    assert "Done." in stored
    assert "FROM_" not in stored
    assert "hunter2" not in stored


@every_api
def test_calls_keep_their_results_and_a_tool_loop_its_task(api, entity, upstream):
    chance, history = random.Random(3), []
    for turn in range(25):
        history.append(chat.user(f"Task{turn}: " + "do it " * chance.randrange(1, 60)))
        task = len(history) - 1
        for _ in range(chance.randrange(4)):
            history += api.tool_exchange("output " * chance.choice([5, 50, 2000]))
            send(api, entity, history)
            sent = [m for m in upstream.last.json[api.listed] if m.get("role") != "system"]
            assert sent[0]["content"].startswith("Task")
            assert sent[task - len(history)]["content"].startswith(f"Task{turn}:")
        history.append(chat.assistant(f"Finished task {turn}."))
    assert len(sent) < len(history) // 2


def test_instructions_sent_as_user_messages_stay(entity, upstream):
    rules = chat.user("# AGENTS.md\n<INSTRUCTIONS>\nAlways write tests first.\n</INSTRUCTIONS>")
    send(CHAT, entity, [rules, *filler(60), chat.user("Go on.")])
    assert upstream.last.messages[1] == rules
    assert len(upstream.last.messages) < 20


@pytest.mark.parametrize("by_directive", [True, False])
def test_flush_starts_the_window_anew(by_directive, entity, upstream):
    upstream.script(chat.says("Noted."))
    send(CHAT, entity, [chat.user(NEEDLE)])
    if not by_directive:
        entity.post("/api/flush", json={}).raise_for_status()
    said = chat.user("dume: flush" if by_directive else "Next.")
    history = [chat.user(NEEDLE), chat.assistant("Noted."), said]
    upstream.script(chat.says("Fine."))
    send(CHAT, entity, history)
    kept = [said] if by_directive else history  # only the human can end the task
    assert upstream.last.messages[1:] == kept
    send(CHAT, entity, [*history, chat.assistant("Fine."), chat.user("More.")])
    assert upstream.last.messages[1] == kept[0]
    assert stored_messages(entity)[:2] == [NEEDLE, "Noted."]


def checks_signatures(request):
    body = request.json

    def signature(count):
        before = MESSAGES.seen({**body, "messages": body["messages"][:count]})
        return hashlib.sha256(encode(before)).hexdigest()

    for count, message in enumerate(body["messages"]):
        first = message["content"][0]
        if isinstance(first, dict) and first.get("signature", signature(count)) != signature(count):
            return json_reply({"type": "error"}, 400)
    return MESSAGES.says("Well. " * 100, thought="Hm.", signature=signature(len(body["messages"])))


def test_no_thinking_is_sent_that_a_step_invalidated(entity, upstream):
    upstream.standing[MESSAGES.path], history = checks_signatures, []
    for turn in range(24):
        history.append(chat.user(f"Question {turn}"))
        entity.set(TURN=turn // 5)
        response = send(MESSAGES, entity, history, thinking={"type": "adaptive"})
        history.append(chat.assistant(response.json()["content"]))
    assert len(upstream.last.messages) < 24
    assert sum(b'"signature"' in call.body for call in upstream.calls) >= 20
    assert not any(b"block_binding" in call.body for call in upstream.calls)


def test_counting_tokens_counts_the_window_and_stores_nothing(entity, upstream):
    body = MESSAGES.body(SYSTEM, [*filler(100), chat.user("Go on.")], model="dume-echo")
    counted = entity.post("/v1/messages/count_tokens", json=body, headers=WINDOW).json()
    assert counted["input_tokens"] < 2000
    assert entity.turns() == []


def test_settings_turn_it_on_for_an_entity_or_an_upstream(upstream, tmp_path):
    toml = (
        'window_entities = ["support-*"]\nwindow_budget = 300\n'
        f'[upstreams.small]\nbase_url = "{upstream.url}"\nmodels = ["small"]\nhistory = "window"\n'
    )
    history = [*filler(8), chat.user("Go on.")]
    with closing(Gateway(tmp_path, upstream.url, toml=toml)) as gateway:
        gateway.start()
        for name, model, cut in (("support-1", "mock", 1), ("x", "small", 1), ("x", "mock", 0)):
            send(CHAT, gateway.entity(name), history, {}, model=model)
            assert (beyond(CHAT, upstream, "Go on.") <= 300 * 4) == cut


def test_a_client_that_cuts_its_own_history_has_each_turn_stored_once(entity):
    for start in range(3):
        send(CHAT, entity, [*filler(40, start), chat.user("Go on.")])
    stored = [each for each in stored_messages(entity) if "topic" in each]
    assert len(stored) == len(set(stored)) > 70


def test_a_directive_in_a_dropped_turn_does_not_outlast_what_it_saved(entity, upstream):
    history = filler(1, 900)
    for said, answer in (
        ("dume: set db=postgres", "dume: set pet=wombat"),
        ("Note this.\ndume: remember My locker code is kestrel.", "Noted."),
    ):
        upstream.script(chat.says(answer))
        send(CHAT, entity, [*history, chat.user(said)])
        history += [chat.user(said), chat.assistant(answer)]
    entity.set(db="sqlite")
    memories = entity.get("/api/memories")["memories"]
    forgetting = {"keys": ["pet"], "ids": [each["id"] for each in memories]}
    assert entity.post("/api/forget", json=forgetting).json()["forgotten"] == 2
    send(CHAT, entity, [*history, *filler(40), chat.user("Which db, pet and locker code?")])
    assert not [each for each in ("postgres", "wombat", "kestrel") if each in upstream.last.prompt]
    assert "Note this." in stored_messages(entity)


@every_api
def test_a_tool_loop_that_is_interrupted_keeps_its_task(api, entity, upstream):
    history = [*filler(3), chat.user("Port the parser.")]
    for aside in ("Attached image from the tool:", "Use tabs, please."):
        history += [*api.tool_exchange("output " * 2000), chat.user(aside)]
        send(api, entity, history)
        spoken = [text for role, text in api.seen(upstream.last.json) if role != "system"]
        assert spoken[0] == history[0]["content"]
        assert spoken[-2] == "Port the parser." and spoken[-1].startswith(aside)


def test_notes_in_a_tool_loop_do_not_overfill_the_window(entity, upstream):
    history = [*filler(1), chat.user("Hello " * 950), chat.assistant("Hi."), chat.user("Work.")]
    for step in range(3):
        send(CHAT, entity, history)
        active = "".join(chat.text_of(each) for each in history[4:])
        assert beyond(CHAT, upstream, active) <= BUDGET_BYTES
        history += chat.tool_exchange("Done.")
        entity.set(**{f"KEY_{n}": "x" * 100 for n in range(12)})
        body = {"entity_id": entity.name, "title": f"Rule {step}", "move": "Take care. " * 90}
        assert step or entity.post("/api/cabinet/rules", json=body).is_success


@pytest.mark.parametrize(("seed", "api"), list(enumerate(APIS)), ids=repr)
def test_any_conversation_keeps_to_the_budget_and_loses_no_turn(api, seed, entity, upstream):
    chance, history, said, state = random.Random(seed), [], [], {}

    def words(name):
        said.append(f"{name}{len(said)}x")
        return f"{said[-1]} " + "wörd " * chance.choice([1, 20, 100, 600])

    def check(active):
        if chance.random() < 0.4:
            state[key := f"FACT_{chance.randrange(3)}"] = f"v{len(history)}" + "x" * chance.choice(
                [1, 300]
            )
            entity.set(**{key: state[key]})
        upstream.script(api.says(reply := words("answer")))
        send(api, entity, history)
        body, own = upstream.last.json, api.seen(api.body(None, history[active:]))
        assert beyond(api, upstream, "".join(text for _, text in own)) <= BUDGET_BYTES
        assert api.told(body) == state
        sent = [each for each in body[api.listed] if each.get("role") != "system"]
        assert sent[0]["content"].startswith("asked") and len(sent) >= len(history) - active
        return reply

    for _ in range(16):
        history.append(chat.user(words("asked")))
        active = len(history) - 1
        for _ in range(chance.choice([0, 0, 1, 2])):
            check(active)
            said.pop()
            history += api.tool_exchange("output " * chance.choice([5, 300]))
        history.append(chat.assistant(check(active)))
    kept = "".join(stored_messages(entity)) + api.text(upstream.last.json)
    assert [each for each in said[:-1] if each not in kept] == []


def test_each_client_keeps_its_instructions_and_active_turn(new_entity, upstream):
    cut = 0
    for case in CLIENTS:
        api, body = next(each for each in APIS if each.path == case["route"]), case["body"]
        if not isinstance(listed := body[api.listed], list):
            continue
        roles = [each.get("role") for each in listed]
        opening = (
            3 if case["client"].startswith("codex") else int(roles[0] in ("system", "developer"))
        )
        longer = body | {api.listed: [*listed[:opening], *filler(25), *listed[opening:]]}
        new_entity().post(api.path, json=longer, headers=WINDOW).raise_for_status()
        sent, own = api.text(upstream.last.json), api.seen(body)
        cut += len(upstream.last.json[api.listed]) < len(longer[api.listed])
        assert [text for _, text in own if text not in sent] == [], case["name"]
    assert cut >= len(CLIENTS) - 1
