"""JSON bodies, read so that whatever Dume does not touch is written back as it came."""

import hashlib
import re
import secrets
from collections.abc import Iterator, Mapping
from copy import copy
from functools import partial
from itertools import accumulate
from typing import Any, TypeAlias, TypeVar, cast

import msgspec
from msgspec import Raw

from dume.core.errors import DumeError, InvalidError, TooLargeError

T = TypeVar("T")
Fields: TypeAlias = dict[str, Raw]
Pieces: TypeAlias = list[bytes | memoryview | Raw]  # of a long value, which is joined only once
Rendered: TypeAlias = dict[str, Raw | Pieces]

MAX_DEPTH = 200
MAX_PARTS = 500_000

encode = msgspec.json.Encoder().encode
_ANY: msgspec.json.Decoder[Any] = msgspec.json.Decoder(float_hook=float)  # 1e999 is valid JSON
_FIELDS = msgspec.json.Decoder(Fields)
_LIST = msgspec.json.Decoder(list[Raw])

# Nearly all text, and always decoded: their levels are far quicker to count than their brackets.
_CONVERSATIONS = ("messages", "input")
_NESTING = (dict, list)
_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_BETWEEN_ELEMENTS = re.compile(rb"[\s,]*+")
_MARK = b'["%s"' % secrets.token_hex(16).encode()
_SLICE_BYTES = 256 << 10

# JavaScript clients that cut a string inside an emoji send half of a surrogate pair, which msgspec
# refuses. It travels behind two noncharacters and is put back on the way out.
_MASK = rb"\ufdd0\ufdd1"
_MASKS = rb"(?:\\ufdd0\\ufdd1|\xef\xb7\x90\xef\xb7\x91)"  # a field's name is spelled anew
_LIKE_MASK = re.compile(rb"\\u(?i:fdd1)|\xef\xb7\x91")
_ESCAPES = re.compile(
    rb"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\u(d[89a-f][0-9a-f]{2})", re.IGNORECASE
)


class Body:
    """A JSON object's fields, in their order and still encoded."""

    def __init__(self, data: bytes) -> None:
        check_parts(data)
        self.parts = 0  # the arrays and objects of its conversation, once that is decoded
        self.has_base64 = b"base64" in data
        self._salt: bytes | None = None  # None if nothing is masked
        self._ends: list[int] | None = None
        self._rest: Raw | None = None  # of its conversation, after the messages that are known
        try:
            self.fields = _FIELDS.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            check_depth(data)
            # A salt tells the mask from the client's own noncharacters.
            salt = hashlib.sha256(data).hexdigest()[:16] if _LIKE_MASK.search(data) else ""
            self._salt = salt.encode()
            self.fields = _decode(_FIELDS, _ESCAPES.sub(partial(_mask, self._salt), data))
        for name, raw in self.fields.items():
            if len(raw) > MAX_DEPTH and name not in _CONVERSATIONS:
                check_depth(bytes(raw), MAX_DEPTH - 1)

    @classmethod
    def around(cls, data: bytes, name: str, start: int, ends: list[int]) -> "Body | None":
        """Passes over elements that are known to be sound, if they do open the list `name`.

        `start` is where a bracket opens, and `ends` are theirs, from there. A mark that no client
        can guess stands in for them, and shows what the bracket belongs to.
        """
        try:
            body = cls(data[:start] + _MARK + data[start + ends[-1] :])
        except DumeError:  # whose message would give a wrong position
            return None
        listed = bytes(body.fields.get(name, b""))
        if body.is_masked or not listed.startswith(_MARK):
            return None
        rest = listed[len(_MARK) :]
        body.fields[name] = Raw(memoryview(data)[start : start + ends[-1] + len(rest)])
        body._rest = Raw(b"[" + rest.lstrip().removeprefix(b","))
        shift = ends[-1] + len(rest) - len(body._rest)
        body._ends = ends + [shift + end for end in ends_of(body._rest)]
        return body

    @property
    def is_masked(self) -> bool:
        return self._salt is not None

    def ends_in(self, name: str) -> list[int]:
        """Where each message of its conversation ends. Empty if that is no list."""
        if self._ends is None:
            raw = self.fields.get(name)
            self._ends = ends_of(raw) if raw and memoryview(raw)[0] == ord("[") else []
        return self._ends

    def with_messages(self, name: str, messages: list[Raw]) -> "Body":
        body = copy(self)
        body.fields = {**self.fields, name: raw_of(messages)}
        body._ends = body._rest = None
        return body

    def new_messages(self, name: str) -> Any:
        """Its conversation, less what `around` has passed over."""
        raw = self.fields.get(name) if self._rest is None else self._rest
        value = None if raw is None else value_of(raw)
        self.parts = _count_levels(value, MAX_DEPTH - 1)
        return value

    def get(self, name: str) -> Any:
        """Its conversation's depth is checked only by `new_messages`."""
        raw = self.fields.get(name)
        return None if raw is None else value_of(raw)

    def encoded(self, fields: Mapping[str, Raw | Pieces]) -> bytes:
        pieces: list[Any] = []
        for name, raw in fields.items():  # the encoder would copy a long field more than once
            pieces += b"," if pieces else b"{", encode(name), b":"
            pieces += pieces_of(raw)
        data = b"".join([*pieces, b"}"]) if pieces else b"{}"
        if self._salt is None:
            return data
        return re.sub(_MASKS + self._salt + rb"(?=(?i:d[89a-f][0-9a-f]{2}))", rb"\\u", data)


