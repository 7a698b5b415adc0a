"""Foreign callers, bad input and stated limits: a clear refusal, and nothing stored."""

import http.client
import json
from contextlib import closing

import pytest

from tests.support import chat
from tests.support.gateway import error_of
from tests.support.replies import CUT, encode, json_reply, stream

JSON = {"content-type": "application/json"}
ROUTES = ["/health", "/ready", "/docs", "/api/entities", "/v1/models", "/e/red/v1/models", "/none"]
VALUE_LIMIT = 64 * 1024


@pytest.mark.parametrize("path", ROUTES)
def test_every_route_checks_host_and_origin(gateway, path):
    by_host = gateway.http.get(path, headers={"host": "other.example"})
    assert "DUME_ALLOWED_HOSTS" in error_of(by_host, 403)
    by_origin = gateway.http.get(path, headers={"origin": "http://other.example"})
    assert "DUME_ALLOWED_ORIGINS" in error_of(by_origin, 403)


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("host", "localhost.other.example:{port}"),
        ("host", "127.0.0.1.other.example"),
        ("host", "[::1"),
        ("origin", "null"),
        ("origin", "http://127.0.0.1:{port}.other.example"),
        ("origin", "http://localhost.other.example:{port}"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "http://[::1"),
    ],
)
def test_a_look_alike_is_refused_on_a_plain_text_post(gateway, entity, upstream, header, value):
    headers = {header: value.format(port=gateway.port), "content-type": "text/plain"}
    bodies = {chat.PATH: chat.body("!set db=x"), "/api/mutate": {"opcode": "db", "value": "x"}}
    for path, body in bodies.items():
        response = entity.post(path, content=encode(body), headers=headers)
        assert f"DUME_ALLOWED_{header.upper()}S" in error_of(response, 403)
    assert (upstream.calls, entity.state()) == ([], {})


def test_a_foreign_websocket_is_refused(gateway):
    handshake = {
        "origin": "http://other.example",
        "connection": "Upgrade",
        "upgrade": "websocket",
        "sec-websocket-version": "13",
        "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
    }
    with closing(http.client.HTTPConnection("127.0.0.1", gateway.port, timeout=5)) as connection:
        connection.request("GET", "/api/ws/inspector", headers=handshake)
        response = connection.getresponse()
        assert response.status == 403
        assert b"DUME_ALLOWED_ORIGINS" in response.read()


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "LocalHost", "[::1]"])
def test_loopback_names_and_the_servers_own_origin_are_let_in(gateway, name):
    host = f"{name}:{gateway.port}"
    response = gateway.http.get("/health", headers={"host": host, "origin": f"http://{host}"})
    assert response.status_code == 200


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b'{"model": "mock", "messages": [',
        b'{"model": "mock", "messages": [{"role": "user", "content": "\xff"}]}',
        b"[]",
        b"null",
        b'{"model": "mock"}',
        b'{"model": "mock", "messages": "Hello"}',
        b'{"model": "mock", "messages": []}',
        b'{"model": "mock", "messages": [7]}',
        b'{"model": "mock", "messages": [{"content": "Hello"}]}',
        b'{"model": "mock", "messages": [{"role": "user", "content": 7}]}',
        b'{"model": "mock", "messages": [{"role": "user", "content": [{"type":"text","text":7}]}]}',
    ],
)
def test_a_malformed_chat_is_a_400(entity, upstream, body):
    assert error_of(entity.post(chat.PATH, content=body, headers=JSON), 400)
    assert upstream.calls == []


def test_an_unknown_memory_mode_is_refused_by_name(entity):
    response = entity.chat("!set db=postgres", headers={"X-Dume-Memory": "of"})
    assert "x-dume-memory" in error_of(response, 400).lower()
    assert entity.state() == {}


def nested(depth, fields):
    return b'{"extra":%b%b,%b' % (b"[" * depth, b"]" * depth, encode(fields)[1:])


@pytest.mark.parametrize("depth", [201, 100_000])
def test_json_nested_too_deep_is_refused(entity, upstream, depth):
    bodies = {chat.PATH: chat.body("!set db=x"), "/api/mutate": {"opcode": "db", "value": "x"}}
    for path, body in bodies.items():
        assert "200" in error_of(entity.post(path, content=nested(depth, body), headers=JSON), 400)
    assert (upstream.calls, entity.state()) == ([], {})


