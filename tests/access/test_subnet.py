"""Who gets in without a key: behind a proxy, and with the Docker image's `no_auth_from`."""

import sys

import pytest

from dume.access import subnet
from tests.support.cli import Cli

# A container's routes: a default one through 172.18.0.1, and its own 172.18.0.0/16.
ROUTES = """Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT
eth0\t00000000\t010012AC\t0003\t0\t0\t0\t00000000\t0\t0\t0
eth0\t000012AC\t00000000\t0001\t0\t0\t0\t0000FFFF\t0\t0\t0
"""


@pytest.mark.skipif(sys.byteorder != "little", reason="the sample is of a little-endian machine")
@pytest.mark.parametrize(
    ("peer", "caller", "is_near"),
    [
        ("172.18.0.1", None, True),
        ("127.0.0.1", None, True),
        ("192.168.1.20", None, False),
        ("172.19.0.1", None, False),
        ("", None, False),
        ("172.18.0.5", "172.18.0.1", True),
        ("172.18.0.5", "192.168.1.20", False),
        ("192.168.1.20", "172.18.0.1", False),
    ],
)
@pytest.mark.capped
def test_a_containers_host_is_near_and_its_neighbours_are_not(
    tmp_path, monkeypatch, peer, caller, is_near
):
    (tmp_path / "route").write_text(ROUTES)
    monkeypatch.setattr(subnet, "_ROUTES", tmp_path / "route")
    monkeypatch.setattr(subnet.platform, "release", lambda: "6.1.0-amd64")
    headers = {"x-dume-caller": caller} if caller else {}
    assert subnet.Subnet().holds_caller(peer, headers) is is_near


@pytest.mark.capped
def test_a_caller_from_afar_needs_a_key(new_gateway):
    gateway = new_gateway(env={"DUME_ALLOW_NO_AUTH": "true", "DUME_NO_AUTH_FROM": "subnet"}).start()
    afar = {"x-dume-caller": "203.0.113.9"}
    assert gateway.http.get("/api/stats").status_code == 200
    assert gateway.http.get("/api/stats", headers=afar).status_code == 401
    assert gateway.http.get("/api/stats", headers={"x-real-ip": "203.0.113.9"}).status_code == 401
    key = Cli(gateway.home).json("keys", "create")["key"]
    assert gateway.http.get("/api/stats", headers=afar | {"api-key": key}).status_code == 200


@pytest.mark.parametrize(
    ("header", "callers", "status"),
    [
        ("x-forwarded-for", "203.0.113.9", 401),
        ("x-forwarded-for", "127.0.0.1, 192.168.1.20", 401),
        ("x-forwarded-for", "unknown", 401),
        ("x-real-ip", "2001:db8::1", 401),
        ("x-dume-caller", "192.168.1.20", 401),
        ("forwarded", 'for=127.0.0.1, For="[2001:db8::1]:4711";proto=https', 401),
        ("x-forwarded-for", "127.0.0.1:50000, ::1, ::ffff:127.0.0.1", 200),
        ("forwarded", 'by=203.0.113.9;for="[::1]:4711"', 200),
    ],
)
def test_a_proxy_does_not_open_a_keyless_home_to_other_machines(gateway, header, callers, status):
    for path in ("/api/stats", "/metrics"):
        assert gateway.http.get(path, headers={header: callers}).status_code == status
