"""A server that is told to stop, and one that loses a worker."""

import asyncio
import json
import os
import signal
import socket
from contextlib import ExitStack, closing

import httpx
import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

from dume.settings import load_settings
from dume.surfaces.http.app import App
from dume.surfaces.server.daemon import find_server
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


def workers(gateway, **wanted):
    lines = map(json.loads, gateway.logs.split("\n")[:-1])
    return {line["pid"] for line in lines if wanted.items() <= line.items()}


def check_workers_share_one_rate(gateway):
    key = Cli(gateway.home).json("keys", "create", "--requests-per-minute", "1")
    headers, statuses = {"x-api-key": key["key"]}, []

    def workers_after_a_request():
        statuses.append(gateway.http.get("/v1/models", headers=headers).status_code)
        return len(workers(gateway, key_id=key["id"]))

    wait_until(lambda: workers_after_a_request() == 2, timeout=30)
    assert statuses[0] == 200 and set(statuses[1:]) == {429}
    Cli(gateway.home).ok("keys", "clear", "--yes")


def test_two_workers_count_as_one_across_a_death_and_stop_as_one(new_gateway, upstream):
    gateway = new_gateway(flags=["--workers", "2"], env=JSON_LOGS).start()
    entity, sent = gateway.entity("hush"), []
    gateway.http.headers["connection"] = "close"  # so that any worker may answer

    def workers_after_a_chat():
        sent.append(entity.chat("Hello").raise_for_status())
        return len(workers(gateway, route=chat.PATH))

    def chats():
        return scrape(gateway).get(("dume_requests_total", "chat", "200"))

    def others():
        return {key[1:]: n for key, n in scrape(gateway).items() if "other_requests" in key[0]}

    wait_until(lambda: workers_after_a_chat() == 2, timeout=30)
    revision = entity.mutate("DB", "sqlite").json()["event"]["revision"]
    gateway.http.get("/hush"), gateway.http.get("/mcp"), gateway.http.get("/v1/models/hush")
    wait_until(lambda: chats() == len(sent) and len(others()) == 4)
    os.kill(min(workers(gateway, route=chat.PATH)), getattr(signal, "SIGKILL", signal.SIGTERM))
    wait_until(lambda: workers_after_a_chat() == 3, timeout=30)
    wait_until(lambda: chats() == len(sent))

    metrics = scrape(gateway)
    assert others() == dict.fromkeys(
        [("rest", "200"), ("rest", "404"), ("mcp", "405"), ("passthrough", "404")], 1
    )
    gauges = [metrics[f"dume_store_{name}",] for name in ("reachable", "ready", "revision")]
    assert gauges == [1, 1, revision] and "hush" not in str(metrics)
    check_workers_share_one_rate(gateway)
    stop_in_mid_stream(gateway, upstream)


def test_a_node_that_is_still_copying_says_so_at_once(tmp_path, postgres, upstream):
    async def scrape_in_process(app):
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            return (await asyncio.wait_for(http.get("/metrics"), 10)).text

    url = postgres.new_schema()
    Cli(tmp_path / "first", DUME_DATABASE_URL=url).ok("set", "db", "postgres")
    settings = load_settings(
        home=tmp_path / "new", database_url=url, database_timeout=30, upstream_base_url=upstream.url
    )
    with psycopg.connect(url, client_encoding="utf8") as holder:
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema"
        names = ", ".join(name for (name,) in holder.execute(tables))
        holder.execute(f"LOCK {names}")  # so that the copy takes as long as a large one
        with (app := App(settings))._runtime:
            text = asyncio.run(scrape_in_process(app))
            holder.rollback()
    assert "dume_store_reachable 1" in text and "dume_store_ready 0" in text


def test_a_node_that_never_reached_its_database_says_so_and_stops(new_gateway):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgresql://dume@127.0.0.1:{deaf.getsockname()[1]}/dume"
        gateway = new_gateway(env=JSON_LOGS | {"DUME_DATABASE_URL": url}).launch()
        wait_until(lambda: not refuses_connections(gateway), timeout=60)
        assert gateway.http.head("/ready").status_code == 503
        only_health = {("dume_store_reachable",): 0, ("dume_store_ready",): 0}
        assert scrape(gateway) == only_health
        gateway.http.headers["authorization"] = "Bearer dume-sk-that-only-the-database-knows"
        assert scrape(gateway) == only_health
        gateway.stop()
    assert all(map(json.loads, gateway.logs.splitlines()))
