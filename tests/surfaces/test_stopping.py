"""A server that is told to stop, and one that loses a worker."""

import json
import os
import signal
import socket
from contextlib import ExitStack, closing

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from dume.surfaces.daemon import find_server
from tests.support import chat
from tests.support.cli import Cli
from tests.support.gateway import wait_until
from tests.support.mcp import over_http
from tests.support.replies import Gate, stream

UPGRADE = (
    "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\n"
    "sec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
)
JSON_LOGS = {"DUME_LOG_FORMAT": "json"}


def refuses_connections(gateway):
    with socket.socket() as caller:
        return caller.connect_ex(("127.0.0.1", gateway.port)) != 0


def saved(gateway, entity):
    registers = Cli(gateway.home).json("state", "--entity", entity)["registers"]
    return {each["opcode_name"]: each["human_value"] for each in registers}


def stop_in_mid_stream(gateway, upstream):
    gate = Gate()
    reply = stream(chat.delta("Noted.\n"), gate, chat.delta("dume: set DB=postgres"), chat.END)
    upstream.script(reply)
    with gateway.entity("late").stream("We use postgres.") as response:
        gateway.process.terminate()
        wait_until(lambda: refuses_connections(gateway))
        gate.set()
        assert response.read() == reply.body
    gateway.process.wait(10)
    assert saved(gateway, "late") == {"DB": "postgres"}


def stalled_reader(gateway, path, headers=""):
    reader = socket.socket()
    reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    reader.connect(("127.0.0.1", gateway.port))
    reader.sendall(f"GET {path}?after=0 HTTP/1.1\r\nhost: localhost\r\n{headers}\r\n".encode())
    assert reader.recv(12) == (b"HTTP/1.1 101" if headers else b"HTTP/1.1 200")
    return closing(reader)


def test_a_stream_finishes_and_is_saved_and_no_stalled_reader_is_waited_for(new_gateway, upstream):
    gateway = new_gateway(env={"DUME_SHUTDOWN_SECONDS": "600"}).start()
    for n in range(3):  # more than the system's buffers hold
        gateway.entity("big").set(**{f"K{k}": f"{n} " * 30_000 for k in range(50)})
    with ExitStack() as readers:
        readers.enter_context(stalled_reader(gateway, "/api/events"))
        readers.enter_context(stalled_reader(gateway, "/api/ws/inspector", UPGRADE))
        readers.enter_context(over_http(gateway)).tools()
        assert find_server(gateway.home).shutdown_seconds == 600
        stop_in_mid_stream(gateway, upstream)
    assert "Traceback" not in gateway.logs


def test_a_stream_that_outlasts_the_setting_is_cut_and_saves_nothing(new_gateway, upstream):
    gateway = new_gateway(env=JSON_LOGS | {"DUME_SHUTDOWN_SECONDS": "1"}).start()
    upstream.script(stream(chat.delta("dume: set DB=postgres\n"), Gate(), chat.END))
    with gateway.entity("late").stream("We use postgres.") as response:
        gateway.stop()
        with pytest.raises(httpx.TransportError):
            response.read()
    assert saved(gateway, "late") == {}
    [cut] = [line for line in map(json.loads, gateway.logs.splitlines()) if "exception" in line]
    assert cut["request_id"] == response.headers["x-dume-request-id"]


def scrape(gateway):
    families = text_string_to_metric_families(gateway.http.get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for f in families for each in f.samples}


def chatting_workers(gateway):
    lines = map(json.loads, gateway.logs.split("\n")[:-1])
    return {line["pid"] for line in lines if line.get("route") == chat.PATH}


def test_two_workers_count_as_one_across_a_death_and_stop_as_one(new_gateway, upstream):
    gateway = new_gateway(flags=["--workers", "2"], env=JSON_LOGS).start()
    entity, sent = gateway.entity("hush"), []
    gateway.http.headers["connection"] = "close"  # so that any worker may answer

    def workers_after_a_chat():
        sent.append(entity.chat("Hello").raise_for_status())
        return len(chatting_workers(gateway))

    def chats():
        return scrape(gateway).get(("dume_requests_total", "chat", "200"))

    def others():
        return {key[1:]: n for key, n in scrape(gateway).items() if "other_requests" in key[0]}

    wait_until(lambda: workers_after_a_chat() == 2, timeout=30)
    revision = entity.mutate("DB", "sqlite").json()["event"]["revision"]
    gateway.http.get("/hush"), gateway.http.get("/mcp"), gateway.http.get("/v1/models/hush")
    wait_until(lambda: chats() == len(sent) and len(others()) == 4)
    os.kill(min(chatting_workers(gateway)), getattr(signal, "SIGKILL", signal.SIGTERM))
    wait_until(lambda: workers_after_a_chat() == 3, timeout=30)
    wait_until(lambda: chats() == len(sent))

    metrics = scrape(gateway)
    assert others() == dict.fromkeys(
        [("rest", "200"), ("rest", "404"), ("mcp", "405"), ("passthrough", "404")], 1
    )
    gauges = [metrics[f"dume_store_{name}",] for name in ("reachable", "ready", "revision")]
    assert gauges == [1, 1, revision] and "hush" not in str(metrics)
    stop_in_mid_stream(gateway, upstream)


def test_a_node_that_never_reached_its_database_says_so_and_stops(new_gateway):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgresql://dume@127.0.0.1:{deaf.getsockname()[1]}/dume"
        gateway = new_gateway(env=JSON_LOGS | {"DUME_DATABASE_URL": url}).launch()
        wait_until(lambda: not refuses_connections(gateway), timeout=60)
        assert gateway.http.head("/ready").status_code == 503
        metrics = scrape(gateway)
        assert [metrics[f"dume_store_{name}",] for name in ("reachable", "ready")] == [0, 0]
        gateway.stop()
    assert all(map(json.loads, gateway.logs.splitlines()))
