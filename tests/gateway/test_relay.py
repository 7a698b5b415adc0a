"""The gateway only adds: bytes, fields, statuses and errors cross it as they are."""

import gzip
import socket
import zlib
from contextlib import closing
from dataclasses import replace

import httpx
import pytest
import zstandard

from tests.support import chat
from tests.support.apis import APIS
from tests.support.chat import DONE, END, delta
from tests.support.gateway import Gateway, error_of, wait_until
from tests.support.replies import (
    CUT,
    Gate,
    Pause,
    Reply,
    encode,
    event,
    events_in,
    json_reply,
    stream,
)
from tests.support.upstream import Upstream

JSON = {"content-type": "application/json"}
MESSAGES = b'"messages":[{"role":"user","content":"Hello"}]'


def test_a_stream_cut_at_any_byte_is_relayed_and_stored_exactly(new_entity, upstream):
    text = event({"choices": [{"index": 0, "delta": {"content": "dume: set town=Łódź🌲\n"}}]})
    reply = stream(text, event({"choices": [{"index": 0, "finish_reason": "stop"}]}), DONE)
    for offset in range(1, len(reply.body)):
        entity = new_entity()
        upstream.script(reply.split_at(offset))
        assert entity.chat("Hello", stream=True).content == reply.body, offset
        assert entity.state() == {"TOWN": "Łódź🌲"}, offset


SAVING = delta("dume: set db=postgres\n")
ODD_STREAMS = {
    "unicode line breaks": delta("a\u2028b\u0085c\n") + SAVING + END,
    "comments": b": wait\n\n" + SAVING + b": wait\n" + END,
    "crlf": (SAVING + END).replace(b"\n", b"\r\n"),
    "no space after the colon": (SAVING + END).replace(b"data: ", b"data:"),
    "no blank line at the end": (SAVING + END)[:-1],
    "empty choices": event({"choices": [], "prompt_filter_results": []}) + SAVING + END,
    "null content": chat.chunk({"role": "assistant", "content": None}) + SAVING + END,
    "two tool calls at index 0": SAVING
    + chat.chunk({"tool_calls": [chat.TOOL_CALL | {"index": 0, "extra_content": {"sig": "x"}}]})
    + chat.chunk({"tool_calls": [chat.TOOL_CALL | {"index": 0, "id": "call_2"}]})
    + END,
}


@pytest.mark.parametrize("name", ODD_STREAMS)
def test_an_odd_stream_is_relayed_exactly_and_still_read(entity, upstream, name):
    upstream.script(stream(ODD_STREAMS[name]))
    response = entity.chat("Hello", stream=True)
    assert response.content == ODD_STREAMS[name]
    assert response.headers["content-type"].startswith("text/event-stream")
    assert entity.state() == {"DB": "postgres"}


@pytest.mark.parametrize(
    "reply",
    [
        stream(b"data: not json\n\n", b"data: [1]\n\n", b"data: \xff\n\n", END),
        stream(event({"choices": [{"delta": {"content": 7}}]}), event({"choices": None}), END),
        Reply((b'{ "choices" : 7,\n"n": 1.10 }',), headers=JSON),
        Reply((b"<html>Hello</html>",), headers={"content-type": "text/html"}),
        chat.says("Not streamed after all"),
    ],
)
def test_a_reply_the_gateway_cannot_read_is_still_relayed(entity, upstream, reply):
    upstream.script(reply)
    response = entity.chat("Hello", stream=True)
    assert (response.status_code, response.content) == (200, reply.body)


def test_an_event_is_relayed_before_the_next_is_written(entity, upstream):
    gate = Gate()
    upstream.script(stream(delta("first"), gate, delta("second"), END))
    with entity.stream("Hello") as response:
        pieces = response.iter_raw()
        assert next(pieces) == delta("first")
        gate.set()
        assert b"".join(pieces) == delta("second") + END


def paced(reply):
    return replace(reply, steps=[each for step in reply.steps for each in (Pause(0.002), step)])


@pytest.mark.parametrize("api", APIS, ids=repr)
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_paced_stream_is_relayed_exactly_and_saved_before_its_end(entity, upstream, api, ending):
    text = "It says [DONE], message_stop or response.completed.\ndume: set db=postgres"
    steps = api.says(text, streamed=True).steps
    reply = stream(*(step.replace(b"\n", ending) for step in steps))
    upstream.script(paced(reply))
    body = api.body(None, [chat.user("Hello")], stream=True)
    assert entity.post(api.path, json=body).content == reply.body
    assert entity.state() == {"DB": "postgres"}


def test_a_long_paced_stream_is_read_whole_and_in_order(entity, upstream):
    lines = [f"{number:02} {'word ' * 200}\n" for number in range(40)]
    reply = stream(*map(delta, lines), END)
    upstream.script(paced(reply))
    assert entity.chat("Count for me", stream=True).content == reply.body
    assert [turn["assistant"] for turn in entity.turns()] == ["".join(lines).strip()]


