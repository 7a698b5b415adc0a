"""The files of an import, wherever they lie, and their JSON a piece at a time."""

import gzip
import io
import json
import re
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import msgspec
import zstandard

from dume.core.decoding import NotTextError, decode, unix_lines, whole_characters
from dume.core.errors import InvalidError
from dume.core.moments import read_moment
from dume.portable.lines import Json
from dume.records.lines import LAST_SECOND

MAX_LINE_CHARACTERS = 64 << 20
MAX_VALUE_CHARACTERS = 256 << 20
MAX_TEXT_BYTES = 16 << 20

_CHUNK = 1 << 20
_OPENING_CHARACTERS = 100_000
_LONGEST_TOKEN = 32  # an error nearer than this to the end of a chunk may be only its end
_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_BETWEEN_VALUES = re.compile(r"[\s,]*+")
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, zstandard.ZstdError)

Advance = Callable[[int], None]


class UnreadableError(InvalidError):
    code = "invalid_import"


@dataclass(frozen=True)
class File:
    name: str
    size: int
    opener: Callable[[], IO[bytes]]
    path: Path | None = None  # unless it is in an archive or a pipe

    @classmethod
    def at(cls, path: Path) -> "File":
        return cls(text_of(str(path)), path.stat().st_size, lambda: path.open("rb"), path)

    @classmethod
    def holding(cls, name: str, data: bytes) -> "File":
        return cls(name, len(data), partial(io.BytesIO, data))

    @property
    def modified(self) -> float:
        seconds = moment_of(self.path.stat().st_mtime) if self.path else None
        return seconds or time.time()

    def opening(self) -> str:
        with self._characters(None, "replace") as stream:
            return stream.read(_OPENING_CHARACTERS).lstrip()

    def text(self) -> str:
        with self._opened(None) as stream:
            data = stream.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise self.unreadable(f"it is over {MAX_TEXT_BYTES >> 20} MB")
        try:
            return unix_lines(decode(data).text)
        except NotTextError as error:
            raise self.unreadable(str(error)) from None

    def json_lines(self, advance: Advance | None = None) -> Iterator[Json | None]:
        """None stands for a line that is damaged or too long."""
        with self._characters(advance, "surrogateescape") as stream:
            while line := stream.readline(MAX_LINE_CHARACTERS):
                if len(line) == MAX_LINE_CHARACTERS:
                    while line and not line.endswith("\n"):
                        line = stream.readline(_CHUNK)
                    yield None
                elif not line.isspace():
                    yield _object_in(line)

    def json_values(self, advance: Advance | None = None) -> Iterator[Any]:
        """The elements of its array, or else the values that follow one another in it."""
        try:
            with self._characters(advance, "strict") as stream:
                yield from _values_in(stream)
        except UnicodeError:
            raise self.unreadable("it is not UTF-8") from None
        except json.JSONDecodeError as error:
            raise self.unreadable(f"its JSON is damaged or cut short ({error.msg})") from None
        except (RecursionError, ValueError):
            raise self.unreadable("a value in it is too large or too deeply nested") from None

    def unreadable(self, cause: str) -> UnreadableError:
        return UnreadableError(f"{self.name} cannot be read: {cause}.")

    @contextmanager
    def _characters(self, advance: Advance | None, errors: str) -> Iterator[IO[str]]:
        with self._opened(advance) as stream:
            encoding = json.detect_encoding(stream.peek(4)[:4])
            yield io.TextIOWrapper(stream, encoding, errors)

    @contextmanager
    def _opened(self, advance: Advance | None) -> Iterator["io.BufferedReader[Any]"]:
        """Decompressed, since Codex packs its older transcripts."""
        try:
            with ExitStack() as stack:
                stream: Any = io.BufferedReader(
                    _Counted(stack.enter_context(self.opener()), advance)
                )
                if stream.peek(4).startswith(_GZIP):
                    stream = io.BufferedReader(gzip.GzipFile(fileobj=stream))
                elif stream.peek(4).startswith(_ZSTANDARD):
                    frames = zstandard.ZstdDecompressor().stream_reader(
                        stream, read_across_frames=True
                    )
                    stream = io.BufferedReader(frames)
                yield stream
        except _DAMAGE:
            raise self.unreadable("its compression is damaged or cut short") from None
        except OSError as error:
            raise self.unreadable(error.strerror or str(error)) from None


def moment_of(given: object) -> float | None:
    """None unless it is a time that a record can hold."""
    with suppress(InvalidError):
        return stated_moment(given)
    return None


def stated_moment(given: object) -> float | None:
    """None if it is empty. A number too large for seconds counts milliseconds."""
    if not given or not isinstance(given, str | int | float):
        return None
    if not isinstance(given, str) and LAST_SECOND < given <= LAST_SECOND * 1000:
        given /= 1000
    seconds = read_moment(given)
    return seconds if 0 < seconds <= LAST_SECOND else None


def text_of(given: object) -> str:
    """Empty unless it is text."""
    return whole_characters(given) if isinstance(given, str) else ""


def whole_strings(value: Any) -> Any:
    return json.loads(whole_characters(json.dumps(value, ensure_ascii=False)))


class _Counted(io.RawIOBase):
    def __init__(self, source: IO[bytes], advance: Advance | None) -> None:
        self._source = source
        self._advance = advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.read(len(buffer))
        buffer[: len(data)] = data
        if self._advance:
            self._advance(len(data))
        return len(data)


def _object_in(line: str) -> Json | None:
    with suppress(ValueError, RecursionError):
        try:
            found = msgspec.json.decode(line)
        except msgspec.DecodeError:  # JavaScript writes half an emoji where it has cut a string
            found = whole_strings(json.loads(line))
        return found if isinstance(found, dict) else None
    return None


def _values_in(stream: IO[str]) -> Iterator[Any]:
    decoder = json.JSONDecoder()
    text = ""
    position = 0
    is_array = False
    while True:
        position = next(_BETWEEN_VALUES.finditer(text, position)).end()
        if text.startswith("]" if is_array else "[", position):  # pages may have been joined
            is_array = not is_array
            position += 1
            continue
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            is_at_end = len(text) - error.pos < _LONGEST_TOKEN or "Unterminated" in error.msg
            text = text[position:]
            position = 0
            if len(text) > MAX_VALUE_CHARACTERS:
                raise ValueError from None
            more = stream.read(max(len(text), _CHUNK)) if is_at_end else ""
            if not (more or text or is_array):
                return
            if not more:
                raise
            text += more
        else:
            yield value
