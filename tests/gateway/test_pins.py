"""Each prompt of a conversation extends the one before, in all three APIs, through their SDKs."""

import shutil
from contextlib import closing

import anthropic
import pytest

from tests.support import chat
from tests.support.apis import (
    APIS,
    CHAT,
    MARKER,
    MESSAGES,
    RESPONSES,
    Conversation,
    sdk,
    serve_all,
    signing_upstream,
)
from tests.support.gateway import Gateway

every_api = pytest.mark.parametrize("api", APIS, ids=repr)
THINKING = {"type": "enabled", "budget_tokens": 1024}
UPSTREAMS = {
    "live": 'prompt = "live"',
    "user": 'placement = "user"',
    "small": "context_tokens = 200",
    "small-user": 'context_tokens = 200\nplacement = "user"',
}


@pytest.fixture(autouse=True)
def all_apis(upstream):
    serve_all(upstream)


@pytest.fixture(scope="module")
def configured(shared_upstream, tmp_path_factory):
    url = shared_upstream.url
    toml = "".join(
        f'[upstreams.{name}]\nbase_url = "{url}"\nmodels = ["{name}"]\n{lines}\n'
        for name, lines in UPSTREAMS.items()
    )
    with closing(Gateway(tmp_path_factory.mktemp("gateway"), url, toml=toml)) as gateway:
        yield gateway.start()


@pytest.fixture
def talk_to(configured, upstream, request):
    entity = configured.entity(request.node.name)
    entity.set(DB="alpha")
    return lambda api, model, **fields: Conversation(api, entity, upstream, model=model, **fields)


@every_api
@pytest.mark.parametrize("system", ["Be brief.", None])
def test_there_is_one_leading_instruction(api, system, entity, upstream):
    entity.set(DB="alpha")
    talk = Conversation(api, entity, upstream, system)
    assert talk.say("Hello") == "first"
    (role, text), rest = talk.prompts[0]
    assert (role, rest) == ("system", ("user", "Hello"))
    assert text.startswith("Be brief.\n\n[DUME_STATE" if system else "[DUME_STATE")


@pytest.mark.parametrize("role", ["system", "developer"])
@pytest.mark.parametrize("content", ["Be brief.", [RESPONSES.part("Be brief.")]])
def test_an_instruction_among_the_input_items_takes_the_block(role, content, entity, upstream):
    entity.set(DB="alpha")
    talk = Conversation(RESPONSES, entity, upstream, None)
    talk.say({"role": role, "content": content}, "Hello")
    assert "instructions" not in upstream.last.json
    assert [item["role"] for item in upstream.last.json["input"]] == [role, "user"]
    assert talk.told == {"DB": "alpha"}


def test_system_blocks_keep_their_place_and_markers(entity, upstream):
    entity.set(DB="alpha")
    system = [MESSAGES.part("A"), MESSAGES.part("B", **MARKER)]
    Conversation(MESSAGES, entity, upstream, system).say("Hello")
    *kept, added = upstream.last.json["system"]
    assert kept == system
    assert set(added) == {"type", "text"} and "DB=alpha" in added["text"]


def test_pins_are_shared_by_processes_outlive_them_and_may_be_lost(new_gateway, upstream):
    first = new_gateway().start()
    second = new_gateway(env={"DUME_HOME": str(first.home)}).start()
    talks = [Conversation(api, first.entity("shared"), upstream) for api in APIS]

    def each_says(gateway, value):
        entity = gateway.entity("shared")
        entity.set(DB=value)
        for talk in talks:
            talk.entity = entity
        renderings = {talk.say(f"Now for {len(talk.history)}") for talk in talks}
        assert all(talk.told == {"DB": value} for talk in talks)
        return renderings

    assert each_says(first, "alpha") == {"first"}
    assert each_says(second, "beta") == {"pinned"}
    assert all(talk.extends for talk in talks)
    second.stop()
    assert each_says(first.restart(), "gamma") == {"pinned"}
    assert all(talk.extends and "DB is now gamma" in talk.prompts[-1][-1][1] for talk in talks)
    first.stop()
    shutil.rmtree(first.home / "pins")
    assert each_says(first.start(), "delta") == {"lost"}
    assert not any("gamma" in talk.text for talk in talks)


