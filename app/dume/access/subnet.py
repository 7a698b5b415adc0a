"""Whether a caller is on the server's own subnet, which in a container is its host or a sibling.

Before version 28, Docker lets the host's neighbours reach a port that is published on 127.0.0.1.
They keep their own addresses, while the host arrives from that of the container's gateway.
"""

import platform
import sys
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

from dume.access.proxies import Address, address_of, passed_on

_ROUTES = Path("/proc/net/route")


class Subnet:
    def __init__(self) -> None:
        self._networks: list[IPv4Network] = []
        with suppress(FileNotFoundError):  # it is Linux's
            self._networks = _attached(_ROUTES.read_text())
        # Docker Desktop's machine has no neighbours, and makes up its callers' addresses.
        self._is_sheltered = "linuxkit" in platform.release()

    def holds_caller(self, peer: str, headers: dict[str, str]) -> bool:
        if self._is_sheltered:
            return True
        return all(map(self._holds, (address_of(peer), *passed_on(headers))))

    def _holds(self, address: Address | None) -> bool:
        if address is None:
            return False
        return address.is_loopback or any(address in network for network in self._networks)


def _attached(routes: str) -> list[IPv4Network]:
    """The networks that are reached through no gateway."""
    networks = []
    for line in routes.splitlines()[1:]:
        fields = line.split()
        destination, gateway, mask = _address(fields[1]), _address(fields[2]), _address(fields[7])
        if gateway.is_unspecified and not mask.is_unspecified:
            networks.append(IPv4Network(f"{destination}/{mask}"))
    return networks


def _address(field: str) -> IPv4Address:
    return IPv4Address(int(field, 16).to_bytes(4, sys.byteorder))
