"""The ASGI application. Proxied routes are served here, clear of the framework's overhead."""

import asyncio
import gc
import logging
import time
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dume.access.incoming import Incoming
from dume.access.room import Room, Share
from dume.core.errors import BusyError, DumeError, HttpOnlyError, NotFoundError, StoreError
from dume.gateway.downstream import Downstream, Headers
from dume.gateway.exchange import converse
from dume.gateway.metering import count_refusal
from dume.gateway.offloading import sized
from dume.gateway.routes import dialect_of, find_route
from dume.gateway.services import Services
from dume.gateway.upstream.passthrough import pass_through
from dume.runtime import Runtime
from dume.runtime.health import Health
from dume.settings import Settings
from dume.surfaces.http.bodies import MAX_BODY_BYTES, read_body
from dume.surfaces.http.cors import answer_preflight, shared_with
from dume.surfaces.http.guard import Guard, check_headers, read_headers
from dume.surfaces.http.probes import readiness
from dume.surfaces.http.tuning import tune_process
from dume.surfaces.http.visits import CHAT_PATHS, Visit
from dume.surfaces.jobs.background import Background, standard_jobs
from dume.surfaces.jobs.mirroring import Mirroring
from dume.surfaces.jobs.refreshing import Refreshing
from dume.telemetry.logs import identify_request
from dume.wire.body import check_depth, check_parts

log = logging.getLogger(__name__)

_PROBES = ("/health", "/ready")
_ENDING_SECONDS, _ENDING_LOOKS = 1, 100
_UPLOAD_SLICE_BYTES = 64 << 10  # the form parser works through one without a pause


class App:
    def __init__(self, settings: Settings) -> None:
        self._runtime = Runtime(settings, catch_up=False)
        self._store, self._guard = self._runtime.store, Guard(self._runtime)
        self._services = Services(self._runtime)
        self._health = Health(self._runtime)
        self._room = Room()
        self._under_way = 0
        self._unwatched = () if settings.log_format == "json" else CHAT_PATHS
        self._rest = _Door("dume.surfaces.http.rest:Rest", self._runtime)
        self._mcp = _Door("dume.surfaces.mcp.http:create_endpoint", self._runtime)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._live(receive, send)
        headers, client = read_headers(scope), Downstream(scope, receive, send)
        client.headers.append((b"x-dume-request-id", identify_request(headers.get("x-request-id"))))
        visit = None if scope["path"].endswith(self._unwatched) else Visit(scope, headers, client)
        self._under_way += 1
        try:
            with Share(self._room) as share:
                await self._serve(scope, headers, client, share)
        except ClientDisconnect:
            pass
        except DumeError as error:
            await _refuse(scope, headers, client, error)
        except Exception:
            log.exception("A request failed.")
            await _refuse(scope, headers, client, DumeError("Dume failed; see its log."))
        finally:
            self._under_way -= 1
            if visit:
                visit.finish(self._runtime)
        return None

    async def _serve(
        self, scope: Scope, headers: dict[str, str], client: Downstream, share: Share
    ) -> None:
        check_headers(scope)
        if origin := self._guard.check_source(headers):
            client.send = shared_with(origin, client.send)
            if scope.get("method") == "OPTIONS":
                return await answer_preflight(headers, client)
        if (scope.get("method"), scope["path"]) == ("GET", "/metrics") and not self._store.ready:
            # No key can be checked yet, so this says little more than /ready does.
            return await self._serve_metrics(client, totals=False)
        request = await self._admit(scope, headers, client, share)
        if scope["type"] == "websocket":
            _check_socket(request)
            return await self._rest(_inner(scope, request), client.receive, _signed(client))
        route = find_route(request.method, request.path, is_run=request.run is not None)
        if route is None and request.run:
            raise NotFoundError("An address from `dume run` leads only to a model.")
        if route is None:
            return await self._serve_own(scope, request, client)
        if route.memory:
            return await converse(self._services, route, request, client, share)
        return await client.while_connected(pass_through(self._services, route, request, client))

    async def _admit(
        self, scope: Scope, headers: dict[str, str], client: Downstream, share: Share
    ) -> Incoming:
        began = time.perf_counter()
        try:
            # Before the key is checked, which another node may just have made or revoked.
            is_behind = scope["path"] not in _PROBES and not await self._store.caught_up()
            if is_behind and self._store.is_cut_off:
                client.degrade("database-unreachable")
            looks_afresh = is_behind or scope["path"] == "/ready"
            for trouble in self._health.now() if looks_afresh else self._health.lately():
                client.degrade(trouble.cause)
            request = self._guard.admit(scope, headers)
            if scope["type"] == "http":
                request.body = await read_body(client.receive, headers, share)
        except DumeError as error:
            route = find_route(
                scope.get("method", ""), "/v1/" + scope["path"].rpartition("/v1/")[2]
            )
            count_refusal(self._runtime, route, error.status, began)
            raise
        return request

    async def _serve_own(self, scope: Scope, request: Incoming, client: Downstream) -> None:
        if request.method in ("GET", "HEAD") and request.path in _PROBES:
            if request.path == "/ready":
                return await client.json(*readiness(self._store, self._health))
            return await client.json(200, {"status": "healthy"})
        if request.method == "GET" and request.path == "/metrics":
            return await self._serve_metrics(client, totals=True)
        is_form = request.headers.get("content-type", "").lower().startswith("multipart/")
        if not is_form:
            await sized(request, partial(_check_json, request.body))
        if request.method == "POST" and request.memory_mode() == "read-only":
            request.grant = replace(request.grant, read_only=True)
        receive = _replayed(
            request.body, _UPLOAD_SLICE_BYTES if is_form else MAX_BODY_BYTES, client
        )
        door = self._mcp if request.path.rstrip("/") == "/mcp" else self._rest
        return await door(_inner(scope, request), receive, _signed(client))

    async def _serve_metrics(self, client: Downstream, *, totals: bool) -> None:
        try:
            reachable = await self._store.caught_up()
        except StoreError as error:
            reachable = error.code == "not_ready"  # the replica is busy copying from it
        await client.whole(200, *await asyncio.to_thread(self._metrics, reachable, totals))

    def _metrics(self, reachable: bool, totals: bool) -> tuple[Headers, bytes]:
        from dume.telemetry.metrics import CONTENT_TYPE, exposition  # slow to import

        text = exposition(self._runtime.telemetry if totals else None, self._store, reachable)
        return [(b"content-type", CONTENT_TYPE.encode())], text

    async def _let_requests_end(self) -> None:
        """The server cancels those that outlast a stop, and does not wait for their last steps."""
        for _ in range(_ENDING_LOOKS):
            if not self._under_way:
                return
            await asyncio.sleep(_ENDING_SECONDS / _ENDING_LOOKS)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        tune_process()
        with (
            self._runtime,
            Background(self._store, lambda: standard_jobs(self._runtime)),
            Mirroring(self._runtime.settings.home, self._store),
            Refreshing(self._runtime),
        ):
            self._runtime.cache.get(b"-")  # its first use checks the whole file
            _ = self._runtime.telemetry  # opened now, so that no chat waits for it
            self._rest.load()
            await send({"type": "lifespan.startup.complete"})
            await receive()
            await self._let_requests_end()
            await self._services.close()
        await send({"type": "lifespan.shutdown.complete"})