def pieces_of(value: Raw | Pieces) -> Pieces:
    return value if isinstance(value, list) else [value]


def joined(value: Raw | Pieces) -> Raw:
    return Raw(b"".join(cast(list[bytes], value))) if isinstance(value, list) else value


def value_of(raw: Raw) -> Any:
    return _decode(_ANY, raw)


def fields_of(raw: Raw) -> Fields:
    return _decode(_FIELDS, raw)


def list_of(raw: Raw) -> list[Raw]:
    return _decode(_LIST, raw)


def ends_of(raw: Raw) -> list[int]:
    """The offset after each element of a list."""
    data = memoryview(raw)
    ends = []
    end = 1
    for element in list_of(raw):
        end = start_after(data, end) + len(element)
        ends.append(end)
    return ends


def start_after(data: memoryview, end: int) -> int:
    """Of a list's next element."""
    return next(_BETWEEN_ELEMENTS.finditer(data, end)).end()


def is_string(raw: Raw) -> bool:
    return memoryview(raw)[0] == ord('"')


def raw_of(value: object) -> Raw:
    return Raw(encode(value))


def check_depth(data: bytes, limit: int = MAX_DEPTH) -> None:
    if data.count(b"[") + data.count(b"{") <= limit:
        return
    depth = 0
    for marks in _structure(data):
        # "[" is 91 and "]" is 93.
        depths = list(accumulate((92 - byte for byte in marks.replace(b",", b"")), initial=depth))
        if max(depths) > limit:
            raise _too_deep()
        depth = depths[-1]


def check_parts(data: bytes) -> None:
    """Before it is decoded, since a part of three bytes then takes a hundred."""
    if len(data) <= MAX_PARTS or sum(map(data.count, b",[{")) <= MAX_PARTS:
        return
    parts = 0
    for marks in _structure(data):
        parts += marks.count(b",") + marks.count(b"[")
        if parts > MAX_PARTS:
            message = f"JSON may hold {MAX_PARTS:,} values at most."
            raise TooLargeError(message, code="too_many_parts")


def _structure(data: bytes) -> Iterator[bytes]:
    """The brackets and commas outside strings. Slices let other threads run, and save memory."""
    is_in_string = False
    escape = b""
    for start in range(0, len(data), _SLICE_BYTES):
        text = (escape + data[start : start + _SLICE_BYTES]).replace(b"\\\\", b"")
        escape = b"\\" if text.endswith(b"\\") else b""
        pieces = text.replace(b'\\"', b"").translate(_BRACKETS, _NOT_STRUCTURE).split(b'"')
        yield b"".join(pieces[is_in_string::2])
        is_in_string ^= len(pieces) % 2 == 0


def _count_levels(value: Any, limit: int) -> int:
    """Returns how many arrays and objects it has."""
    level = [value] if type(value) in _NESTING else []
    count = 0
    for _ in range(limit):
        count += len(level)
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) in _NESTING
        ]
        if not level:
            return count
    raise _too_deep()


def _too_deep() -> InvalidError:
    return InvalidError(f"JSON may nest {MAX_DEPTH} levels deep at most.", code="too_deep")


def _mask(salt: bytes, escape: re.Match[bytes]) -> bytes:
    return _MASK + salt + escape[1] if escape[1] else escape[0]


def _decode(decoder: msgspec.json.Decoder[T], data: bytes | Raw) -> T:
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        message = f"The body is not a valid JSON object: {error}."
        raise InvalidError(message, code="invalid_json") from None
    except RecursionError:
        raise _too_deep() from None
