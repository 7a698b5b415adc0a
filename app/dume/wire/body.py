"""JSON bodies, read so that whatever Dume does not touch is written back as it came."""

import hashlib
import re
from functools import partial
from itertools import accumulate
from typing import Any, TypeAlias, TypeVar

import msgspec
from msgspec import Raw

from dume.core.errors import InvalidError

T = TypeVar("T")
Fields: TypeAlias = dict[str, Raw]

MAX_DEPTH = 200

encode = msgspec.json.Encoder().encode
_ANY: msgspec.json.Decoder[Any] = msgspec.json.Decoder(float_hook=float)  # 1e999 is valid JSON
_FIELDS = msgspec.json.Decoder(Fields)
_LIST = msgspec.json.Decoder(list[Raw])

# Nearly all text, and always decoded: their levels are far quicker to count than their brackets.
_CONVERSATIONS = ("messages", "input")
_NESTING = (dict, list)
_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))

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
        self._salt: bytes | None = None  # None if nothing is masked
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

    def get(self, name: str) -> Any:
        if (raw := self.fields.get(name)) is None:
            return None
        value = value_of(raw)
        if name in _CONVERSATIONS:
            _check_levels(value, MAX_DEPTH - 1)
        return value

    def encoded(self, fields: Fields) -> bytes:
        data = encode(fields)
        if self._salt is None:
            return data
        return re.sub(_MASKS + self._salt + rb"(?=(?i:d[89a-f][0-9a-f]{2}))", rb"\\u", data)


def value_of(raw: Raw) -> Any:
    return _decode(_ANY, raw)


def fields_of(raw: Raw) -> Fields:
    return _decode(_FIELDS, raw)


def list_of(raw: Raw) -> list[Raw]:
    return _decode(_LIST, raw)


def is_string(raw: Raw) -> bool:
    return memoryview(raw)[0] == ord('"')


def raw_of(value: object) -> Raw:
    return Raw(encode(value))


def check_depth(data: bytes, limit: int = MAX_DEPTH) -> None:
    if data.count(b"[") + data.count(b"{") <= limit:
        return
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    skeleton = unescaped.translate(_BRACKETS, _NOT_STRUCTURE)
    outside_strings = b"".join(skeleton.split(b'"')[::2])
    # "[" is 91 and "]" is 93.
    if any(depth > limit for depth in accumulate(92 - byte for byte in outside_strings)):
        raise _too_deep()


def _check_levels(value: Any, limit: int) -> None:
    level = [value] if type(value) in _NESTING else []
    for _ in range(limit):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) in _NESTING
        ]
        if not level:
            return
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