def test_a_compressed_stream_that_is_paced_never_passes_undecoded(entity, upstream):
    packer = zlib.compressobj(level=0, wbits=31)  # stored, so that each piece ends as an event does
    pieces = [packer.compress(each) + packer.flush(zlib.Z_BLOCK) for each in (SAVING, END)]
    upstream.script(
        paced(stream(*pieces, packer.flush()).with_headers({"content-encoding": "gzip"}))
    )
    assert entity.chat("Hello", stream=True).content == SAVING + END


def test_a_stream_that_names_no_type_is_relayed_as_it_comes_and_read(entity, upstream):
    gate = Gate()
    upstream.script(Reply((SAVING, gate, END), headers={}))
    with entity.stream("Hello") as response:
        pieces = response.iter_raw()
        assert next(pieces) == SAVING
        gate.set()
        assert b"".join(pieces) == END
    assert entity.state() == {"DB": "postgres"}


def test_a_compressed_reply_is_readable_and_read(entity, upstream):
    plain = chat.says("dume: set db=postgres").body

    def compressed_if_allowed(request):
        if "gzip" not in request.headers.get("accept-encoding", "gzip"):
            return Reply((plain,), headers=JSON)
        return Reply((gzip.compress(plain),), headers=JSON | {"content-encoding": "gzip"})

    upstream.script(compressed_if_allowed)
    assert entity.chat("Hello", headers={"accept-encoding": "gzip"}).content == plain
    assert entity.state() == {"DB": "postgres"}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("coding", ["gzip", "zstd"])
def test_a_reply_compressed_unasked_is_decoded_and_read(entity, upstream, coding, streamed):
    plain = chat.says("dume: set db=postgres", streamed=streamed)
    headers = plain.headers | {"content-encoding": coding}
    upstream.script(Reply((CODINGS[coding](plain.body),), headers=headers))
    response = entity.chat("Hello", stream=streamed)
    assert (response.content, response.headers.get("content-encoding")) == (plain.body, None)
    assert entity.state() == {"DB": "postgres"}


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
def test_a_reply_in_another_coding_keeps_its_bytes_and_its_label(entity, upstream, kind):
    upstream.script(
        Reply((b"\x0b\x00\x80x\x03",), 200, {"content-type": kind, "content-encoding": "br"})
    )
    with entity.stream("Hello") as response:
        assert b"".join(response.iter_raw()) == b"\x0b\x00\x80x\x03"
        assert response.headers["content-encoding"] == "br"


@pytest.mark.parametrize("fields", [{}, {"stream_options": {"include_usage": False}}])
def test_request_fields_arrive_as_sent_and_in_order(entity, upstream, fields):
    sent = {"z_first": None, **chat.body("Hello", stream=True, **fields), "a_last": {"x": [1]}}
    entity.post(chat.PATH, json=sent)
    assert list(upstream.last.json) == list(sent)
    assert upstream.last.json | {"messages": None} == sent | {"messages": None}


def test_numbers_keep_their_spelling(entity, upstream):
    numbers = b'"seed":123456789012345678901234567890,"top_p":0.10'
    entity.post(chat.PATH, content=b'{"model":"mock",%b,%b}' % (MESSAGES, numbers), headers=JSON)
    assert numbers in upstream.last.body


def test_half_a_surrogate_pair_is_forwarded(entity, upstream):
    """JavaScript clients send one when they truncate a tool result inside an emoji."""
    body = rb'{"model":"mock","messages":[{"role":"user","content":"cut \ud83c"}]}'
    assert entity.post(chat.PATH, content=body, headers=JSON).status_code == 200
    assert upstream.last.messages[-1]["content"] == "cut \ud83c"


def test_a_tool_call_with_invalid_arguments_and_extra_content_is_forwarded(entity, upstream):
    call = chat.TOOL_CALL | {"function": {"name": "f", "arguments": '{"a": {}{'}}
    calling = chat.assistant(None, tool_calls=[call | {"extra_content": {"signature": "abc"}}])
    entity.chat("Hello", calling, chat.tool_exchange("result")[1])
    assert upstream.last.messages[-2] == calling


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("status", [400, 401, 429, 500])
def test_upstream_errors_arrive_as_they_are(entity, upstream, status, streamed):
    headers = {"content-type": "text/plain", "retry-after": "3", "x-request-id": "req_1"}
    upstream.script(Reply((b"No,\nthanks.",), status, headers))
    response = entity.chat("Hello", stream=streamed)
    assert (response.status_code, response.content) == (status, b"No,\nthanks.")
    assert {name: response.headers.get(name) for name in headers} == headers
    assert len(upstream.calls) == 1


@pytest.mark.parametrize(
    "ending", [(CUT,), (), (b'data: {"choi', CUT)], ids=["cut", "closed", "cut in an event"]
)
def test_an_unfinished_stream_ends_in_an_error_and_stores_nothing(entity, upstream, ending):
    upstream.script(stream(delta("dume: set limit=25"), *ending))
    received = entity.chat("Hello", stream=True).content
    assert received.startswith(delta("dume: set limit=25"))
    assert b"[DONE]" not in received
    [last] = events_in(received.rstrip().rpartition(b"\n\n")[2])
    assert {"message", "type", "code"} <= set(last["error"])
    assert entity.state() == {}


