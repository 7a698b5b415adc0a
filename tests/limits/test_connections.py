"""Clients that send too much, too little or nothing, on real sockets."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, suppress

import pytest

from tests.support import chat
from tests.support.gateway import Gateway, error_of, wait_until
from tests.support.replies import Pause, stream

pytestmark = pytest.mark.capped(megabytes=200)

MB = 1 << 20
HEAD = b"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\n"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")


@pytest.fixture(scope="module")
def impatient(shared_upstream, tmp_path_factory):
    env = {"DUME_CLIENT_TIMEOUT": "0.5"}
    with closing(Gateway(tmp_path_factory.mktemp("g"), shared_upstream.url, env=env)) as gateway:
        yield gateway.start()


def connect(gateway):
    return socket.create_connection(("127.0.0.1", gateway.port), timeout=20)


def all_of(connection):
    return b"".join(iter(lambda: connection.recv(MB), b""))


@pytest.mark.parametrize(
    ("start", "endless"),
    [
        (HEAD + b"x-long: ", b"a" * MB),
        (HEAD, b"x-many: a\r\n" * 100_000),
        (b"GET /", b"a" * MB),
        (HEAD + b"transfer-encoding: chunked\r\n\r\n1\r\n{\r\n0\r\ntrailer: ", b"a" * MB),
    ],
    ids=["value", "names", "address", "trailer"],
)
def test_endless_headers_are_refused(gateway, start, endless):
    with connect(gateway) as connection:
        connection.sendall(start)
        with suppress(ConnectionError):
            for _ in range(300):
                connection.sendall(endless)
        head, _, body = connection.recv(MB).partition(b"\r\n\r\n")

    assert head.startswith(b"HTTP/1.1 431 ")
    assert json.loads(body)["error"]["code"] == "headers_too_large"


def test_headers_are_limited_in_the_callers_shape(gateway):
    long = {"x-long": "a" * 70_000}

    assert gateway.http.get("/health", headers={"x-long": "a" * 60_000}).status_code == 200
    assert "64 KB" in error_of(gateway.http.get("/health", headers=long), 431)
    assert gateway.http.post("/v1/messages", headers=long).json()["type"] == "error"


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        (b"", b""),
        (HEAD, b"HTTP/1.1 408"),
        (HEAD + b"content-length: 100\r\n\r\n{", b"HTTP/1.1 408"),
        (b"GET /health HTTP/1.1\r\nhost: localhost\r\n\r\nGET /hea", b"HTTP/1.1 200"),
    ],
    ids=["nothing", "half a head", "half a body", "half a second request"],
)
def test_a_stalled_client_is_closed(impatient, sent, answer):
    with connect(impatient) as connection:
        if sent.endswith(b"hea"):
            connection.sendall(sent[:-8])
            assert connection.recv(MB).startswith(answer)
            sent, answer = sent[-8:], b"HTTP/1.1 408"
        connection.sendall(sent)

        assert answer in all_of(connection)
    assert "Traceback" not in impatient.logs


def test_a_slow_model_is_not_the_clients_fault(impatient, upstream):
    upstream.script(stream(chat.delta("Hm."), Pause(1), chat.END).after(Pause(1)))

    with impatient.entity("patient").stream("Think.") as reply:
        assert reply.read().endswith(chat.DONE)


def test_a_client_that_reads_nothing_frees_its_upstream(impatient, upstream):
    upstream.script(stream(*[chat.delta("a" * MB)] * 40, chat.END))
    body = json.dumps(chat.body("Go on.", stream=True)).encode()

    with connect(impatient) as connection:
        connection.sendall(HEAD + b"content-length: %d\r\n\r\n%b" % (len(body), body))

        assert wait_until(lambda: upstream.calls)[0].hung_up.wait(20)


def started_under(limits, gateway):
    command = ["sh", "-c", f'{limits}; exec "$@"', "sh", sys.executable, "-m", "dume"]
    with (gateway.folder / "gateway.log").open("wb") as log:
        gateway.process = subprocess.Popen(
            [*command, *gateway.arguments],
            env=gateway.env,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    return gateway.wait_until_ready()


@linux
def test_it_serves_under_low_limits_on_files_and_address_space(new_gateway):
    import resource

    limits = "ulimit -Sn 256; ulimit -Hn 400; ulimit -v 8000000"
    gateway = started_under(limits, new_gateway())
    assert resource.prlimit(gateway.process.pid, resource.RLIMIT_NOFILE) == (400, 400)

    with ExitStack() as idle:
        for _ in range(450):
            idle.enter_context(connect(gateway))
            gateway.http.get("/health")
        entity = gateway.entity("crowded")

        assert entity.chat("dume: set db=pg").status_code == 200
        assert entity.state() == {"DB": "pg"}


@linux
def test_mcp_loads_once_files_can_be_opened_again(new_gateway):
    import resource

    gateway = new_gateway(cold=True).start()
    gateway.http.get("/openapi.json")
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    accept = {"accept": "application/json, text/event-stream"}
    pid = gateway.process.pid
    usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)

    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    assert "open files" in error_of(gateway.http.post("/mcp", json=ping, headers=accept), 503)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)

    assert gateway.http.post("/mcp", json=ping, headers=accept).status_code == 200
