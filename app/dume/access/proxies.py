"""The callers that a reverse proxy says it has passed on.

Anyone can add such a header, so they only ever count against a request. A proxy adds the true
address to whatever it was sent, which is why each of them counts.
"""

import re
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address

Address = IPv4Address | IPv6Address

CALLER_HEADER = "x-dume-caller"  # unlike the others, it is not sent on to the upstream

_LISTS = (CALLER_HEADER, "x-forwarded-for", "x-real-ip")
_HEADERS = frozenset({*_LISTS, "forwarded"})
_FORWARDED_FOR = re.compile(r'\bfor="?([^";,]*)', re.IGNORECASE)
_WITH_PORT = re.compile(r"\[(.*)\](?::\d+)?|([^:]*):\d+")


def passed_on(headers: Mapping[str, str]) -> list[Address | None]:
    """None stands for one that the proxy hides."""
    if headers.keys().isdisjoint(_HEADERS):
        return []
    named = [each for name in _LISTS for each in headers.get(name, "").split(",")]
    named += _FORWARDED_FOR.findall(headers.get("forwarded", ""))
    return [address_of(each.strip()) for each in named if each.strip()]


def address_of(text: str) -> Address | None:
    found = _WITH_PORT.fullmatch(text)
    if found:
        text = found[1] or found[2] or ""
    try:
        address = ip_address(text)
    except ValueError:
        return None
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped
    return address
