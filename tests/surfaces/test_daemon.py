"""One HTTP server for a home: starting it from clients, finding it and stopping it."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from dume.surfaces.server.daemon import find_server, stop_server
from tests.support.cli import Cli
from tests.support.gateway import wait_until
from tests.support.mcp import STDIO, over_stdio


@pytest.fixture
def unstarted(new_gateway, upstream):
    """A home and a port, with the environment that makes `--serve` use them."""
    gateway = new_gateway()
    gateway.env |= {"DUME_PORT": str(gateway.port), "DUME_UPSTREAM_BASE_URL": upstream.url}
    yield gateway
    stop_server(gateway.home)


def status(gateway):
    done = Cli(gateway.home)("status", "--json")
    found = json.loads(done.out)
    assert done.status == (0 if found["running"] else 3)
    return found


def test_racing_clients_start_one_server_which_outlives_them(unstarted):
    # With any free port, only the lock keeps a second server from starting.
    env = unstarted.env | {"DUME_PORT": "0"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with ExitStack() as stack:
        clients = [
            stack.enter_context(
                subprocess.Popen([sys.executable, *STDIO, "--serve"], env=env, **pipes)
            )
            for _ in range(3)
        ]
        # The pipes close only if the server has not inherited them.
        assert [client.communicate(timeout=60) for client in clients] == [(b"", b"")] * 3
    url = wait_until(lambda: getattr(find_server(unstarted.home), "url", None), timeout=60)
    assert unstarted.http.get(f"{url}/health").json() == {"status": "healthy"}
    found = status(unstarted)
    assert found["url"] == url
    assert str(found["pid"]) in Cli(unstarted.home).ok("stop")
    assert find_server(unstarted.home) is None
    assert (unstarted.home / "server.log").read_text().count("Dume is serving") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_server_is_no_descendant_of_the_client_that_started_it(unstarted):
    """OpenCode ends them all when it exits."""

    def lineage(pid):
        while pid:
            yield pid
            pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])

    command = [sys.executable, *STDIO, "--serve"]
    with subprocess.Popen(command, env=unstarted.env, stdin=subprocess.PIPE) as client:
        server = wait_until(lambda: find_server(unstarted.home), timeout=60)
        assert client.pid not in lineage(server.pid)


def test_a_server_that_is_still_starting_stops_when_asked(unstarted):
    unstarted.home.mkdir()
    command = [sys.executable, "-m", "dume.surfaces.server.detached"]
    with subprocess.Popen(command, env=unstarted.env) as server:
        try:
            wait_until(lambda: find_server(unstarted.home), timeout=60)
            assert stop_server(unstarted.home).pid == server.pid
            assert find_server(unstarted.home) is None
        finally:
            server.kill()


def test_the_tools_work_when_the_port_is_taken(unstarted):
    with (
        socket.create_server(("127.0.0.1", unstarted.port)),
        over_stdio(unstarted.env, "--serve") as agent,
    ):
        assert agent.state() == {}
        log = unstarted.home / "server.log"
        wait_until(lambda: f"Cannot listen on 127.0.0.1:{unstarted.port}" in log.read_text(), 60)


def test_a_plain_server_is_found_and_a_second_succeeds_it(new_gateway):
    first = new_gateway().start()
    second = new_gateway(env={"DUME_HOME": str(first.home)}).start()
    assert (find_server(first.home).pid, status(first)["url"]) == (first.process.pid, first.url)
    assert stop_server(first.home).pid == first.process.pid
    first.process.wait(20)
    wait_until(lambda: getattr(find_server(first.home), "url", None) == second.url)
    assert second.http.get("/health").status_code == 200
    second.kill()
    assert find_server(first.home) is None


def test_stale_files_stop_nothing_and_block_nothing(unstarted):
    unstarted.home.mkdir()
    waiting = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE) as bystander:
        stale = {"pid": bystander.pid, "started": 1, "url": unstarted.url}
        (unstarted.home / "server.json").write_text(json.dumps(stale))
        for name in ("server.lock", "server.stop"):
            (unstarted.home / name).touch()
        assert status(unstarted)["running"] is False
        assert "No server" in Cli(unstarted.home).ok("stop")
    assert bystander.returncode == 0
    unstarted.start()
    assert status(unstarted)["pid"] == unstarted.process.pid
