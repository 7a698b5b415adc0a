import json
import socket
from itertools import islice
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from dume.access.grant import OPEN_GRANT, Grant
from dume.core.names import Entity
from dume.runtime import Runtime
from dume.settings import load_settings
from dume.store.contract import CellChange
from dume.store.spaces import Space
from dume.surfaces.inspector.events import notices_after, take_batch
from tests.support.cli import Cli
from tests.support.gateway import error_of


def listen(gateway, query="", **options):
    return connect(f"ws://127.0.0.1:{gateway.port}/api/ws/inspector{query}", proxy=None, **options)


def heard(socket, count):
    return [json.loads(socket.recv(10)) for _ in range(count)]


def sse(entity, count, headers=None, **params):
    headers = entity.headers | (headers or {})
    with entity.http.stream("GET", "/api/events", headers=headers, params=params) as response:
        lines = (line for line in response.iter_lines() if line.startswith(("id:", "data:")))
        return [line.partition(": ")[2] for line in islice(lines, count)]


def test_a_socket_hears_each_kind_of_change_in_order(gateway, entity):
    with listen(gateway, f"?entity_id={entity.name}") as socket:
        entity.set(UI_THEME="dark")
        register = entity.registers()["UI_THEME"]
        entity.post("/api/pin", json={"key": 1002})
        entity.post("/api/unset", json={"key": 1002})
        Cli(gateway.home).ok("remember", "A fact.", "--entity", entity.name)
        events = heard(socket, 4)
    assert events[0].items() >= (register | {"entity_id": entity.name}).items()
    kinds = ["MUTATION_COMMIT", "MUTATION_MARK", "MUTATION_UNSET", "MEMORY_CHANGE"]
    assert [event["type"] for event in events] == kinds


def test_sse_resumes_by_revision_and_only_at_the_end_of_one(entity):
    first = entity.mutate("USER_LOCALE", "a").json()["event"]["revision"]
    entity.set(USER_LOCALE="b", SEVERITY="c")
    entity.set(USER_LOCALE="d")
    one, revision, other = sse(entity, 3, after=first)
    assert [json.loads(each)["human_value"] for each in (one, other)] == ["b", "c"]
    resumed = sse(entity, 2, {"Last-Event-ID": revision}, after=0)
    assert json.loads(resumed[1])["human_value"] == "d"
    assert error_of(entity.http.get("/api/events?after=soon"), 400)


def test_a_replay_of_large_commits_skips_and_doubles_nothing(gateway, entity):
    first = entity.mutate("SEVERITY", "start").json()["event"]["revision"]
    entity.set(**{f"K{n}": n for n in range(1300)})
    entity.set(K0="next", K1="last")
    lines = sse(entity, 1305, after=first)
    minted, *events = [json.loads(each) for each in lines if not each.isdigit()]
    assert minted["type"] == "SCHEMA_CHANGE"
    assert [each["human_value"] for each in events] == [*range(1300), "next", "last"]
    assert [at for at, each in enumerate(lines) if each.isdigit()] == [1300, 1303]


def test_what_is_forgotten_while_a_listener_stalls_is_never_told(gateway, entity):
    first = entity.mutate("SEVERITY", "start").json()["event"]["revision"]
    entity.set(**{f"K{n}": "x " * 30_000 for n in range(6)}, PRIVATE="hush")
    tenant = OPEN_GRANT.tenant
    with Runtime(load_settings(home=gateway.home)) as runtime:
        notices, _ = notices_after(runtime.store, tenant, Entity.named(entity.name), first)
        told = take_batch(runtime.store, Grant(tenant, ""), notices)
        assert told[-1].event["opcode_name"] == "K4"
        entity.post("/api/forget", json={"keys": ["PRIVATE"]}).raise_for_status()
        told += take_batch(runtime.store, Grant(tenant, ""), notices)
    names = [each.event["opcode_name"] for each in told if "opcode_name" in each.event]
    assert names == [f"K{n}" for n in range(6)]


