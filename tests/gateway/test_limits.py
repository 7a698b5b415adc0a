"""A key's limits, through the real command line and a server."""

import random
import socket
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import anthropic
import openai
import pytest

from dume.access.grant import Grant
from dume.access.limits import Limits
from dume.core.errors import LimitError
from dume.gateway.extraction.learner import Learner
from dume.intake import library
from dume.intake.jobs import UploadJob
from dume.ops.dream import dream
from dume.ops.ingest import run_ingest
from dume.ops.operation import Call
from dume.store.spaces import Space
from tests.support import chat, mcp
from tests.support.apis import sdk
from tests.support.cli import Cli
from tests.support.gateway import Gateway, error_of, wait_until
from tests.support.minds import Mind
from tests.support.turns import turn_of

ORIGIN = "http://page.test"
SETTINGS = f"""
key_requests_per_minute = 2
key_storage_megabytes = 0.0001
allowed_origins = ["{ORIGIN}"]
"""
UNLIMITED = ("--requests-per-minute", "none", "--storage-megabytes", "none")


@pytest.fixture(scope="module")
def server(shared_upstream, tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    with closing(Gateway(folder, shared_upstream.url, toml=SETTINGS)) as gateway:
        entity = gateway.start().entity("open")
        gateway.before_any_key = {entity.mutate("db", n).status_code for n in range(3)}
        yield gateway


class Holder:
    """A key with a tenant of its own, and no limits but those of `flags`."""

    def __init__(self, server, *flags, tenant=None, limits=UNLIMITED):
        self.server, self.cli = server, Cli(server.home)
        self.tenant = tenant or uuid.uuid4().hex
        made = self.cli.json("keys", "create", "--tenant", self.tenant, *limits, *flags)
        self.id, self.secret = made["id"], made["key"]
        self.headers = {"authorization": f"Bearer {self.secret}"}

    def get(self, path="/api/entities", **headers):
        return self.server.http.get(path, headers=self.headers | headers)

    def post(self, path, headers=None, /, **body):
        return self.server.http.post(path, json=body, headers=self.headers | (headers or {}))

    def upload(self, text):
        files = {"files": ("notes.txt", text)}
        return self.server.http.post("/dume/ingest/upload", files=files, headers=self.headers)

    def limit(self, *flags):
        self.cli.ok("keys", "limit", self.id, *flags)

    def listed(self):
        return next(key for key in self.cli.json("keys", "list")["keys"] if key["id"] == self.id)

    def stored(self):
        return self.listed()["usage"]["storage_bytes"]

    def fill_up(self):
        self.limit("--storage-megabytes", self.stored() / 2**20)


@pytest.fixture
def holder(server, upstream):
    holder = Holder(server)
    holder.post("/api/mutate", opcode="db", value="postgres").raise_for_status()
    return holder


def prose(size, seed=0):
    words = [f"word{number}" for number in range(500)]
    return " ".join(random.Random(seed).choices(words, k=size // 8))


def test_a_burst_gets_just_the_keys_rate(server):
    holder = Holder(server, "--requests-per-minute", "6")
    with ThreadPoolExecutor(8) as pool:
        replies = list(
            pool.map(lambda _: holder.get("/api/entities", connection="close"), range(40))
        )
    assert Counter(each.status_code for each in replies) == {200: 6, 429: 34}
    assert {int(each.headers.get("retry-after", 1)) for each in replies} <= set(range(1, 11))
    assert holder.listed()["usage"]["requests"] == 6
    assert "requests=6/6" in holder.cli.ok("keys", "list")
    assert Holder(server, tenant=holder.tenant).get().status_code == 200


def test_every_door_refuses_in_its_own_shape(server, upstream):
    holder = Holder(server, "--requests-per-minute", "1")
    holder.get().raise_for_status()
    gpt, claude = (sdk(module, server.url, holder.secret) for module in (openai, anthropic))
    with pytest.raises(openai.RateLimitError) as refused:
        gpt.chat.completions.create(**chat.body("dume: set DB=sqlite"))
    assert refused.value.code == "rate_limit_exceeded"
    with pytest.raises(openai.RateLimitError):
        gpt.responses.create(model="m", input="Hello")
    with pytest.raises(anthropic.RateLimitError) as refused:
        claude.messages.create(**chat.body("Hello", max_tokens=9))
    assert refused.value.body["error"]["type"] == "rate_limit_error"
    for path in ("/mcp", "/v1/models", "/metrics", "/api/events", "/e/x/v1/models"):
        response = holder.get(path, origin=ORIGIN)
        assert "requests a minute" in error_of(response, 429)
        assert 0 < int(response.headers["retry-after"]) <= 60
        assert response.headers["access-control-expose-headers"] == "*"
    assert holder.get("/health").status_code == 200 and upstream.calls == []


def test_a_refusal_does_not_wait_for_the_body(server):
    holder = Holder(server, "--requests-per-minute", "1")
    holder.get()
    head = f"POST {chat.PATH} HTTP/1.1\r\nhost: localhost\r\ncontent-length: 99\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=10) as connection:
        connection.sendall(f"{head}x-api-key: {holder.secret}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 429")


def test_limits_change_at_once_and_fall_back_to_the_servers(holder):
    holder.limit("--requests-per-minute", "1", "--storage-megabytes", "1.5")
    holder.get()
    assert holder.get().status_code == 429
    holder.limit("--requests-per-minute", "None")
    assert holder.get().status_code == 200
    assert holder.listed()["limits"] == {"requests_per_minute": None, "storage_bytes": 1_572_864}
    holder.limit("--requests-per-minute", "default", "--storage-megabytes", "none")
    assert holder.listed()["limits"] == {"requests_per_minute": 2, "storage_bytes": None}


def test_the_servers_limits_bind_keys_without_their_own(server):
    assert server.before_any_key == {200}
    plain, free = Holder(server, limits=()), Holder(server)
    assert plain.listed()["limits"] == {"requests_per_minute": 2, "storage_bytes": 105}
    codes = [plain.post("/api/mutate", opcode="db", value="x").json()["error"] for _ in range(3)]
    assert [each["code"][:4] for each in codes] == ["stor", "stor", "rate"]
    assert {free.post("/api/mutate", opcode="n", value=n).status_code for n in range(3)} == {200}


@pytest.mark.parametrize("flag", ["--requests-per-minute", "--storage-megabytes"])
def test_a_limit_that_is_no_positive_number_is_refused(tmp_path, flag):
    cli = Cli(tmp_path)
    for typed in ("0", "-1", "nan", "inf", "1e30", "lots", ""):
        assert flag in cli.error("keys", "create", f"{flag}={typed}")["message"]
    assert cli.json("keys", "list")["count"] == 0
    assert "No key" in cli("keys", "limit", "abc", flag, "5").err


def test_a_full_tenant_is_refused_until_it_forgets(holder):
    holder.post("/api/memories", memories=[{"content": prose(4000), "key": "notes"}])
    holder.fill_up()
    full = holder.stored()
    refused = holder.post("/api/mutate", opcode="region", value="eu")
    assert "Forget something" in error_of(refused, 429) and refused.headers["retry-after"]
    with mcp.over_http(holder.server, headers=holder.headers) as agent:
        assert agent.refusal("dume_remember", content="Bees.")[0] == "storage_limit_exceeded"
        assert holder.stored() == full
        assert agent.call("dume_forget", keys=["notes"])["forgotten"] == 1
    assert holder.post("/api/bin/empty").json()["erased"] == 1
    assert holder.stored() < full - 3500
    assert holder.post("/api/mutate", opcode="region", value="eu").status_code == 200


def test_forgetting_works_even_where_it_takes_room(holder):
    """A long value comes into the block in place of the short one."""
    registers = {"long": "x " * 640, "a": "y" * 60}
    holder.post("/v1/dume/state/batch", registers={"long": registers["long"]})
    holder.post("/api/mutate", opcode="a", value=registers["a"])
    holder.limit("--storage-megabytes", "0.0001")
    before = holder.stored()
    assert holder.post("/api/forget", keys=["a"]).json()["forgotten"] == 1
    assert holder.stored() > before
    assert holder.post("/api/forget/entity", confirm="default").json()["forgotten"] == 2
    assert holder.stored() < 200


def test_a_bound_key_answers_for_its_entity_alone(holder):
    holder.post("/api/memories", memories=[{"content": prose(30_000)}]).raise_for_status()
    flags = ("--entity", "red", "--storage-megabytes", "0.01")
    bound = Holder(holder.server, *flags, tenant=holder.tenant)
    assert bound.post("/api/mutate", opcode="db", value="x").status_code == 200
    assert 0 < bound.stored() < 2000
    assert bound.post("/api/memories", memories=[{"content": prose(11_000)}]).status_code == 429


def test_a_chat_goes_on_when_nothing_can_be_saved(holder, upstream):
    holder.fill_up()
    full = holder.stored()
    upstream.script(chat.says("dume: set COLOUR=green"))
    response = holder.post(chat.PATH, **chat.body("dume: set REGION=eu"))
    assert response.status_code == 200 and "COLOUR=green" in response.text
    assert response.headers["x-dume-rejected"].startswith('REGION;cause="This API key may store')
    assert "REGION was not saved" in upstream.last.prompt and "DB=postgres" in upstream.last.prompt
    assert holder.stored() == full


def test_a_window_that_cannot_store_its_turns_sends_them_all(holder, upstream):
    holder.fill_up()
    turns = [say(prose(600, n)) for n in range(20) for say in (chat.user, chat.assistant)]
    body, window = chat.body(*turns, "And now?"), {"x-dume-history": "window"}
    assert "x-dume-history" not in holder.post(chat.PATH, window, **body).raise_for_status().headers
    assert len(upstream.last.messages) > len(turns)
    holder.limit("--storage-megabytes", "none")
    holder.post(chat.PATH, window, **body).raise_for_status()
    assert len(upstream.last.messages) < len(turns)


def test_an_ingest_in_its_own_process_is_held_to_the_limit(holder):
    assert holder.upload(prose(20_000)).status_code == 200
    holder.limit("--storage-megabytes", "0.1")
    before, refused = holder.stored(), holder.upload(prose(200_000))
    assert "may store" in error_of(refused, 429) and int(refused.headers["retry-after"]) > 0
    assert holder.stored() == before
    [document] = holder.get("/api/documents").json()["documents"]
    holder.post("/api/documents/remove", path=document["folder"]).raise_for_status()
    assert holder.stored() < before - 19_000


def limited(mind, storage_bytes):
    return Call(
        mind, Grant(mind.tenant, "default", limits=Limits(None, storage_bytes)), mind.entity, "rest"
    )


@pytest.mark.parametrize("room", [25_000, 58_000])
def test_a_refused_ingest_takes_back_what_it_staged(tmp_path, monkeypatch, room):
    monkeypatch.setattr(library, "STAGE_BYTES", 15_000)
    job = UploadJob([(f"{n}.txt", prose(9000, n).encode()) for n in range(7)])
    with Mind(tmp_path) as mind:
        with pytest.raises(LimitError):
            run_ingest(limited(mind, room), job)
        assert any(change.space == Space.CHUNK for change in mind.store.changes(0))
        assert mind.store.stored_bytes(mind.tenant) == 0


def test_a_dream_that_a_key_asks_for_is_held_to_its_limit(tmp_path):
    with Mind(tmp_path) as mind:
        for n in range(3):
            mind.add(f"The deploy failed on lock {n}.", kind="episodic", tags=("deploy",))
        with pytest.raises(LimitError):
            dream(limited(mind, 1), {})
        assert dream(limited(mind, None), {}).lessons


def test_extraction_is_held_to_the_speakers_limit(tmp_path, upstream, caplog):
    upstream.script(chat.says('{"facts": ["DB=SQLite"]}'))
    with Mind(tmp_path, judge_model="judge", judge_base_url=upstream.url) as mind:
        turn = turn_of(chat.body("We moved to SQLite."), mind.entity, mind.tenant)
        with closing(Learner(mind)) as learner:
            learner.hear(turn, limited(mind, 1).grant, [], is_private=False)
            wait_until(lambda: "was not saved: This API key may store" in caplog.text)
        assert mind.store.stored_bytes(mind.tenant) == 0
