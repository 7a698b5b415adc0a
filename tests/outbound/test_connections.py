"""An upstream, the embedder and the judge are reached alike, and fail in the same words."""

import asyncio
import base64
import gzip
import json
from contextlib import closing

import pytest

from dume.core.errors import DumeError, UpstreamError
from dume.gateway.upstream.config import Upstreams
from dume.gateway.upstream.transport import Pool
from dume.models.endpoint import Endpoint
from dume.outbound.urls import joined, shown, with_urls_cut
from dume.settings import Settings, load_settings
from tests.support import chat
from tests.support.cli import Cli
from tests.support.gateway import error_of, free_port
from tests.support.network import Closer
from tests.support.replies import Reply, json_reply

pytestmark = pytest.mark.capped

SECRET = "hush-7Qx"
QUERY = f"?api-key={SECRET}"


def as_upstream(url):
    async def fetch():
        pool, upstream = Pool(), Upstreams(Settings(upstream_base_url=url)).default
        try:
            return json.loads((await pool.fetch(upstream, "/models", {}))[1])
        finally:
            await pool.close()

    return asyncio.run(fetch())


def as_model(url):
    with closing(Endpoint(Settings(), url, None)) as endpoint:
        return endpoint.post("/models", {}, 10, 8 << 20)


@pytest.fixture(params=[as_upstream, as_model])
def call(request):
    return request.param


def failure(call, url):
    with pytest.raises(UpstreamError) as raised:
        call(url + QUERY)
    assert SECRET not in raised.value.message
    return raised.value.message


@pytest.mark.parametrize(
    ("variable", "form", "kind"),
    [
        ("HTTPS_PROXY", "{}", "connect"),
        ("https_proxy", "http://{}/", "connect"),
        ("ALL_PROXY", "http://{}", "connect"),
        ("ALL_PROXY", "socks5://{}", "socks"),
        ("all_proxy", "socks://{}/", "socks"),
        ("HTTPS_PROXY", "socks5h://{}", "socks"),
    ],
)
def test_a_proxy_is_used_however_it_is_spelled(
    call, secure, proxy, monkeypatch, variable, form, kind
):
    monkeypatch.setenv(variable, form.format(f"127.0.0.1:{proxy.port}"))
    assert call(secure.url)["choices"]
    assert proxy.tunnels == [(kind, "localhost")]


@pytest.mark.parametrize(
    ("scheme", "login"),
    [("http://", base64.b64encode(b"ana:p@ss").decode()), ("socks5://", (b"ana", b"p@ss"))],
)
def test_a_proxy_gets_its_login(call, secure, proxy, monkeypatch, scheme, login):
    monkeypatch.setenv("HTTPS_PROXY", f"{scheme}ana:p%40ss@127.0.0.1:{proxy.port}")
    assert call(secure.url)["choices"]
    assert proxy.logins == [login]


@pytest.mark.parametrize(
    ("exempt", "tunnels"),
    [("*", 0), ("a.test, 127.0.0.1", 0), ("127.0.0.0/8", 0), ("10.0.0.0/8,a.test", 1)],
)
def test_no_proxy_exempts(call, secure, proxy, monkeypatch, exempt, tunnels):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.port}")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert call(secure.url.replace("localhost", "127.0.0.1"))["choices"]
    assert len(proxy.tunnels) == tunnels


def test_plain_http_goes_through_no_proxy(call, upstream, proxy, monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"socks5://127.0.0.1:{proxy.port}")
    assert call(upstream.url)["data"] and not proxy.tunnels


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("http://{login}{open}", "the proxy answered 407"),
        ("socks5://{login}{open}", "the proxy refused"),
        ("{login}{closed}", "the proxy does not answer"),
        ("socks5://{login}{closed}", "the proxy does not answer"),
        ("ftp://{login}{open}", "HTTPS_PROXY cannot be used"),
        (f"http://ana:{SECRET}/x@{{open}}", "HTTPS_PROXY cannot be used"),
    ],
)
def test_a_proxy_that_fails_is_named(call, secure, proxy, monkeypatch, form, cause):
    proxy.refuses = True
    places = {"open": f"127.0.0.1:{proxy.port}", "closed": f"127.0.0.1:{free_port()}"}
    monkeypatch.setenv("HTTPS_PROXY", form.format(login=f"ana:{SECRET}@", **places))
    assert cause in failure(call, secure.url)


@pytest.mark.parametrize("scheme", [None, "http", "socks5"])
def test_an_untrusted_certificate_is_named(call, secure, proxy, monkeypatch, scheme):
    monkeypatch.delenv("SSL_CERT_FILE")
    if scheme:
        monkeypatch.setenv("HTTPS_PROXY", f"{scheme}://127.0.0.1:{proxy.port}")
    message = failure(call, secure.url)
    assert "certificate is not trusted (self" in message and "SSL_CERT_FILE" in message


def test_other_failures_to_connect_are_told_apart(call, secure, monkeypatch, tmp_path):
    assert "Cannot reach" in failure(call, f"http://127.0.0.1:{free_port()}/v1")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    assert "SSL_CERT_FILE cannot be read" in failure(call, secure.url)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply((b" " * (1 << 20),) * 9), "over 8 MB"),
        (Reply((gzip.compress(b" " * (9 << 20)),), 200, {"content-encoding": "gzip"}), "over 8 MB"),
        (Reply((b"x",), 200, {"content-encoding": "zstd"}), "compressed"),
        (json_reply({}).with_headers({"x-long": "a" * 70_000}), "header of over 64 KB"),
    ],
)
def test_what_is_read_of_a_reply_is_bounded(call, upstream, reply, cause):
    upstream.standing["/v1/models"] = reply
    assert cause in failure(call, upstream.url)


