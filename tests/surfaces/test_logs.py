"""The log and its request ids, through real gateways."""

import json
import re
import socket
import subprocess
import sys
from contextlib import closing

import pytest
from websockets.sync.client import connect

from dume.access.keys import key_id
from tests.support import chat
from tests.support.cli import Cli
from tests.support.gateway import Gateway, wait_until

OWN = "x-dume-request-id"
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def lines(gateway, **wanted):
    whole = gateway.logs.split("\n")[:-1]
    return [line for line in map(json.loads, whole) if wanted.items() <= line.items()]


def access_line(gateway, request_id):
    [line] = wait_until(lambda: lines(gateway, logger="dume.access", request_id=request_id))
    return line


@pytest.fixture(scope="module")
def logged(shared_upstream, tmp_path_factory):
    folder, env = tmp_path_factory.mktemp("logged"), {"DUME_LOG_FORMAT": "JSON"}
    with closing(Gateway(folder, shared_upstream.url, env=env)) as gateway:
        gateway.key = Cli(gateway.home).ok("keys", "create").strip()
        gateway.http.headers["authorization"] = f"Bearer {gateway.key}"
        yield gateway.start()


def test_the_id_is_dumes_own_header_and_changes_nothing_either_way(entity, upstream):
    upstream.script(*[chat.says("OK").with_headers({"x-request-id": "req_1", OWN: "theirs"})] * 2)
    minted = entity.chat("Hello")
    assert re.fullmatch("[0-9a-f]{16}", minted.headers[OWN])
    assert not [name for name in upstream.last.headers if "request-id" in name.lower()]
    given = entity.chat("Hello", headers={"X-Request-ID": "Root=1-abc"})
    assert (given.headers[OWN], given.headers["x-request-id"]) == ("Root=1-abc", "req_1")


def test_an_odd_id_is_replaced(gateway):
    odd = [b"", b"two words", b'a","level":"x', b"x" * 129, "é".encode()]
    given = {gateway.http.get("/health", headers={"x-request-id": id}).headers[OWN] for id in odd}
    assert len(given) == len(odd) and all(re.fullmatch("[0-9a-f]{16}", each) for each in given)


def test_each_request_has_one_line_that_gives_nothing_away(logged, upstream):
    http, accept = logged.http, {"accept": "application/json, text/event-stream"}
    body = chat.body("dume: set hush=hush", stream=True)
    for response, route, status in [
        (http.post(f"/e/hush{chat.PATH}?hush=1", json=body), chat.PATH, 200),
        (http.get("/api/registers/hush?limit=5"), "/api/registers/{entity}", 200),
        (http.post("/api/mutate", json={"hush": 1}), "/api/mutate", 400),
        (http.post("/e/hush/mcp", json=PING, headers=accept), "/mcp", 200),
        (http.get("/v1/models"), "/v1/models", 200),
        (http.get("/v1/models/hush/7b"), "/v1/models/{id}", 404),
        (http.get("/v1/responses/hush/input_items"), "/v1/responses/{id}/input_items", 404),
        (http.get("/hush"), None, 404),
    ]:
        line = access_line(logged, response.headers[OWN])
        assert (line["route"], line["status"], response.status_code) == (route, status, status)
        assert (line["method"], line["key_id"]) == (response.request.method, key_id(logged.key))
        assert line["duration_ms"] > 0
    refused = http.post(chat.PATH, json=body, headers={"authorization": "Bearer sk-hush"})
    line = access_line(logged, refused.headers[OWN])
    assert (line["route"], line["status"], line["key_id"]) == (chat.PATH, 401, None)
    assert "hush" not in logged.logs.lower() and logged.key not in logged.logs


def test_a_websocket_has_an_id_and_a_line(logged):
    url = f"ws://127.0.0.1:{logged.port}/api/ws/inspector"
    with connect(url, proxy=None, subprotocols=["dume", logged.key]) as feed:
        request_id = feed.response.headers[OWN]
    line = access_line(logged, request_id)
    assert (line["route"], line["status"]) == ("/api/ws/inspector", 101)


def test_a_record_made_in_a_thread_carries_its_requests_id(logged, upstream):
    (logged.home / "assets").touch()  # so that the rule's page cannot be mirrored
    response = logged.entity("ruled").chat("dume: rule Answer briefly.")
    assert lines(logged, logger="dume.store.mirror", request_id=response.headers[OWN])


def test_the_banner_and_uvicorns_records_are_json_too(logged):
    assert lines(logged, message=f"Dume is serving at {logged.url}")
    with socket.create_connection(("127.0.0.1", logged.port)) as garbled:
        garbled.sendall(b"not http\r\n\r\n")
        [line] = wait_until(lambda: lines(logged, logger="uvicorn.error"))
    assert line["level"] == "warning" and "request_id" not in line


def test_a_refused_start_is_one_json_line(new_gateway):
    gateway = new_gateway(flags=["--host", "0.0.0.0"], env={"DUME_LOG_FORMAT": "json"})
    assert gateway.launch().process.wait(30) == 1
    assert [line["code"] for line in lines(gateway)] == ["invalid_settings"]


def test_whatever_python_would_print_is_one_line_each():
    program = """
import logging, threading, types, warnings
from dume.telemetry.logs import configure_logs
configure_logs(types.SimpleNamespace(log_format="json", log_level="info"))
logging.getLogger("library").warning("%s", 'a\\n{"b"}\\u2028\\udc80c')
warnings.warn("old")
thread = threading.Thread(target=lambda: 1 / 0)
thread.start(), thread.join()
raise KeyError("last")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    text, warning, thread, main = map(json.loads, done.stderr.splitlines())
    assert text["message"] == 'a\n{"b"}\u2028\udc80c' and "old" in warning["message"]
    assert "ZeroDivisionError" in thread["exception"] and "KeyError" in main["exception"]
