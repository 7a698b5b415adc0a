"""Azure's clients, other shapes of model list, stored conversations and WebSockets."""

from contextlib import closing

import openai
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support import chat
from tests.support.cli import Cli
from tests.support.gateway import Gateway
from tests.support.replies import json_reply
from tests.support.upstream import Upstream

pytestmark = pytest.mark.capped

CONVERSATION = json_reply({"id": "conv_1", "object": "conversation"})


@pytest.fixture(scope="module")
def both(shared_upstream, tmp_path_factory):
    with Upstream() as other:
        toml = f'upstreams.other = {{base_url = "{other.url}", models = ["gemini-*", "gpt-*"]}}'
        folder = tmp_path_factory.mktemp("both")
        with closing(Gateway(folder, shared_upstream.url, toml=toml)) as gateway:
            gateway.key = Cli(gateway.home).json("keys", "create")["key"]
            gateway.http.headers["api-key"] = gateway.key
            gateway.other = other
            yield gateway.start()


@pytest.fixture
def other(both, upstream):
    both.other.reset()
    return both.other


@pytest.mark.parametrize(
    ("place", "path", "entity"),
    [
        ("azure_endpoint", "", "default"),
        ("azure_endpoint", "/e/shop", "shop"),
        ("base_url", "/e/bakery/v1", "bakery"),
        ("base_url", "/e/garden/openai/v1", "garden"),
    ],
)
def test_azures_sdk_chats_with_memory(both, upstream, place, path, entity):
    options = {place: both.url + path, "api_version": "2024-10-21", "max_retries": 0}
    with openai.AzureOpenAI(api_key=both.key, **options) as client:
        reply = client.chat.completions.create(**chat.body("dume: set db=pg"))
        assert [model.id for model in client.models.list()] == ["mock"]
    assert reply.choices[0].message.content == "OK"
    assert upstream.last.path == f"{chat.PATH}?api-version=2024-10-21"
    assert both.key not in str(upstream.last.headers)
    assert both.entity(entity).state() == {"DB": "pg"}
    with (
        openai.AzureOpenAI(api_key="dume-sk-wrong", **options) as client,
        pytest.raises(openai.AuthenticationError),
    ):
        client.chat.completions.create(**chat.body("Hello"))


@pytest.mark.parametrize("path", ["/openai/files", "/openai/deployments/a/fine_tuning/jobs"])
def test_azures_paths_reach_nothing_but_inference(both, upstream, path):
    assert both.http.post(path, json={}).status_code == 404 and not upstream.calls


@pytest.mark.parametrize(
    "listing",
    [
        {"data": [{"id": "models/gemini-3"}, {"id": "models/imagen"}]},
        {"models": [{"name": "models/gemini-3"}]},
        {"data": [{"id": "gemini-3"}], "models": [{"name": "gemini-3"}]},
    ],
)
def test_a_model_is_listed_by_the_name_that_reaches_it(both, other, listing):
    other.standing["/v1/models"] = json_reply(listing)
    merged = both.http.get("/v1/models").json()
    assert [model["id"] for model in merged["data"]] == ["gemini-3", "mock"]
    assert "models" not in merged


def test_codex_gets_its_own_kind_of_list(both, other):
    model = {"slug": "gpt-6", "context_window": 9}
    other.standing["/v1/models"] = json_reply({"models": [model, {"slug": "unrouted"}]})
    merged = both.http.get("/v1/models?client_version=1.2").json()
    assert other.requests[-1].path == "/v1/models?client_version=1.2"
    assert merged["models"] == [model]
    assert [each["id"] for each in merged["data"]] == ["gpt-6", "mock"]


def test_a_conversation_goes_only_to_the_upstream_that_keeps_it(both, upstream, other):
    other.standing["/v1/conversations"] = other.standing["/v1/conversations/conv_1"] = CONVERSATION
    other.standing["/v1/conversations/conv_1/items"] = json_reply({"data": [{"id": "msg_1"}]})
    items = [chat.user("A private word")]
    with openai.OpenAI(base_url=f"{both.url}/v1", api_key=both.key) as client:
        made = client.conversations.create(items=items)
        client.conversations.items.create(made.id, items=items)
        assert client.conversations.items.list(made.id).data[0].id == "msg_1"
        assert client.conversations.delete(made.id).id == "conv_1"
        with pytest.raises(openai.NotFoundError):
            client.conversations.retrieve("conv_2")
    assert sum(b"private" in each.body for each in other.requests) == 2
    assert not any(b"private" in each.body for each in upstream.requests)


def test_a_lone_upstream_is_sent_a_conversation_at_once(gateway, upstream):
    upstream.script(CONVERSATION)
    assert gateway.http.post("/v1/conversations", json={}).json()["id"] == "conv_1"
    assert [call.json for call in upstream.calls] == [{}]


@pytest.mark.parametrize(
    ("path", "status"), [("/v1/responses", 426), ("/e/a/v1/responses", 426), ("/v1/realtime", 404)]
)
def test_a_websocket_is_refused_in_words(gateway, path, status):
    with pytest.raises(InvalidStatus) as raised:
        connect(f"ws://127.0.0.1:{gateway.port}{path}", proxy=None)
    assert raised.value.response.status_code == status
    assert b"Dume" in raised.value.response.body
