"""Large requests and replies, each under a cap on the server's memory."""

import asyncio
import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dume.access import room
from dume.access.room import Room, Share
from dume.core.errors import BusyError, DumeError
from dume.wire import body as bodies
from tests.support import chat
from tests.support.gateway import error_of
from tests.support.replies import Gate, json_reply, stream

pytestmark = pytest.mark.capped

MB = 1 << 20
JSON = {"content-type": "application/json"}


def with_image(megabytes):
    image = {"type": "image_url", "image_url": {"url": "data:;base64," + "A" * megabytes * MB}}
    return json.dumps(chat.body(chat.user([image]))).encode()


def answer_and_forget(request):
    request.body = b""
    return chat.completion(chat.choice("Fine."))


@pytest.mark.capped(megabytes=1000, seconds=240)
def test_twelve_huge_requests_are_served_in_turn_or_refused(new_gateway, upstream):
    gateway = new_gateway().start()
    upstream.standing[chat.PATH] = answer_and_forget
    body, headers = gzip.compress(with_image(60), 1), JSON | {"content-encoding": "gzip"}

    def send(_):
        return gateway.http.post(chat.PATH, content=body, headers=headers, timeout=120).status_code

    with ThreadPoolExecutor(12) as senders:
        statuses = list(senders.map(send, range(12)))

    assert set(statuses) <= {200, 503}
    assert statuses.count(200) > 2  # more than fit at once
    assert gateway.entity("after").chat("Hello").status_code == 200


def test_large_requests_keep_no_ordinary_one_waiting(gateway, upstream, entity):
    gate, body = Gate(), gzip.compress(with_image(9), 1)
    upstream.script(chat.completion(chat.choice("Late.")).after(gate))
    with ThreadPoolExecutor(1) as sender:
        large = sender.submit(
            entity.post, chat.PATH, content=iter([body]), headers={"content-encoding": "gzip"}
        )
        while not upstream.calls and not large.done():
            gateway.http.get("/health")
        assert entity.chat("Hello").status_code == 200
        gate.set()
    assert large.result().status_code == 200


def test_room_is_waited_for_given_back_and_refused(monkeypatch):
    async def scenario():
        pools = Room()
        with Share(pools) as first, Share(pools) as second:
            await first.resize(64 * MB)
            await second.resize(64 * MB)
            with Share(pools) as late, pytest.raises(BusyError):
                await late.resize(9 * MB)
            with Share(pools) as leaver:
                leaving = asyncio.create_task(leaver.resize(9 * MB))
                await asyncio.sleep(0)
                await second.resize(50 * MB)  # which grants the room just as its taker leaves
                leaving.cancel()
                await asyncio.wait([leaving])
            with Share(pools) as small:
                await small.resize(MB)
                with pytest.raises(BusyError):
                    small.count(300 * MB)
            with Share(pools) as patient:
                waiting = asyncio.create_task(patient.resize(60 * MB))
                await asyncio.sleep(0)
                assert not waiting.done()
                await first.resize(MB)
                await waiting
        return pools.ordinary.free, pools.large.free

    monkeypatch.setattr(room, "WAIT_SECONDS", 0.05)
    assert asyncio.run(scenario()) == (room.ORDINARY_POOL_BYTES, room.LARGE_POOL_BYTES)


@pytest.mark.capped(megabytes=300)
def test_too_many_parts_are_refused_at_every_door(new_gateway, upstream):
    gateway = new_gateway().start()
    parts = b'{"model":"m","messages":[{"role":"user","content":[' + b"{}," * 7 * MB + b"{}]}]}"
    lists = b"[" + b"[]," * 10 * MB + b"[]]"
    doors = [(chat.PATH, parts), ("/v1/responses", parts), ("/api/mutate", lists), ("/mcp", lists)]

    for path, body in doors:
        assert "500,000" in error_of(gateway.http.post(path, content=body, headers=JSON), 413)
    refusal = gateway.http.post("/v1/messages", content=parts, headers=JSON)

    assert (refusal.status_code, refusal.json()["type"]) == (413, "error")
    assert not upstream.calls


