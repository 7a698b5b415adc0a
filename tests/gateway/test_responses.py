"""What is particular to OpenAI's Responses API, through its SDK."""

import uuid
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection

import openai
import pytest

from tests.support import chat
from tests.support.apis import RESPONSES, sdk, told
from tests.support.gateway import wait_until
from tests.support.replies import CUT, Gate, encode


class Keeper:
    """An upstream that keeps chains as OpenAI does: input items are inherited, instructions not."""

    def __init__(self):
        self.kept, self.breaks = {}, False

    def __call__(self, request):
        body, name = request.json, f"resp_{uuid.uuid4().hex}"
        given = body.get("input") or []
        inherited = self.kept.get(body.get("previous_response_id") or body.get("conversation"), [])
        items = inherited + ([chat.user(given)] if isinstance(given, str) else given)
        self.text = RESPONSES.text({**body, "input": items})
        self.kept[body.get("conversation") or name] = [*items, chat.assistant("OK")]
        reply = RESPONSES.says("OK", streamed=bool(body.get("stream")), name=name)
        return replace(reply, steps=(*reply.steps[:-1], CUT)) if self.breaks else reply

    @property
    def told(self):
        return told([self.text])


@pytest.fixture
def keeper(upstream):
    upstream.standing[RESPONSES.path] = keeper = Keeper()
    return keeper


@pytest.fixture
def calls(gateway, entity, keeper):
    client = sdk(openai, gateway.url).with_options(default_headers={"X-Entity-ID": entity.name})
    return client.responses


@pytest.fixture
def ask(calls):
    def ask(words, after=None, **fields):
        return calls.create(model="mock", input=words, previous_response_id=after, **fields).id

    return ask


def test_string_input_stays_a_string_and_may_come_back_as_a_list(ask, entity, upstream):
    ask("dume: set DB=alpha")
    first = upstream.last.json
    assert first["input"] == "dume: set DB=alpha" and "DB=alpha" in first["instructions"]
    entity.set(DB="beta")
    ask([chat.user("dume: set DB=alpha"), chat.assistant("OK"), chat.user("Go on")])
    assert upstream.last.json["instructions"] == first["instructions"]
    assert RESPONSES.told(upstream.last.json) == {"DB": "beta"}


@pytest.mark.parametrize("opening", [[], [chat.system("Be brief.")]], ids=["bare", "system item"])
def test_state_does_not_pile_up_in_a_chain(opening, ask, keeper, entity):
    entity.set(DB="alpha")
    last = ask([*opening, chat.user("Hello")])
    for value in ("alpha", "beta", "beta", "beta", "alpha", "alpha"):
        entity.set(DB=value)
        before, last = keeper.text, ask("Go on", last)
        assert keeper.text.startswith(before) and keeper.told == {"DB": value}
    counts = [keeper.text.count(each) for each in ("[DUME_STATE", "[DUME_UPDATE")]
    assert counts == [1, 2]


def test_a_streamed_response_can_be_continued(calls, ask, keeper, entity):
    with calls.stream(model="mock", input="dume: set DB=alpha") as events:
        last = events.get_final_response().id
    entity.set(DB="beta")
    before = keeper.text
    ask("Go on", last)
    assert keeper.text.startswith(before) and keeper.told == {"DB": "beta"}


@pytest.mark.parametrize("fields", [{}, {"conversation": None}], ids=["plain", "null conversation"])
def test_each_branch_of_a_chain_is_told(fields, ask, keeper, entity):
    root = ask("dume: set DB=alpha")
    entity.set(DB="beta")
    for words in ("One way", "Another"):
        ask(words, root, **fields)
        assert keeper.told == {"DB": "beta"}


@pytest.mark.parametrize("given", [[], None, openai.omit], ids=["empty", "null", "absent"])
def test_a_chain_with_no_new_input_is_still_told(given, ask, keeper, entity):
    last = ask("dume: set DB=beta", ask("dume: set DB=alpha"))
    entity.set(DB="gamma")
    ask(given, last)
    assert keeper.told == {"DB": "gamma"}


def test_a_flushed_chain_has_its_old_notes_corrected(ask, keeper):
    last = ask("dume: set DB=beta\ndume: set REGION=eu", ask("dume: set DB=alpha"))
    ask("dume: set DB=gamma\ndume: unset REGION\ndume: flush", last)
    assert keeper.told == {"DB": "gamma", "REGION": None}
    assert keeper.text.count("[DUME_STATE") == 1