def test_depth_within_the_limit_and_brackets_in_text_are_fine(entity):
    body = nested(190, chat.body('\\"' + "[{" * 500))
    assert entity.post(chat.PATH, content=body, headers=JSON).status_code == 200


@pytest.mark.parametrize("path", [chat.PATH, "/v1/embeddings", "/api/mutate"])
def test_a_body_declared_too_large_is_refused_unread(gateway, path):
    with closing(http.client.HTTPConnection("127.0.0.1", gateway.port, timeout=5)) as connection:
        connection.request("POST", path, headers=JSON | {"content-length": str(65 << 20)})
        response = connection.getresponse()
        assert response.status == 413
        assert "64" in json.load(response)["error"]["message"]


@pytest.mark.parametrize("path", [chat.PATH, "/api/mutate"])
def test_a_chunked_body_is_held_to_the_same_limit(entity, path):
    chunks = (b" " * (1 << 20) for _ in range(65))
    error_of(entity.post(path, content=chunks, headers=JSON), 413)


def test_a_large_prompt_within_the_limit_is_served(entity, upstream):
    text = "dume: set db=postgres\n" + "An ordinary line of a long file.\n" * 100_000
    entity.chat(text)
    assert upstream.last.messages[-1]["content"] == text
    assert entity.state() == {"DB": "postgres"}


@pytest.mark.parametrize("unit", ["<a>", "</a>", "<a ", "` ``", "```\n", "[ENTITY:", " ", "!se "])
def test_text_that_would_stall_a_quadratic_scan_is_served(entity, unit):
    assert entity.chat(f"dume: set db=postgres\n{unit * 50_000}").status_code == 200


def test_the_value_limit_counts_bytes(entity):
    largest = "é" * (VALUE_LIMIT // 2)
    assert f"{VALUE_LIMIT:,}" in error_of(entity.mutate("essay", largest + "x"), 413)
    response = entity.chat(f"dume: set essay={largest}x")
    assert response.status_code == 200
    assert response.headers["x-dume-rejected"].startswith("ESSAY;cause=")
    assert entity.state() == {}
    entity.set(essay=largest)
    assert entity.state() == {"ESSAY": largest}


def test_too_many_directives_are_all_rejected_and_the_chat_goes_on(entity, upstream):
    lines = [f"dume: set k{n}={n}" for n in range(257)]
    upstream.script(chat.says("\n".join(lines).replace("set k", "set a")))
    response = entity.chat("\n".join(lines))
    assert response.status_code == 200
    assert "256" in response.headers["x-dume-rejected"]
    assert "[DUME_NOTICE]" in upstream.last.prompt
    assert entity.state() == {}
    entity.chat("\n".join(lines[:256]))
    assert len(entity.state()) == 256


def test_a_receipt_for_many_rejections_fits_a_clients_header_limit(entity):
    """Node, and so most coding clients, refuses a response head over 16 KB."""
    response = entity.chat("\n".join(f"dume: set ui_theme=purple{n}" for n in range(256)))
    assert "UI_THEME" in response.headers["x-dume-rejected"]
    assert sum(len(name) + len(value) for name, value in response.headers.raw) < 16_000


def test_unknown_routes_and_methods_get_the_error_shape(gateway):
    error_of(gateway.http.get("/api/none"), 404)
    for path, allowed in (("/api/mutate", "POST"), ("/api/schema", "GET, POST"), ("/ready", "GET")):
        response = gateway.http.put(path)
        assert error_of(response, 405) and response.headers["allow"] == allowed


def test_logs_hold_no_prompts_or_keys(entity, gateway, upstream):
    private = f"private{entity.name[-12:]}"
    key = {"authorization": f"Bearer {private}"}
    upstream.script(
        chat.says(f"dume: set ui_theme={private}"),
        json_reply({"error": {"message": private}}, 500),
        stream(chat.delta(private), CUT),
    )
    for streamed in [False, False, True]:
        entity.chat(f"{private}\ndume: set ui_theme={private}", headers=key, stream=streamed)
    entity.post(chat.PATH, content=f'{{"messages": "{private}', headers=key)
    entity.post(chat.PATH, json=chat.body("Hello"), params={"key": private})
    entity.mutate("ui_theme", private)
    assert len(upstream.calls) == 4
    assert private not in gateway.logs