@every_api
@pytest.mark.parametrize("opening", ["Hello", "Good day"], ids=["same opening", "other opening"])
def test_interleaved_conversations_each_keep_their_prefix(api, opening, entity, upstream):
    early, late = Conversation(api, entity, upstream), Conversation(api, entity, upstream)
    entity.set(DB="alpha")
    early.say("Hello", streamed=True)
    entity.set(DB="beta")
    late.say(opening)
    assert late.told == {"DB": "beta"} and "alpha" not in late.text
    for value in ("beta", "alpha", "gamma"):
        entity.set(DB=value)
        for talk in (early, late):
            assert talk.say("Go on", streamed=value == "alpha") == "pinned"
            assert talk.extends and talk.told == {"DB": value}


@every_api
def test_the_same_state_gives_the_same_bytes(api, entity, upstream):
    for value in ("alpha", "beta", "alpha"):
        entity.set(DB=value)
        Conversation(api, entity, upstream).say("Hello")
    assert upstream.calls[0].body == upstream.calls[2].body != upstream.calls[1].body


@every_api
def test_a_note_follows_a_tool_result_without_parting_it_from_its_call(api, entity, upstream):
    talk = Conversation(api, entity, upstream)
    entity.set(DB="alpha", REGION="eu")
    talk.say("Read it")
    entity.set(DB="beta")
    call, result = api.tool_exchange("The file.")
    assert talk.say(call, result) == "pinned"
    *_, sent_call, sent_result = upstream.last.json[api.listed]
    assert sent_call == call and sent_result.keys() == result.keys()
    assert str(sent_result).index("The file.") < str(sent_result).index(
        "[DUME_UPDATE] DB is now beta"
    )
    assert talk.say("dume: set REGION=us") == "pinned"
    assert talk.extends and talk.told == {"DB": "beta", "REGION": "us"}


@every_api
@pytest.mark.parametrize("marked_first", [True, False])
def test_moved_markers_and_respelled_content_keep_the_pin(api, marked_first, entity, upstream):
    talk = Conversation(api, entity, upstream)
    for turn in range(4):
        entity.set(TURN=turn)
        text = f"Question {turn}"
        plain, marked = chat.user(text), chat.user([api.part(text, **MARKER)])
        position = len(talk.history)
        assert talk.say(marked if marked_first else plain) == ("pinned" if turn else "first")
        assert talk.told == {"TURN": str(turn)} and (turn == 0 or talk.extends)
        talk.history[position] = plain if marked_first else marked


@every_api
def test_an_edit_keeps_what_came_before_it(api, entity, upstream):
    talk = Conversation(api, entity, upstream)
    for value in ("alpha", "beta", "gamma"):
        entity.set(DB=value)
        talk.say("Go on")
    talk.history[2] = chat.user("Something else")
    assert talk.say("And now?") == "pinned"
    assert talk.prompts[-1][:2] == talk.prompts[0]
    assert talk.told == {"DB": "gamma"} and "beta" not in talk.text


@every_api
def test_a_flush_and_too_many_notes_render_afresh(api, entity, upstream):
    talk = Conversation(api, entity, upstream)
    entity.set(DB="alpha")
    talk.say("Hello")
    entity.set(DB="beta")
    assert talk.say("dume: flush") == "flushed"
    assert talk.told == {"DB": "beta"} and "alpha" not in talk.text
    renderings = []
    for letter in "xyz":
        entity.set(DB=f"{letter} " * 250 + "end")
        renderings.append(talk.say("Go on"))
    assert renderings == ["pinned", "pinned", "budget"]
    assert "DUME_UPDATE" not in talk.text and talk.told["DB"].startswith("z z")
    assert talk.say("Go on") == "pinned" and talk.extends


@every_api
def test_live_always_renders_afresh(api, talk_to):
    talk = talk_to(api, "live")
    assert talk.say("Hello") == talk.say("dume: set DB=beta") == "live"
    assert "DB=beta" in talk.prompts[-1][0][1]
    assert "alpha" not in talk.text and "DUME_UPDATE" not in talk.text


@every_api
def test_the_block_can_go_in_the_first_user_message(api, talk_to):
    talk = talk_to(api, "user", system=None)
    talk.say("Hello")
    [(role, text)] = talk.prompts[0]
    assert role == "user" and text.startswith("Hello\n\n[DUME_STATE")
    assert talk.say("dume: set DB=beta") == "pinned"
    assert talk.extends and talk.told == {"DB": "beta"}


@every_api
@pytest.mark.parametrize(("model", "survivor"), [("small", 0), ("small-user", -1)])
def test_past_the_context_the_block_is_where_it_survives(api, model, survivor, talk_to):
    talk = talk_to(api, model)
    assert [talk.say("Hello"), talk.say("dume: set DB=beta")] == ["first", "pinned"]
    assert talk.say("word " * 200) == "context"
    assert "] DB=beta [/DUME_STATE]" in talk.prompts[-1][survivor][1]
    assert "alpha" not in talk.text


