"""What the connection makes of a request's head, before the application sees it."""

import json
import socket
from http.client import HTTPResponse

import pytest

from dume.surfaces.server.connections import MAX_HEADERS
from tests.support import chat

OFFER = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAA\r\n"


@pytest.fixture
def connection(gateway):
    with socket.create_connection(("127.0.0.1", gateway.port), timeout=20) as opened:
        yield opened


def answer(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read().decode()


def test_a_body_in_long_and_short_chunks_arrives_whole(connection, upstream):
    upstream.script(chat.says("Fine."))
    body = json.dumps({"model": "mock", "messages": [chat.user(str(list(range(90_000))))]}).encode()
    sent = b"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nX-Dume-Memory: off\r\n"
    sent += b"Transfer-Encoding: chunked\r\n\r\n"
    rest = body
    for size in (70_000, 1, 2, 70_000, 70_000, 3, len(body)):
        chunk, rest = rest[:size], rest[size:]
        sent += b"%x\r\n%s\r\n" % (len(chunk), chunk)
    connection.sendall(sent + b"0\r\n\r\n")

    assert answer(connection)[0] == 200
    assert upstream.requests[-1].body == body


@pytest.mark.parametrize("is_chunked", [False, True])
def test_an_offer_of_http2_is_passed_over(connection, entity, is_chunked):
    head = f"POST /api/mutate HTTP/1.1\r\nHost: localhost\r\nX-Entity-ID: {entity.name}\r\n{OFFER}"
    head += "Content-Type: application/json\r\n"
    for key in ("first", "second"):
        body = json.dumps({"opcode": key, "value": "saved"})
        if is_chunked:
            connection.sendall(f"{head}Transfer-Encoding: chunked\r\n\r\n".encode())
            connection.sendall(f"{len(body):x}\r\n{body}\r\n0\r\n\r\n".encode())
        else:
            connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        assert answer(connection)[0] == 200

    assert entity.state() == {"FIRST": "saved", "SECOND": "saved"}


@pytest.mark.parametrize("end", ["", "\r\n"])
def test_many_short_headers_are_refused_whether_or_not_they_end(connection, end):
    start = "GET /health HTTP/1.1\r\nHost: localhost\r\n"
    connection.sendall((start + "a: b\r\n" * (MAX_HEADERS - 1) + "\r\n").encode())
    assert answer(connection)[0] == 200

    connection.sendall((start + "a: b\r\n" * (MAX_HEADERS + 1) + end).encode())
    status, body = answer(connection)
    assert status == 431 and f"{MAX_HEADERS} headers" in body
