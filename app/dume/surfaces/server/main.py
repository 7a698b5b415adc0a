"""Binds the port, says what a newcomer needs to know, and runs the workers."""

import asyncio
import logging
import os
import socket
import threading
from contextlib import suppress
from functools import partial

import uvicorn

from dume.access.keys import has_keys
from dume.core.errors import DumeError, SettingsError
from dume.gateway.upstream.config import Upstream, Upstreams
from dume.gateway.upstream.transport import Pool
from dume.runtime import Runtime
from dume.settings import Settings
from dume.store.contract import SYSTEM_TENANT
from dume.surfaces.http.app import App
from dume.surfaces.http.guard import MAX_HEADER_BYTES, needs_keys
from dume.surfaces.http.tuning import tune_allocator
from dume.surfaces.server import stopping
from dume.surfaces.server.connections import Connection, connection_limit
from dume.surfaces.server.daemon import Seat, find_server, local_url
from dume.telemetry.logs import configure_logs

log = logging.getLogger(__name__)

_BACKLOG = 4096
_PROBE_SECONDS = 5
_MEANWHILE = "Meanwhile the model dume-echo works without one."
KEEP_ALIVE_SECONDS = 75  # longer than clients and load balancers keep an idle connection
# The pools bound it: 40 for REST, 40 of AnyIO's, up to 32 of asyncio's and 4 for recall. The
# other threads have one job each.
MAX_THREADS = 150


def serve(settings: Settings, seat: Seat | None = None) -> None:
    if settings.log_format == "text":
        return _serve(settings, seat)
    configure_logs(settings)
    try:
        return _serve(settings, seat)
    except DumeError as error:
        log.error("%s", error.message, extra={"fields": {"code": error.code}})
        raise SystemExit(1) from None


def _serve(settings: Settings, seat: Seat | None) -> None:
    tune_allocator()
    upstreams = Upstreams(settings)
    _check_access(settings)
    listener = _listen(settings)
    url = local_url(settings.host, listener.getsockname()[1])
    # Unattended, it may be there only for `dume run`, and has no reason to look for Ollama.
    probed = upstreams.all if seat is None or upstreams.default_is_set else upstreams.named
    seat = seat or Seat(settings.home)
    seat.attend(url, settings)
    _announce(settings, url)
    probing = _probe_all(settings, probed)
    threading.Thread(target=asyncio.run, args=(probing,), daemon=True).start()
    config = _uvicorn_config(settings)
    with suppress(KeyboardInterrupt):
        if settings.workers > 1:
            os.environ["PYTHONSAFEPATH"] = "1"  # or workers import from the working folder
            stopping.Workers(config, sockets=[listener]).run()
        else:
            uvicorn.Server(config).run([listener])


def _check_access(settings: Settings) -> None:
    """A node starts without keys, and refuses every request until any node has made one."""
    with (
        Runtime(settings, catch_up=False) as runtime,
        runtime.store.read(SYSTEM_TENANT) as snapshot,
    ):
        if needs_keys(settings) and not settings.database_url and not has_keys(snapshot):
            raise SettingsError(
                f"Serving on {settings.host} would let anyone on the network read and change the "
                "memory. Make a key with `dume keys create`, or set DUME_ALLOW_NO_AUTH=true."
            )


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=_BACKLOG)
    except OSError as error:
        advice = "Choose another with DUME_PORT or DUME_HOST, or `dume serve --port`."
        running = find_server(settings.home)
        if running and running.url == local_url(settings.host, settings.port):
            advice = "Dume serves there already; `dume stop` stops it."
        raise SettingsError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. {advice}"
        ) from None


def _create_app(settings: Settings) -> App:
    """Runs in each worker."""
    tune_allocator()
    configure_logs(settings)
    Connection.timeout = settings.client_timeout
    connection_limit()
    return App(settings)


def _uvicorn_config(settings: Settings) -> uvicorn.Config:
    return uvicorn.Config(
        partial(_create_app, settings),
        http=stopping.Http,
        ws=stopping.WebSocket,
        ws_max_size=MAX_HEADER_BYTES,  # a listener has nothing to say
        factory=True,
        interface="asgi3",
        lifespan="on",
        workers=settings.workers,
        backlog=_BACKLOG,
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=settings.shutdown_seconds,
    )


def _announce(settings: Settings, url: str) -> None:
    if settings.log_format == "json":
        log.info("Dume is serving at %s", url, extra={"fields": {"home": settings.home}})
        log.info("%s", _what_is_stored(settings))
        return
    lines = (
        f"Dume is serving at {url}",
        f"  base URL   {url}/v1",
        f"  inspector  {url}/inspector/index.html",
        f"  MCP        {url}/mcp",
        f"  API docs   {url}/docs",
        f"  home       {settings.home}",
        f"  chats      {_what_is_stored(settings)}",
    )
    print(*lines, sep="\n", flush=True)


def _what_is_stored(settings: Settings) -> str:
    if not settings.capture:
        return "Chats are stored only where `dume capture on` was run."
    period = f"for {settings.capture_days:g} days" if settings.capture_days else "for good"
    return f"Your words and the final replies are stored {period}; `dume capture off` stops that."


async def _probe_all(settings: Settings, upstreams: tuple[Upstream, ...]) -> None:
    for verdict in await asyncio.gather(*map(probe, upstreams)):
        if settings.log_format == "json":
            log.info("%s", verdict)
        else:
            print(f"  upstream   {verdict}", flush=True)


async def probe(upstream: Upstream) -> str:
    pool = Pool()
    try:
        async with asyncio.timeout(_PROBE_SECONDS):
            status, _ = await pool.fetch(upstream, "/models", {})
    except DumeError as error:
        return f"{error.message} {_MEANWHILE}"
    except TimeoutError:
        return f"{upstream.unreachable()} {_MEANWHILE}"
    finally:
        await pool.close()
    if status in (401, 403) and upstream.api_key:
        setting = upstream.setting("api_key" if upstream.is_default else "api_key_env")
        return f"{upstream.address} answers, but refuses its key. Check {setting}."
    if status == 404:
        return f"{upstream.address} answers, but has no /models. Does the URL end in /v1?"
    return f"{upstream.address} answers."