def test_a_chain_that_lost_its_pin_has_its_old_notes_corrected(calls, ask, keeper, entity):
    last = ask("dume: set DB=beta\ndume: set REGION=eu", ask("dume: set DB=alpha"))
    unpinned = ask("Go on", last, extra_headers={"X-Dume-Memory": "off"})
    raw = calls.with_raw_response.create(
        model="mock", input="dume: set DB=gamma\ndume: unset REGION", previous_response_id=unpinned
    )
    assert raw.headers["x-dume-prompt"] == "lost"
    assert keeper.told == {"DB": "gamma", "REGION": None}
    notes = keeper.text.count("[DUME_UPDATE")
    ask("Go on", raw.parse().id)
    assert keeper.text.count("[DUME_UPDATE") == notes


def test_a_lost_chain_corrects_a_key_that_had_left_the_block(ask, keeper, entity):
    last = ask("dume: set OLD=alpha", ask("Hello"))
    entity.set(**{f"KEY_{number}": "x" for number in range(200)})
    last = ask("Go on", ask("Go on", last, extra_headers={"X-Dume-Memory": "off"}))
    ask("dume: unset OLD", last)
    assert keeper.told["OLD"] is None


def test_a_conversation_is_corrected_after_a_turn_that_broke_off(calls, ask, keeper, entity):
    options = {"conversation": f"conv_{entity.name}"}
    ask("dume: set DB=alpha", **options)
    ask("Go on", **options)
    assert keeper.text.count("[DUME_") == 1
    keeper.breaks = True
    with pytest.raises(openai.APIError):
        list(calls.create(model="mock", input="dume: set DB=beta", stream=True, **options))
    keeper.breaks = False
    entity.set(DB="alpha")
    ask("Go on", **options)
    assert keeper.told == {"DB": "alpha"}


def test_a_conversation_is_corrected_after_its_client_left_early(ask, keeper, entity, upstream):
    options = {"conversation": f"conv_{entity.name}"}
    ask("dume: set DB=alpha", **options)
    upstream.script(lambda request: keeper(request).after(Gate()))
    body = encode({"model": "mock", "input": "dume: set DB=beta", **options})
    with closing(HTTPConnection("127.0.0.1", entity.gateway.port)) as client:
        client.request("POST", RESPONSES.path, body, entity.headers)
        wait_until(lambda: keeper.told == {"DB": "beta"})
    assert upstream.last.hung_up.wait(5)
    entity.set(DB="alpha")
    ask("Go on", **options)
    assert keeper.told == {"DB": "alpha"}


def test_an_echo_does_not_count_as_telling_a_conversation(calls, ask, keeper, entity):
    options = {"conversation": f"conv_{entity.name}"}
    ask("dume: set DB=alpha", **options)
    ask("dume: set DB=beta", **options)
    calls.create(model="dume-echo", input="dume: set DB=gamma", **options)
    ask("Go on", **options)
    assert keeper.told == {"DB": "gamma"}


def test_a_note_follows_a_result_that_holds_no_text(ask, entity, upstream):
    history, sent = [chat.user("Look")], []
    for value in ("alpha", "beta", "gamma"):
        entity.set(DB=value)
        ask(history, store=False)
        before, sent = sent, upstream.last.json["input"]
        assert sent[: len(before)] == before
        assert [item for item in sent if item in history] == history
        assert value in str(sent[-1] if before else upstream.last.json["instructions"])
        output = {"type": "computer_screenshot", "file_id": "file_1"}
        history += [
            {"type": "computer_call", "call_id": value},
            {"type": "computer_call_output", "call_id": "call", "output": output},
        ]


def test_dume_echo_works_with_the_stream_helper(calls, upstream):
    options = {"model": "dume-echo", "input": "dume: set DB=alpha"}
    with calls.stream(**options) as events:
        text = "".join(each.delta for each in events if each.type == "response.output_text.delta")
        assert events.get_final_response().output_text == text
    whole = openai.types.responses.Response.model_validate(calls.create(**options).to_dict())
    assert whole.output_text == text and told([text]) == {"DB": "alpha"}
    assert not upstream.calls