@pytest.mark.parametrize(
    "reply", [Reply((b'{"choices": [', CUT), headers=JSON), Reply(before=(CUT,))]
)
def test_an_unfinished_plain_reply_is_a_502(entity, upstream, reply):
    upstream.script(reply)
    assert "upstream" in error_of(entity.chat("Hello"), 502).lower()


CODINGS = {"gzip": lambda data: gzip.compress(data, 1), "zstd": zstandard.compress}


@pytest.mark.parametrize("coding", CODINGS)
def test_a_compressed_request_is_decoded(entity, upstream, coding):
    body = CODINGS[coding](encode(chat.body("dume: set db=postgres")))
    entity.post(chat.PATH, content=body, headers=JSON | {"content-encoding": coding})
    assert upstream.last.messages[-1] == chat.user("dume: set db=postgres")
    assert "content-encoding" not in upstream.last.headers
    assert entity.state() == {"DB": "postgres"}


@pytest.mark.parametrize("coding", CODINGS)
def test_a_request_that_inflates_past_the_limit_or_not_at_all_is_refused(entity, upstream, coding):
    headers = JSON | {"content-encoding": coding}
    huge = CODINGS[coding](encode(chat.body("!set db=postgres")) + b" " * (65 << 20))
    error_of(entity.post(chat.PATH, content=huge, headers=headers), 413)
    error_of(entity.post(chat.PATH, content=b"not compressed", headers=headers), 400)
    assert (upstream.calls, entity.state()) == ([], {})


def test_leaving_mid_stream_closes_the_upstream_call_and_stores_nothing(entity, upstream):
    upstream.script(stream(SAVING, Gate(), END))
    with entity.stream("Hello") as response:
        next(response.iter_raw())
    assert upstream.last.hung_up.wait(1)
    assert entity.state() == {}


@pytest.mark.parametrize(
    ("path", "streamed"), [(chat.PATH, True), (chat.PATH, False), ("/v1/embeddings", False)]
)
def test_leaving_before_the_headers_closes_the_upstream_call(gateway, upstream, path, streamed):
    upstream.script(chat.says("Too late", streamed=streamed).after(Gate()))
    body = encode(chat.body("Hello", stream=streamed))
    head = f"POST {path} HTTP/1.1\r\nhost: 127.0.0.1:{gateway.port}\r\n"
    head += f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", gateway.port)) as client:
        client.sendall(head.encode() + body)
        wait_until(lambda: upstream.calls)
    assert upstream.last.hung_up.wait(1)


def test_seven_seconds_of_silence_are_no_timeout(entity, upstream):
    upstream.script(chat.says("Worth the wait").after(Pause(7)))
    assert entity.chat("Hello").json()["choices"][0]["message"]["content"] == "Worth the wait"


@pytest.fixture(scope="module")
def impatient(shared_upstream, tmp_path_factory):
    # The upstream goes by name, since cookie jars tend to ignore cookies from an IP address.
    url, env = shared_upstream.url.replace("127.0.0.1", "localhost"), {"UPSTREAM_TIMEOUT": "0.6"}
    with closing(Gateway(tmp_path_factory.mktemp("impatient"), url, env=env)) as gateway:
        yield gateway.start()


def test_the_timeout_limits_silence_and_not_the_total(impatient, upstream):
    entity = impatient.entity("slow")
    steady = stream(*[delta("."), Pause(0.1)] * 8, END)
    upstream.script(steady, chat.says("Late").after(Gate()), stream(SAVING, Gate(), END))
    assert entity.chat("Hello", stream=True).content == steady.body
    assert "UPSTREAM_TIMEOUT" in error_of(entity.chat("Hello"), 504)
    assert (
        "UPSTREAM_TIMEOUT"
        in events_in(entity.chat("Hi", stream=True).content)[-1]["error"]["message"]
    )
    assert entity.state() == {}


def test_no_later_request_carries_the_upstreams_cookie(impatient, upstream):
    upstream.script(chat.says("Hi").with_headers({"set-cookie": "session=first; Path=/"}))
    impatient.entity("red").chat("Hello")
    impatient.http.cookies.clear()
    assert impatient.entity("blue").chat("Hello").status_code == 200
    assert "cookie" not in upstream.last.headers


def test_a_redirect_is_not_followed(entity, upstream):
    with Upstream() as elsewhere:
        moved = json_reply({}, 307).with_headers({"location": f"{elsewhere.url}/chat/completions"})
        upstream.script(moved)
        response = entity.chat("Hello", headers={"authorization": "Bearer client-key"})
        assert response.status_code == httpx.codes.TEMPORARY_REDIRECT
        assert elsewhere.requests == []
