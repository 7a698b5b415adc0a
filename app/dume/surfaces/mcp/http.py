"""Streamable HTTP. It keeps no sessions, so any worker can answer any request."""

from typing import Any

from mcp.server import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import ASGIApp, Receive, Scope, Send

from dume.access.incoming import Incoming
from dume.runtime import Runtime
from dume.surfaces.http.bodies import MAX_BODY_BYTES
from dume.surfaces.mcp.server import create_server
from dume.surfaces.mcp.tools import Caller


def create_endpoint(runtime: Runtime) -> ASGIApp:
    """For requests that the guard has let in: it has checked Host, Origin and the key."""
    server = create_server(runtime, _caller)

    async def endpoint(scope: Scope, receive: Receive, send: Send) -> None:
        manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=MAX_BODY_BYTES
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    return endpoint


def _caller(context: ServerRequestContext[Any]) -> Caller:
    assert context.request is not None
    incoming: Incoming = context.request.scope["dume.request"]
    named = incoming.named_entity()
    return Caller(incoming.grant if named is None else incoming.grant.confined(named), named)