def test_a_long_reply_header_passes(entity, upstream):
    upstream.script(chat.says("OK").with_headers({"x-policy": "a" * 9000}))
    assert entity.chat("Hello").raise_for_status().headers["x-policy"] == "a" * 9000


@pytest.mark.parametrize("way", ["plain", "tls", "http", "socks5"])
def test_only_a_reused_connection_that_closed_unanswered_is_retried(
    new_gateway, secure, proxy, way
):
    env = {"ALL_PROXY": f"{way}://127.0.0.1:{proxy.port}"} if way in ("http", "socks5") else {}
    with Closer(None if way == "plain" else secure.tls) as server:
        entity = new_gateway(server.url, env=env).start().entity("default")

        def outcome(*fates):
            server.fates, server.posts = list(fates), []
            return entity.chat("Hello").status_code, [bool(used) for used in server.posts]

        assert outcome(b"") == (502, [False])
        for server.resets in (False, True):
            assert outcome()[0] == 200
            assert outcome(b"") == (200, [True, False])
            assert outcome()[0] == 200
            assert outcome(b"", b"") == (502, [True, False])
            assert outcome()[0] == 200
            assert outcome(b"HTTP/1.") == (502, [True])


def test_a_models_call_is_retried_too():
    with Closer() as server, closing(Endpoint(Settings(), server.url, None)) as endpoint:
        server.fates = [None, b""]
        assert endpoint.post("/x", {}, 10, 1000) == endpoint.post("/x", {}, 10, 1000)
        assert server.posts == [0, 1, 0]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_running_out_of_open_files_is_named(new_gateway, upstream, host):
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("this platform cannot limit another process")
    gateway = new_gateway(upstream.url.replace("127.0.0.1", host)).start()
    gateway.entity("default").state()  # all is loaded, and this client's connection is open
    pid = gateway.process.pid
    usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    assert "run out of open files" in error_of(gateway.http.get("/v1/models"), 503)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
    assert gateway.http.get("/v1/models").status_code == 200


def test_a_key_in_a_url_is_sent_and_never_shown(new_gateway, upstream):
    down = f"http://127.0.0.1:{free_port()}/v1{QUERY}"
    toml = f"""embedding_model = "e"
        embedding_base_url = "{down}"
        judge_model = "j"
        judge_base_url = "{down}"
        upstreams.down = {{base_url = "{down}", models = ["down"]}}
        upstreams.lost = {{base_url = "{upstream.url}/lost{QUERY}", models = ["lost"]}}"""
    env = {"DUME_EMBEDDER": "upstream", "DUME_LOG_LEVEL": "debug"}
    gateway = new_gateway(upstream.url + QUERY, toml=toml, env=env).start()
    entity = gateway.entity("default")
    moved = Reply((), 308, {"location": f"https://a.test/v1/chat/completions{QUERY}"})
    upstream.script(moved, chat.says("OK").after(b"no HTTP\r\n\r\n"))
    entity.post("/api/memories", json={"memories": [{"content": "Tea"}, {"content": "Tea cups"}]})
    answers = [
        entity.chat("Hello"),
        entity.chat("Hello"),
        entity.chat("Hello", model="down"),
        entity.post("/api/recall", json={"query": "tea", "rerank": True}),
        *map(gateway.http.get, ("/v1/models", "/api/stats", "/api/requests", "/metrics")),
    ]
    assert [each.status_code for each in answers] == [308, 502, 502, 200, 200, 200, 200, 200]
    assert upstream.last.path == chat.PATH + QUERY
    dume = Cli(gateway.home, DUME_UPSTREAM_BASE_URL=upstream.url + QUERY)
    commands = [dume(*each.split()) for each in ("doctor", "stats", "status", "connect codex")]
    assert "Cannot reach" in commands[0].out and "embedder answers" in gateway.logs
    for text in (*(f"{each.headers} {each.text}" for each in answers), commands, gateway.logs):
        assert SECRET not in str(text)
    assert SECRET not in repr(Upstreams(Settings(upstream_base_url=down)).default)


@pytest.mark.parametrize(
    "url", ["https://ana:{}@a.test/v1", "https://ana:{}/x@a.test", "https://{}\u2100@a.test"]
)
def test_a_refused_url_is_not_quoted(url, tmp_path):
    with pytest.raises(DumeError) as raised:
        load_settings(home=tmp_path, judge_base_url=url.format(SECRET))
    assert SECRET not in raised.value.message


def test_urls_are_joined_and_shown():
    assert joined("http://a/v1", "/x?b=1") == "http://a/v1/x?b=1"
    assert joined("http://a/v1?v=2&k=3", "/x?v=1&b=1") == "http://a/v1/x?b=1&v=2&k=3"
    assert shown("https://ana:p@ss@[::1]:8/v1?k=1#f") == "https://[::1]:8/v1"
    assert with_urls_cut("No 'socks5h://a:b/c@d:1' or http://e/f?k=a@b now") == (
        "No 'socks5h://d:1' or http://e/f now"
    )