def test_a_history_entry_that_forgetting_rewrote_is_told_once_and_in_its_place():
    def notices(after):
        key = bytes(16) + (5).to_bytes(8) + bytes(2)
        store = SimpleNamespace(
            head=lambda: 9,
            changes=lambda _: [CellChange(Space.HISTORY, OPEN_GRANT.tenant, key, b"entry", 9)],
        )
        return [each[:2] for each in notices_after(store, OPEN_GRANT.tenant, None, after)[0]]

    assert notices(4) == [(5, None), (9, "FORGET")]
    assert notices(5) == [(9, "FORGET")]


def test_an_empty_entity_is_refused_rather_than_taken_for_all(gateway):
    for path in ("/api/events", "/api/schema"):
        with gateway.http.stream("GET", f"{path}?entity_id=") as response:
            assert response.status_code == 400
    with pytest.raises(InvalidStatus, match="400"):
        listen(gateway, "?entity_id=")


def test_a_reader_that_never_reads_holds_up_no_writer_or_other_reader(gateway, entity):
    with socket.create_connection(("127.0.0.1", gateway.port)) as stalled:
        stalled.sendall(b"GET /api/events HTTP/1.1\r\nhost: localhost\r\n\r\n")
        assert stalled.recv(12) == b"HTTP/1.1 200"
        for n in range(4):
            entity.set(**{f"K{k}": f"{n} " * 30_000 for k in range(50)})
        with listen(gateway, f"?entity_id={entity.name}") as other:
            entity.set(USER_LOCALE="last")
            assert heard(other, 1)[0]["human_value"] == "last"


def test_a_key_hears_only_what_it_may_read_and_only_while_it_holds(new_gateway):
    gateway = new_gateway()
    dume = Cli(gateway.home)
    key = dume("keys", "create", "--tenant", "ours", "--entity", "red").out.strip()
    gateway.start()
    for query, offered, status in (("", None, 401), ("?entity_id=blue", ["dume", key], 403)):
        with pytest.raises(InvalidStatus, match=str(status)):
            listen(gateway, query, subprotocols=offered)
    with listen(gateway, subprotocols=["dume", key]) as socket:
        for tenant, entity in (("other", "red"), ("ours", "blue"), ("ours", "red")):
            dume.ok("set", "severity", f"{tenant} {entity}", "--tenant", tenant, "--entity", entity)
        assert heard(socket, 1)[0]["human_value"] == "ours red"
        dume.ok("keys", "revoke", key)
        with pytest.raises(ConnectionClosed, match="invalid_api_key"):
            socket.recv(10)
    dume.ok("keys", "clear", "--yes")
    with gateway.http.stream("GET", "/api/events") as stream, listen(gateway):
        assert gateway.stop() in (0, -15)
        stream.read()  # raises if the stream was cut rather than ended
    assert "ERROR" not in gateway.logs


def test_the_root_leads_to_a_page_under_a_strict_policy(gateway):
    response = gateway.http.get("/", follow_redirects=True)
    assert response.url.path == "/inspector/index.html"
    assert "default-src 'none'; script-src 'self';" in response.headers["content-security-policy"]
    assert error_of(gateway.http.get("/inspector/..%2Ffiles.py"), 404)


def test_the_picker_keeps_to_the_allowed_roots(gateway, tmp_path):
    def browse(path):
        return gateway.http.get("/api/ingest/browse", params={"path": str(path)})

    (tmp_path / "root/inner").mkdir(parents=True)
    (tmp_path / "root/way out").symlink_to(tmp_path)
    Cli(gateway.home).ok("allow", tmp_path / "root")
    top = browse(tmp_path / "root").json()
    assert (top["parent"], [each["name"] for each in top["folders"]]) == (None, ["inner"])
    assert browse(tmp_path / "root/inner").json()["parent"] == top["path"]
    for outside in ("root/..", "root/way out"):
        assert "dume allow" in error_of(browse(tmp_path / outside), 403)


def test_view_names_the_running_servers_code_map(gateway):
    shown = Cli(gateway.home)("view", "--no-browser", "--entity", "a/b").out
    assert shown == f"{gateway.url}/inspector/index.html#code/a%2Fb\n"
