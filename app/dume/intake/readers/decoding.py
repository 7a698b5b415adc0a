"""Bytes to text."""

from typing import NamedTuple

from charset_normalizer import from_bytes

from dume.intake.readers.document import UnreadableError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_ASSUMED = "not UTF-8, so read as Windows-1252; if it is in another code page, save it as UTF-8"


class Decoded(NamedTuple):
    text: str
    notes: tuple[str, ...]


def decode(data: bytes) -> Decoded:
    # With nothing to sample, the first encoding that fits every byte wins. Sampling is slower,
    # and takes symbol-heavy UTF-8 and short Western text for other code pages.
    match = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None or _is_binary(text := str(match)):
        raise UnreadableError("binary, or not in UTF-8, UTF-16 with a BOM or Windows-1252")
    return Decoded(unix_lines(text), (_ASSUMED,) if match.encoding == "cp1252" else ())


def _is_binary(text: str) -> bool:
    """Logs and exports may hold a stray NUL; binary files are full of them."""
    return "\0" in text and text.count("\0") * 50 > len(text)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