def test_commas_in_text_and_batches_of_token_ids_are_no_parts(entity, upstream):
    upstream.standing["/v1/embeddings"] = json_reply({"data": []})
    tokens = {"model": "m", "input": [[1] * 600_000]}

    assert entity.chat(*chat.tool_exchange('[{"a", \\"b"},' * 200_000)).status_code == 200
    assert entity.post("/v1/embeddings", json=tokens).status_code == 200
    assert upstream.last.json == tokens


def parts_and_depth(value):
    if not isinstance(value, list | dict):
        return 0, 0
    inner = [parts_and_depth(each) for each in (value.values() if type(value) is dict else value)]
    parts = max(len(value), 1) + sum(parts for parts, _ in inner)
    return parts, 1 + max((depth for _, depth in inner), default=0)


def refuses(check, *arguments):
    try:
        check(*arguments)
    except DumeError:
        return True
    return False


TRICKY = st.text('\\"[]{},a', max_size=8)
VALUES = st.recursive(TRICKY, lambda inner: st.lists(inner) | st.dictionaries(TRICKY, inner))


@given(VALUES, st.integers(1, 9), st.integers(0, 8))
def test_structure_is_counted_alike_wherever_a_slice_ends(value, slice_bytes, limit):
    data, (parts, depth) = json.dumps(value).encode(), parts_and_depth(value)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bodies, "_SLICE_BYTES", slice_bytes)
        patch.setattr(bodies, "MAX_PARTS", limit)

        assert refuses(bodies.check_parts, data) == (parts > limit)
        assert refuses(bodies.check_depth, data, limit) == (depth > limit)


@pytest.mark.capped(megabytes=300)
def test_a_long_history_of_markup_still_saves_its_replys_directive(new_gateway, upstream):
    entity = new_gateway().start().entity("marked-up")
    markup = "<div class='a'><p>[x](y) `z` **dume** <task>\n```\n> q\n</p>" * 2500
    history = [each(markup) for each in (chat.user, chat.assistant) * 20]
    upstream.script(chat.completion(chat.choice("dume: set db=postgres")))

    entity.chat(*history, "We use postgres as the db.").raise_for_status()

    assert entity.state() == {"DB": "postgres"}


def test_a_message_past_the_limit_passes_whole_and_is_not_stored(entity, upstream):
    text = "dume: set db=pg\n" + "Some words. " * 400_000 + "\ndume: private"

    entity.chat(text).raise_for_status()

    assert text in upstream.last.prompt
    assert (entity.state(), entity.turns()) == ({"DB": "pg"}, [])


@pytest.mark.capped(megabytes=100)
def test_an_endless_stream_takes_constant_memory(new_gateway, upstream):
    entity = new_gateway().start().entity("listener")
    call = {"tool_calls": [{"index": 0, "function": {"arguments": "x" * 4000}}]}
    megabyte = (chat.delta("words " * 700) + chat.chunk(call)) * 120
    upstream.script(stream(chat.delta("dume: set db=pg\n"), *[megabyte] * 150, chat.END))

    with entity.stream("Go on.") as reply:
        size = sum(map(len, reply.iter_raw()))

    assert size == len(chat.delta("dume: set db=pg\n") + chat.END) + 150 * len(megabyte)
    assert entity.state() == {}


@pytest.mark.capped(megabytes=200)
def test_a_huge_reply_passes_unread(new_gateway, upstream):
    gateway = new_gateway().start()
    upstream.script(stream(*[b" " * MB] * 220).with_headers({"content-type": "application/json"}))

    with httpx.stream("POST", gateway.url + chat.PATH, json=chat.body("Draw.")) as reply:
        assert (reply.status_code, sum(map(len, reply.iter_raw()))) == (200, 220 * MB)