class _Door:
    """An application whose framework is slow to import, loaded in a thread while chat goes on."""

    def __init__(self, factory: str, runtime: Runtime) -> None:
        self._factory, self._runtime = factory, runtime
        self._loading: asyncio.Task[ASGIApp] | None = None

    def load(self) -> asyncio.Task[ASGIApp]:
        self._loading = self._loading or asyncio.create_task(asyncio.to_thread(self._create))
        return self._loading

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loading = self.load()
        try:
            app = loading.result() if loading.done() else await asyncio.shield(loading)
        except OSError as error:  # as when no file could be opened; the next request tries again
            self._loading = None
            raise BusyError(f"Dume could not load this part of itself: {error}") from error
        await app(scope, receive, send)

    def _create(self) -> ASGIApp:
        app: ASGIApp = resolve_name(self._factory)(self._runtime)
        gc.freeze()
        return app


def _check_socket(request: Incoming) -> None:
    """The framework would refuse with a bare 403. On a 426, Codex turns to HTTP at once."""
    if request.run or find_route("POST", request.path):
        raise HttpOnlyError("Dume carries chats over HTTP only. Send a POST.")
    if request.path != "/api/ws/inspector":
        raise NotFoundError("Dume's only WebSocket is /api/ws/inspector.")


def _check_json(body: bytes) -> None:
    check_parts(body)
    check_depth(body)


def _replayed(body: bytes, slice_bytes: int, client: Downstream) -> Receive:
    """Gives a framework the body that was read already."""
    starts = iter(range(0, max(len(body), 1), slice_bytes))

    async def receive() -> Message:
        start = next(starts, None)
        if start is None:
            return await client.receive()
        if start:
            await asyncio.sleep(0)
        end = start + slice_bytes
        return {"type": "http.request", "body": body[start:end], "more_body": end < len(body)}

    return receive


def _inner(scope: Scope, request: Incoming) -> Scope:
    """In place: the access log and a stopping server read the route from it."""
    scope.update({"path": request.path, "dume.request": request})
    return scope


def _signed(client: Downstream) -> Send:
    """Adds Dume's own headers to a framework's answer."""

    async def send(message: Message) -> None:
        if not client.started:
            client.started = True
            message["headers"] = [*message.get("headers", ()), *client.headers]
        await client.send(message)

    return send


async def _refuse(
    scope: Scope, headers: dict[str, str], client: Downstream, error: DumeError
) -> None:
    if scope["type"] == "websocket":
        client.send = _before_handshake(client.send)
    if client.started:
        # Leaving the response unfinished breaks the connection, which is all that is left to say.
        log.warning("A reply was cut short: %s", error.message)
    else:
        if error.status == 401:
            client.headers.append((b"www-authenticate", b"Bearer"))
        if error.retry_after is not None:
            client.headers.append((b"retry-after", b"%d" % error.retry_after))
        await client.json(error.status, dialect_of(scope["path"], headers).error_body(error))


def _before_handshake(send: Send) -> Send:
    """A WebSocket can be refused with an ordinary response, under other message types."""
    return lambda message: send({**message, "type": f"websocket.{message['type']}"})
