"""A document's text, in pieces small enough to be returned whole."""

from msgspec import Struct, msgpack


class Chunk(Struct, frozen=True, array_like=True, gc=False):
    text: str
    line: int | None = None  # where it starts, counted from 1; a row in a sheet
    page: int | None = None
    heading: str = ""  # the section or sheet that it is in


decode_chunk = msgpack.Decoder(Chunk).decode


def searchable_chunk(raw: bytes) -> str:
    chunk = decode_chunk(raw)
    return f"{chunk.heading}\n{chunk.text}" if chunk.heading else chunk.text
