"""Decides who gets in, on every route: Host, Origin, then the API key and its rate.

The first two keep a web page from using a gateway on the visitor's own machine.
"""

import ipaddress
import re
from itertools import chain
from urllib.parse import unquote

from starlette.types import Scope

from dume.access.grant import OPEN_GRANT, authenticate
from dume.access.incoming import Incoming, presented_keys
from dume.access.keys import KEY_PREFIX
from dume.access.limits import Limits
from dume.access.proxies import passed_on
from dume.access.rates import Rates
from dume.access.runs import read_route
from dume.access.subnet import Subnet
from dume.core.errors import ForbiddenError, HeadersTooLargeError, excerpt
from dume.gateway.routes import split_run_path
from dume.runtime import Runtime
from dume.settings import LOOPBACK_NAMES, Settings

MAX_HEADER_BYTES = 64 << 10

_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::\d+)?")
_OPEN_PATHS = frozenset({"/", "/health", "/ready", "/docs", "/openapi.json"})


class Guard:
    def __init__(self, runtime: Runtime) -> None:
        settings = runtime.settings
        self._store = runtime.store
        self._home = settings.home
        named = (*LOOPBACK_NAMES, *settings.allowed_hosts, settings.host)
        self._hosts = frozenset(map(_host_name, named)) - {"0.0.0.0", "::"}
        self._origins = frozenset(each.lower().rstrip("/") for each in settings.allowed_origins)
        self._key_required = needs_keys(settings)
        self._serves_others = settings.allow_no_auth
        self._subnet = Subnet() if settings.no_auth_from == "subnet" else None
        self._defaults, self._rates = Limits.by_default(settings), Rates(settings.home)

    def check_source(self, headers: dict[str, str]) -> str | None:
        """Returns the Origin, if it is another site that is allowed in."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if _host_name(host) not in self._hosts and "*" not in self._hosts:
            raise ForbiddenError(
                f"The Host {excerpt(host, 80)} is not allowed. Add it to DUME_ALLOWED_HOSTS.",
                code="host_forbidden",
            )
        if origin is None or origin.lower() in (f"http://{host}", f"https://{host}"):
            return None
        if origin.lower() not in self._origins and "*" not in self._origins:
            raise ForbiddenError(
                f"The Origin {excerpt(origin, 80)} is not allowed. Add it to DUME_ALLOWED_ORIGINS.",
                code="origin_forbidden",
            )
        return origin

    def admit(self, scope: Scope, headers: dict[str, str]) -> Incoming:
        """The request without its body, which is read only once the caller is known."""
        path, entity = scope["path"], None
        if path.startswith("/e/"):
            name, _, rest = scope["raw_path"].decode("latin-1")[3:].partition("/")
            path, entity = "/" + unquote(rest), unquote(name)
        is_open = path in _OPEN_PATHS or path.startswith("/inspector")
        run = None
        if scope["path"].startswith("/r/"):
            name, path = split_run_path(path)
            run = read_route(self._home, name)
            entity = run.entity
            has_key = any(key.startswith(KEY_PREFIX) for key in presented_keys(headers))
            is_open = run.admits(headers) and not has_key
        peer = (scope.get("client") or [""])[0]
        grant = OPEN_GRANT
        if not is_open:
            keys = presented_keys(headers)
            required = self._needs_key(peer, headers)
            grant = authenticate(self._store, keys, key_required=required, defaults=self._defaults)
            if (per_minute := grant.limits.requests_per_minute) and grant.key_id:
                self._rates.admit(grant.key_id, per_minute)
        query = scope["query_string"].decode("latin-1")
        method = scope.get("method", "GET")
        return Incoming(method, path, query, headers, b"", grant, entity, peer, run)

    def _needs_key(self, peer: str, headers: dict[str, str]) -> bool:
        if self._subnet and not self._subnet.holds_caller(peer, headers):
            return True
        if self._serves_others:
            return False
        # Behind a reverse proxy, listening on loopback keeps nobody out.
        callers = passed_on(headers)
        return self._key_required or not all(each and each.is_loopback for each in callers)


def read_headers(scope: Scope) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in scope["headers"]:
        name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def check_headers(scope: Scope) -> None:
    """The connection cuts off those that go on and on. These have arrived whole."""
    size = sum(map(len, chain.from_iterable(scope["headers"])))
    if size + len(scope["raw_path"]) + len(scope["query_string"]) > MAX_HEADER_BYTES:
        raise headers_too_large()


def headers_too_large() -> HeadersTooLargeError:
    return HeadersTooLargeError(
        f"A request's address and headers may take {MAX_HEADER_BYTES >> 10} KB at most."
    )


def needs_keys(settings: Settings) -> bool:
    return not settings.allow_no_auth and not is_loopback(settings.host)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _host_name(host: str) -> str:
    """Without brackets or port. What is malformed stays whole, and so matches nothing."""
    found = _HOST.fullmatch(host)
    return (found[1] or found[2] if found else host).lower()
