"""Connections to one server: its proxy, its certificate, and the one retry.

The transport is called directly: an httpx client would add a cookie jar, redirects and a quarter
to the cost of a request.
"""

import ssl
from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast
from urllib.parse import urlsplit

import aiohttp
import httpx
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from httpx_aiohttp import AiohttpTransport

from dume.core.errors import InvalidError, UpstreamError
from dume.outbound.proxies import proxy_for
from dume.outbound.urls import joined

MAX_HEADER_BYTES = 64 << 10  # of one line of a reply's head

_CONNECT_SECONDS = 10
_IDLE_SECONDS = {"http": 4, "https": 30}  # local servers close an idle connection after 5 s
_SOCKS_PORT = 1080
_LONG_BODY_BYTES = 128 << 10


class Transport:
    """For one event loop. What it raises is for `failures.explain`."""

    def __init__(self, base_url: str) -> None:
        scheme = urlsplit(base_url).scheme
        proxy = proxy_for(base_url)
        trusted = _certificates() if scheme == "https" else None
        self._base_url = base_url
        self._kept = _Connections(proxy, trusted, keepalive_timeout=_IDLE_SECONDS[scheme])
        self._fresh = _Connections(proxy, trusted, force_close=True)

    async def send(
        self, method: str, target: str, headers: dict[str, str], body: bytes
    ) -> httpx.Response:
        """`target` is the path below the base URL, with its query. The caller closes the reply."""
        headers["accept-encoding"] = "identity"
        request = _Request(method, _url(self._base_url, target), headers, body)
        try:
            response = await self._kept.handle_async_request(request)
        except _StaleConnectionError:
            # Not on another kept one, which has been idle for as long.
            response = await self._fresh.handle_async_request(request)
        if "?" in self._base_url and "location" in response.headers:
            # A redirect repeats the query, and its key is not for the client to see.
            response.headers["location"] = response.headers["location"].partition("?")[0]
        return response

    async def close(self) -> None:
        await self._kept.aclose()
        await self._fresh.aclose()


class _Url(httpx.URL):
    """The transport asks for its text with each request, which httpx would put together anew."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._text = super().__str__()

    def __str__(self) -> str:
        return self._text


class _Request(httpx.Request):
    """Only what the transport reads. httpx's own would encode the headers, and decode them back."""

    def __init__(self, method: str, url: httpx.URL, headers: dict[str, str], body: bytes) -> None:
        self.method, self.url, self.headers = method, url, cast(httpx.Headers, headers)
        self.extensions, self._body = {"timeout": {"connect": _CONNECT_SECONDS}}, body

    @property
    def content(self) -> bytes:
        return self._body


class _Connections(AiohttpTransport):
    def __init__(
        self, proxy: httpx.Proxy | None, trusted: ssl.SSLContext | None, **keeping: Any
    ) -> None:
        is_socks = proxy is not None and proxy.url.scheme == "socks5"
        # Loading certificates is slow, and plain HTTP needs none.
        super().__init__(verify=trusted or False, proxy=None if is_socks else proxy)
        self._socks = proxy if is_socks else None
        self._keeping = keeping

    def get_client(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=self._connector(),
            cookie_jar=aiohttp.DummyCookieJar(),
            request_class=_Sending,
            response_class=_Response,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
        )

    def _connector(self) -> aiohttp.TCPConnector:
        if self._socks is None:
            return aiohttp.TCPConnector(limit=0, **self._keeping)
        from aiohttp_socks import ProxyConnector

        user, password = self._socks.auth or (None, None)
        return ProxyConnector(
            self._socks.url.host,
            self._socks.url.port or _SOCKS_PORT,
            username=user,
            password=password,
            rdns=True,
            limit=0,
            **self._keeping,
        )


class _StaleConnectionError(Exception):
    """The server closed a connection that had served before, and sent no byte of this reply."""


class Reads(ResponseHandler):
    """One connection's."""

    count = 0
    last_size = 0
    take: Callable[[bytes], bool] | None = None  # see `shortcut`

    def data_received(self, data: bytes) -> None:
        self.count += 1
        self.last_size = len(data)
        ResponseHandler.data_received(self, data)

    def resume_reading(self, *args: Any, **options: Any) -> None:
        """It is called for each chunk that is read, and would run the parser on nothing."""
        if self._reading_paused:
            ResponseHandler.resume_reading(self, *args, **options)


class _Sending(aiohttp.ClientRequest):
    def write_bytes(self, writer: Any, connection: Connection, length: int | None = None) -> Any:
        if length and length > _LONG_BODY_BYTES:
            writer.send_headers()  # or the body would be copied, only to join them
        return aiohttp.ClientRequest.write_bytes(self, writer, connection, length)


class _Response(aiohttp.ClientResponse):
    """aiohttp tells neither whether a connection was reused, nor whether half a head came."""

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        protocol = cast(Reads, connection.protocol)
        if type(protocol) is not Reads:
            protocol.__class__ = Reads
            if connection.transport:
                connection.transport.set_protocol(protocol)  # uvloop keeps the bound method
        reads_before = protocol.count
        try:
            return await aiohttp.ClientResponse.start(self, connection)
        except aiohttp.ClientConnectionError as error:
            if reads_before and protocol.count == reads_before:
                raise _StaleConnectionError from error
            raise


def _certificates() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except (ssl.SSLError, FileNotFoundError, IsADirectoryError, PermissionError):
        raise UpstreamError(
            "The certificates in SSL_CERT_FILE cannot be read. Name a file in PEM format."
        ) from None


@lru_cache(maxsize=256)  # parsing it costs more than planning the turn
def _url(base_url: str, target: str) -> httpx.URL:
    try:
        return _Url(joined(base_url, target))
    except httpx.InvalidURL as error:
        raise InvalidError(f"The request's URL cannot be passed on: {error}") from None
