"""Reads a request's body, within the limit both as sent and once inflated."""

import gzip
import io
import zlib

import zstandard
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from dume.core.errors import InvalidError, TooLargeError, excerpt

MAX_BODY_BYTES = 64 << 20


async def read_body(receive: Receive, headers: dict[str, str]) -> bytes:
    _check_size(int(headers.get("content-length", 0)))
    chunks, size = [], 0
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        _check_size(size := size + len(chunks[-1]))
        if not message.get("more_body"):
            break
    encoding = headers.get("content-encoding", "").strip().lower()
    body = b"".join(chunks)
    return body if encoding in ("", "identity") else _inflate(body, encoding)


def _inflate(body: bytes, encoding: str) -> bytes:
    try:
        if encoding in ("gzip", "x-gzip"):
            inflated = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY_BYTES + 1)
        elif encoding == "zstd":
            reader = zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True)
            inflated = reader.read(MAX_BODY_BYTES + 1)
        else:
            raise InvalidError(f"Content-Encoding may be gzip or zstd, not {excerpt(encoding)}.")
    except (OSError, EOFError, zlib.error, zstandard.ZstdError) as error:
        raise InvalidError(f"The body is not valid {encoding}: {error}") from None
    _check_size(len(inflated))
    return inflated


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLargeError(f"A request's body may be {MAX_BODY_BYTES >> 20} MB at most.")
