"""Starting the server: what it prints, what it refuses, and where settings come from."""

import os
import re
import socket

import pytest

from tests.support import chat
from tests.support.cli import Cli
from tests.support.gateway import error_of, wait_until
from tests.support.upstream import Upstream


@pytest.fixture
def taken_port():
    """So that a start-up in this process ends, even if it should wrongly get as far as serving."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def refusal_of(gateway):
    """The message of a start-up that must fail."""
    assert gateway.launch().process.wait(30) != 0
    assert "Traceback" not in gateway.logs
    return gateway.logs


def test_start_up_prints_its_url_and_the_upstreams(gateway, upstream):
    wait_until(lambda: upstream.url in gateway.logs)
    assert f"{gateway.url}/v1" in gateway.logs


def test_the_home_is_private(gateway):
    assert gateway.home.is_dir()
    assert os.name != "posix" or gateway.home.stat().st_mode & 0o077 == 0


def test_without_an_upstream_it_serves_and_names_the_fix(new_gateway):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        gateway = new_gateway(f"http://{address}/v1", command=(), cold=True).start()
        wait_until(lambda: re.search("--upstream|UPSTREAM_BASE_URL", gateway.logs))
        entity = gateway.entity("red")
        for response in [entity.chat("!set db=postgres"), gateway.http.get("/v1/models")]:
            message = error_of(response, 502)
            assert address in message
            assert "UPSTREAM_BASE_URL" in message
        assert "DB=postgres" in entity.chat("Hello", model="dume-echo").text
    assert "Traceback" not in gateway.logs


def test_it_will_not_bind_beyond_loopback_unasked(new_gateway):
    assert "DUME_ALLOW_NO_AUTH" in refusal_of(new_gateway(flags=["--host", "0.0.0.0"]))


def test_it_binds_beyond_loopback_when_asked_and_lets_in_whom_it_is_told(new_gateway):
    env = {
        "DUME_ALLOW_NO_AUTH": "true",
        "DUME_ALLOWED_HOSTS": '["127.0.0.1", "dume.example"]',
        "DUME_ALLOWED_ORIGINS": '["https://app.example"]',
    }
    http = new_gateway(flags=["--host", "0.0.0.0"], env=env).start().http
    allowed = {"host": "dume.example:8095", "origin": "https://app.example"}
    assert http.get("/health", headers=allowed).status_code == 200
    error_of(http.get("/health", headers=allowed | {"host": "other.example"}), 403)
    error_of(http.get("/health", headers=allowed | {"origin": "http://app.example"}), 403)


def test_flags_outrank_the_environment_which_outranks_toml(new_gateway, upstream):
    with Upstream() as outranked:
        toml = f'upstream_base_url = "{outranked.url}"\n'
        toml += 'default_entity_id = "from-toml"\nstate_budget = 40\n'
        env = {"DUME_UPSTREAM_BASE_URL": outranked.url, "DEFAULT_ENTITY_ID": "from-env"}
        gateway = new_gateway(toml=toml, env=env).start()
        registers = {"db": "postgres", "essay": "x" * 200}
        gateway.http.post("/v1/dume/state/batch", json={"registers": registers})
        response = gateway.http.post(chat.PATH, json=chat.body("Hello"))
        assert outranked.requests == []
    assert response.headers["x-dume-entity"] == "from-env"
    assert "DB=postgres" in upstream.last.prompt
    assert "x" * 200 not in upstream.last.prompt


@pytest.mark.parametrize(
    ("source", "text", "named"),
    [
        ("home", "state_bugdet = 100", "state_bugdet"),
        ("flag", 'state_budget = "plenty"', "state_budget"),
        ("variable", "state_budget = ", "chosen.toml"),
        ("flag", None, "chosen.toml"),
    ],
    ids=["unknown", "ill-typed", "not toml", "missing"],
)
def test_a_bad_settings_file_stops_start_up_by_name(taken_port, tmp_path, source, text, named):
    path = tmp_path / ("dume.toml" if source == "home" else "chosen.toml")
    if text:
        path.write_text(text)
    dume = Cli(tmp_path, **({"DUME_CONFIG": str(path)} if source == "variable" else {}))
    result = dume("serve", "--port", taken_port, *(["--config", path] if source == "flag" else []))
    assert result.status != 0 and named in result.err


def test_a_port_in_use_is_named(taken_port, tmp_path):
    result = Cli(tmp_path)("serve", "--port", taken_port)
    assert result.status != 0 and str(taken_port) in result.err