@pytest.mark.parametrize("streamed", [False, True])
def test_signed_thinking_survives_writes_with_no_opt_out(streamed, entity, upstream):
    upstream.standing[MESSAGES.path] = signing_upstream
    talks = [Conversation(MESSAGES, entity, upstream, thinking=THINKING) for _ in range(2)]
    for turn in range(3):
        for number, talk in enumerate(talks):  # alike in all but their signatures
            entity.set(DB=f"v{turn}{number}")
            talk.say("Go on", streamed=streamed)
            assert talk.told == {"DB": f"v{turn}{number}"}
            assert "x-dume-thinking" not in talk.headers
            assert upstream.last.json["thinking"] == THINKING


def test_a_fresh_render_opts_out_for_the_rest_of_the_conversation(entity, upstream):
    upstream.standing[MESSAGES.path] = signing_upstream
    talk = Conversation(MESSAGES, entity, upstream, thinking=THINKING)
    talk.say("dume: set DB=alpha")
    for words, rendering in (("dume: set DB=beta\ndume: flush", "flushed"), ("Go on", "pinned")):
        assert talk.say(words) == rendering
        assert talk.headers["x-dume-thinking"] == "drop_block"
        assert upstream.last.json["thinking"].items() > THINKING.items()


def test_live_opts_out_once_there_is_signed_thinking(talk_to, upstream):
    upstream.standing[MESSAGES.path] = signing_upstream
    talk = talk_to(MESSAGES, "live", thinking=THINKING)
    talk.say("Hello")
    assert "x-dume-thinking" not in talk.headers
    talk.say("dume: set DB=beta")
    assert talk.headers["x-dume-thinking"] == "drop_block"


def test_the_opt_out_joins_the_clients_betas_and_yields_to_its_choice(entity, upstream):
    upstream.standing[MESSAGES.path] = signing_upstream
    entity.set(DB="alpha")
    foreign = chat.assistant([{"type": "thinking", "thinking": "Hm.", "signature": "elsewhere"}])
    body = MESSAGES.body(None, [chat.user("Hello"), foreign, chat.user("Go on")])
    calls = sdk(anthropic, entity.gateway.url).beta.messages
    options = {**body, "betas": ["other"], "extra_headers": {"X-Entity-ID": entity.name}}
    calls.create(**options, thinking=THINKING)
    own, added = upstream.last.headers["anthropic-beta"].split(",")
    assert own == "other" and added in str(anthropic.types.AnthropicBetaParam)

    strict = THINKING | {"block_binding": {"prefix_mismatch_behavior": "error"}}
    with pytest.raises(anthropic.BadRequestError, match="Invalid signature") as caught:
        calls.create(**options, thinking=strict)
    assert "x-dume-thinking" not in caught.value.response.headers


REMINDER = "Reply in this format:\n\nfile name\n\nedits"


def say_with_reminder(talk, words, *, apart=False):
    """As aider does: the reminder ends this request, and is gone from the next one's history."""
    position = len(talk.history)
    said = [words, chat.system(REMINDER)] if apart else [f"{words}\n\n{REMINDER}"]
    rendering = talk.say(*said)
    talk.history[position : position + len(said)] = [chat.user(words)]
    return rendering


@pytest.mark.parametrize("apart", [False, True], ids=["paragraphs", "message"])
def test_a_reminder_that_leaves_the_history_keeps_the_pin(apart, entity, upstream):
    talk = Conversation(CHAT, entity, upstream)
    for turn in range(4):
        entity.set(TURN=turn)
        rendering = say_with_reminder(talk, f"Look.\n\nStep {turn}\n", apart=apart)
        assert rendering == ("pinned" if turn else "first")
        assert talk.told == {"TURN": str(turn)}
        settled = max(2 * turn - 1, 1)
        assert talk.prompts[-1][:settled] == talk.prompts[max(turn - 1, 0)][:settled]


@pytest.mark.parametrize("words", ["Other", "Look.\n\nOther"])
def test_a_like_reply_to_other_words_inherits_no_pin(words, entity, upstream):
    upstream.standing[CHAT.path] = chat.says("OK")
    entity.set(DB="alpha")
    say_with_reminder(Conversation(CHAT, entity, upstream), "Look.\n\nHere")
    entity.set(DB="beta")
    other = Conversation(CHAT, entity, upstream)
    assert other.say(words, chat.assistant("OK"), "Go on") == "lost"
    assert "alpha" not in other.text
