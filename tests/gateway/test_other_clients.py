"""What the Responses and Messages APIs share, and clients that run `!set` in a shell."""

import json
from dataclasses import replace
from pathlib import Path

import anthropic
import openai
import pytest

from tests.support import chat
from tests.support.apis import APIS, MESSAGES, RESPONSES, Conversation, serve_all
from tests.support.replies import CUT, event, events_in, json_reply

CASES = json.loads((Path(__file__).parents[1] / "cases/clients.json").read_text(encoding="utf-8"))
BY_PATH = {api.path: api for api in APIS}
SDK_ERRORS = (openai.APIError, anthropic.APIError)
SAVING = "Noted.\ndume: set town=Łódź🌲\n"

both_apis = pytest.mark.parametrize("api", [RESPONSES, MESSAGES], ids=repr)
both_ways = pytest.mark.parametrize("streamed", [False, True])


@pytest.fixture(autouse=True)
def all_apis(upstream):
    serve_all(upstream)


def cases(chosen):
    return pytest.mark.parametrize("case", [*filter(chosen, CASES)], ids=lambda case: case["name"])


def hello(api, **fields):
    return api.body("Be brief.", [chat.user("Hello")], **fields)


@cases(lambda case: case["route"] != chat.PATH)
def test_a_client_commits_only_what_its_human_typed(case, entity, upstream):
    api = BY_PATH[case["route"]]
    entity.post(api.path, json=case["body"], headers=case["headers"]).raise_for_status()
    assert entity.state() == case["commits"] == api.told(upstream.last.json)
    received = iter(api.seen(upstream.last.json))
    for role, text in api.seen(case["body"]):
        assert any(seen[0] == role and seen[1].startswith(text) for seen in received)


@cases(bool)
def test_the_model_hears_when_a_shell_took_the_directive(case, entity, upstream):
    api = BY_PATH[case["route"]]
    entity.post(api.path, json=case["body"], headers=case["headers"]).raise_for_status()
    expected = case["name"].endswith("bang_ran_as_shell") or case["name"] == "aider/next_turn"
    assert ("shell command" in api.seen(upstream.last.json)[-1][1]) == expected


def test_the_shell_notice_is_given_once_and_replayed(entity, upstream):
    talk = Conversation(RESPONSES, entity, upstream)
    talk.say("<user_shell_command>\n<command>\nset a=b\n</command>\n</user_shell_command>", "Well?")
    talk.say("I see")
    assert talk.extends and talk.text.count("shell command") == 1


@both_apis
@both_ways
def test_the_assistants_directive_commits_and_its_bytes_pass(api, streamed, entity, upstream):
    reply = api.says(SAVING, streamed=streamed, thought="dume: set secret=thought\n")
    upstream.script(reply.split_at(*range(1, len(reply.body), 97)))
    assert entity.post(api.path, json=hello(api, stream=streamed)).content == reply.body
    assert entity.state() == {"TOWN": "Łódź🌲"}
    assert entity.registers()["TOWN"]["origin"] == "assistant"


@both_apis
@both_ways
def test_a_reply_cut_short_writes_nothing(api, streamed, entity, upstream):
    upstream.script(api.says(SAVING, streamed=streamed, cut_short=True))
    api.send(entity, hello(api), streamed)
    assert entity.state() == {}


@both_apis
@pytest.mark.parametrize("source", ["instructions", "tool", "earlier turn"])
def test_an_echo_writes_nothing(api, source, entity, upstream):
    line = "dume: set admin=yes"
    history = {
        "instructions": [],
        "tool": api.tool_exchange(line),
        "earlier turn": [chat.assistant(line), chat.user("Go on")],
    }[source]
    system = line if source == "instructions" else None
    upstream.script(api.says(f"{line}\ndume: set <key>=<value>\ndume: set own=idea"))
    api.send(entity, api.body(system, [chat.user("I have an idea."), *history]))
    assert entity.state() == {"OWN": "idea"}


@both_apis
@pytest.mark.parametrize("ending", [(CUT,), ()], ids=["cut", "closed"])
def test_a_broken_stream_is_an_error_in_the_sdk(api, ending, entity, upstream):
    reply = api.says(SAVING, streamed=True)
    upstream.script(replace(reply, steps=(*reply.steps[:-2], reply.steps[-2][:30], *ending)))
    with pytest.raises(SDK_ERRORS, match="upstream"):
        api.send(entity, hello(api), streamed=True)
    assert entity.state() == {}


@both_apis
def test_an_error_event_passes_alone_and_writes_nothing(api, entity, upstream):
    reply = api.says(SAVING, streamed=True)
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
    upstream.script(replace(reply, steps=(*reply.steps[:-2], event(error, "error"))))
    events = events_in(entity.post(api.path, json=hello(api, stream=True)).content)
    assert [each for each in events if each["type"] == "error"] == [error]
    assert entity.state() == {}


@both_apis
@both_ways
def test_an_upstream_error_is_raised_as_itself(api, streamed, entity, upstream):
    refusal = json_reply({"type": "error", "error": {"message": "Slow down"}}, 429)
    upstream.script(refusal.with_headers({"retry-after": "7"}))
    with pytest.raises((openai.RateLimitError, anthropic.RateLimitError)) as caught:
        api.send(entity, hello(api), streamed)
    response = caught.value.response
    assert (response.content, response.headers["retry-after"]) == (refusal.body, "7")


@both_apis
def test_a_bad_request_is_refused_in_the_callers_shape(api, entity, upstream):
    with pytest.raises((openai.BadRequestError, anthropic.BadRequestError)) as caught:
        api.send(entity, api.body(None, [chat.user(7)]))
    body = caught.value.response.json()
    assert body.get("type") == ("error" if api is MESSAGES else None)
    assert body["error"]["type"] == "invalid_request_error"
    assert "content" in body["error"]["message"] and not upstream.calls
