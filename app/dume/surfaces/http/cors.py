"""Lets the pages of an allowed origin read Dume's answers."""

from starlette.types import Message, Send

from dume.gateway.downstream import Downstream


def shared_with(origin: str, send: Send) -> Send:
    added = [
        (b"access-control-allow-origin", origin.encode("latin-1")),
        (b"access-control-expose-headers", b"*"),
        (b"vary", b"origin"),
    ]

    async def send_shared(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message.get("headers", ()), *added]
        await send(message)

    return send_shared


async def answer_preflight(headers: dict[str, str], client: Downstream) -> None:
    asked = headers.get("access-control-request-headers", "").encode("latin-1")
    allowed = [
        (b"access-control-allow-methods", b"GET, POST, DELETE"),
        (b"access-control-allow-headers", asked),
        (b"access-control-max-age", b"600"),
    ]
    await client.whole(204, allowed, b"")
