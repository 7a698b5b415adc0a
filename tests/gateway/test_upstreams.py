"""Several upstreams. Every preset is pointed at a scripted one."""

from contextlib import ExitStack, closing

import anthropic
import openai
import pytest

from dume.core.errors import SettingsError
from dume.gateway.upstream.config import PRESETS, Upstreams
from dume.settings import Settings
from tests.support import chat
from tests.support.gateway import Gateway
from tests.support.replies import json_reply
from tests.support.upstream import Upstream

KEYS = {name: f"key-of-{name}" for name, preset in PRESETS.items() if preset.api_key_env}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with ExitStack() as stack:
        scripted = {name: stack.enter_context(Upstream()) for name in [*PRESETS, "default"]}
        toml = "".join(
            f'[upstreams."{name}"]\nmodels = ["{name}/*"]\nbase_url = "{scripted[name].url}"\n'
            for name in PRESETS
        )
        env = {PRESETS[name].api_key_env: key for name, key in KEYS.items()}
        gateway = Gateway(
            tmp_path_factory.mktemp("many"), scripted["default"].url, toml=toml, env=env
        )
        yield stack.enter_context(closing(gateway)).start(), scripted


@pytest.fixture
def scripted(running):
    for each in running[1].values():
        each.reset()
    return running[1]


@pytest.fixture
def http(running, scripted):
    return running[0].http


def called(scripted):
    return [name for name, each in scripted.items() if each.calls]


@pytest.mark.parametrize("path", [chat.PATH, "/v1/messages", "/v1/responses", "/v1/embeddings"])
@pytest.mark.parametrize("name", PRESETS)
def test_a_model_reaches_its_upstream_with_that_key_alone(http, scripted, name, path):
    body = chat.body("Hello", model=f"{name}/small", input="Hello")
    http.post(path, json=body, headers={"authorization": "Bearer mine", "x-api-key": "mine"})
    assert called(scripted) == [name]
    received, key = scripted[name].last, KEYS.get(name)
    native = name == "anthropic" and path != chat.PATH
    assert (received.path, received.json["model"]) == (path, f"{name}/small")
    assert received.headers["authorization"] == (f"Bearer {key}" if key and not native else None)
    assert received.headers["x-api-key"] == (key if native or path == "/v1/messages" else None)
    assert bool(received.headers["anthropic-version"]) == native


@pytest.mark.parametrize(
    ("sent", "received"),
    [(b"Bearer mine", "Bearer mine"), (b"Bearer key-of-openai", None), ("Bearer é".encode(), None)],
)
def test_the_default_gets_the_clients_key_unless_it_is_anothers(http, scripted, sent, received):
    response = http.post(chat.PATH, json=chat.body("Hello"), headers={"authorization": sent})
    assert (response.status_code, called(scripted)) == (200, ["default"])
    assert scripted["default"].last.headers["authorization"] == received


def test_a_request_cannot_name_an_upstream_url(http, scripted):
    url = scripted["openai"].url
    named = dict.fromkeys(("base_url", "api_base", "upstream"), url)
    headers = dict.fromkeys(("x-dume-upstream", "x-upstream-base-url", "x-forwarded-host"), url)
    http.post(chat.PATH, json=chat.body("Hi", model=url, **named), params=named, headers=headers)
    assert called(scripted) == ["default"]


def test_both_sdks_list_the_models_that_can_be_reached(running, scripted):
    for name, each in scripted.items():
        listed = [{"id": f"{name}/small", "price": 0.5}, {"id": "groq/small"}][
            : 1 + (name != "groq")
        ]
        each.standing["/v1/models"] = json_reply({"data": listed})
    scripted["vllm"].standing["/v1/models"] = json_reply({"error": "down"}, 500)
    scripted["ollama"].standing["/v1/models"] = json_reply({"data": None})
    expected = [f"{name}/small" for name in scripted if name not in ("vllm", "ollama")]
    with openai.OpenAI(base_url=f"{running[0].url}/v1", api_key="dume-local") as client:
        assert [(each.id, each.price) for each in client.models.list()] == [
            (m, 0.5) for m in expected
        ]
    with anthropic.Anthropic(base_url=running[0].url, api_key="dume-local") as client:
        assert [each.display_name for each in client.models.list()] == expected


def test_forms_and_single_models_are_routed_too(http, scripted):
    http.post("/v1/audio/transcriptions", data={"model": "groq/ears"}, files={"file": b"RIFF"})
    assert called(scripted) == ["groq"]
    scripted["vllm"].standing["/v1/models/vllm/small"] = json_reply({"id": "vllm/small"})
    assert http.get("/v1/models/vllm/small").json() == {"id": "vllm/small"}


def test_a_stored_response_is_found_at_its_upstream(http, scripted):
    scripted["openai"].standing["/v1/responses/resp_1"] = json_reply({"id": "resp_1"})
    assert http.get("/v1/responses/resp_1").json() == {"id": "resp_1"}
    assert http.get("/v1/responses/resp_2").status_code == 404


def test_the_entity_field_is_not_passed_through(http, scripted):
    http.post("/v1/embeddings", json={"model": "mock", "entity_id": "red", "input": "Hi"})
    assert scripted["default"].last.json == {"model": "mock", "input": "Hi"}


def configured(environment, **tables):
    return Upstreams(Settings(upstreams=tables), environment)


def test_the_first_match_wins_and_tables_override_their_preset():
    upstreams = configured(
        {},
        small={"preset": "ollama", "models": ["qwen*"], "prompt": "live"},
        large={"preset": "ollama", "models": ["*"], "context_tokens": 32768},
    )
    chosen = [upstreams.for_model(model) for model in ("qwen3", "other")]
    assert [(each.prompt, each.context_tokens) for each in chosen] == [
        ("live", 4096),
        ("pinned", 32768),
    ]


ANY = {"models": ["*"]}
BORROWED = ANY | {"preset": "openai", "base_url": "http://127.0.0.1:1/v1"}


@pytest.mark.parametrize(
    ("key", "tables", "cause"),
    [
        ("", {"mine": ANY}, "base_url"),
        ("", {"ollama": {}}, "needs models"),
        (" ", {"openai": ANY}, "OPENAI_API_KEY, which is not set"),
        ("sk-\u200babc", {"openai": ANY}, "Copy it again"),
        ("dume-sk-123", {"openai": ANY}, "Dume itself"),
        ("sk-abc", {"openai": ANY, "other": BORROWED}, "same key"),
    ],
)
def test_a_bad_table_stops_start_up_with_its_cause(key, tables, cause):
    with pytest.raises(SettingsError, match=cause):
        configured({"OPENAI_API_KEY": key}, **tables)
