"""Checks and redacts a memory. It runs before the write, so that the writer's thread stays free."""

from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from dume.core.errors import InvalidError, TooLargeError
from dume.core.redaction import redact_under
from dume.core.values import MAX_VALUE_BYTES, check_size
from dume.kinds.memories.model import Memory
from dume.records.screen import Screen

MAX_LABEL_BYTES = 512
MAX_TAGS = 64
MAX_NESTING = 32

LABELS = ("type", "key", "source", "speaker", "thread")


class Screened(NamedTuple):
    memory: Memory
    redacted: tuple[str, ...]  # the kinds of secret that were taken out


def screen(memory: Memory) -> Screened:
    kinds: set[str] = set()
    if not memory.content.strip():
        raise InvalidError("A memory needs some content.")
    if len(memory.tags) > MAX_TAGS:
        raise TooLargeError(f"A memory may have {MAX_TAGS} tags at most.")
    check_size(memory.content, "A memory")
    labels = {name: _label(getattr(memory, name), name, kinds) for name in LABELS}
    tags = tuple(dict.fromkeys(filter(None, (_label(tag, "tag", kinds) for tag in memory.tags))))
    content = _redacted(memory.content, kinds, memory.key)
    metadata = _metadata(memory.metadata, kinds)
    clean = replace(memory, content=content, tags=tags, metadata=metadata, **labels)
    return Screened(clean, tuple(sorted(kinds)))


def screened(memory: Memory, by: Screen, name: str = "memory") -> Memory:
    clean, kinds = screen(memory)
    by.note(name, kinds)
    return clean


def screen_label(text: str) -> str:
    return _label(text, "label", set())


def _label(text: str, name: str, kinds: set[str]) -> str:
    if not text:
        return text
    check_size(text, f"A memory's {name}", MAX_LABEL_BYTES)
    return _redacted(text.strip(), kinds)


def _metadata(metadata: dict[str, Any], kinds: set[str]) -> dict[str, Any]:
    if not metadata:
        return metadata
    try:
        size = len(msgspec.msgpack.encode(metadata))
    except (OverflowError, UnicodeEncodeError, RecursionError) as error:
        raise InvalidError(f"A memory's metadata cannot be stored: {error}") from None
    if size > MAX_VALUE_BYTES:
        raise TooLargeError(f"A memory's metadata may be {MAX_VALUE_BYTES:,} bytes at most.")
    return dict(_redacted_within(metadata, kinds))


def _redacted_within(value: Any, kinds: set[str], name: str = "", depth: int = 0) -> Any:
    if depth > MAX_NESTING:
        raise TooLargeError(f"A memory's metadata may be nested {MAX_NESTING} deep at most.")
    if isinstance(value, dict):
        return {
            _redacted(key, kinds): _redacted_within(each, kinds, key, depth + 1)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [_redacted_within(each, kinds, name, depth + 1) for each in value]
    return _redacted(value, kinds, name) if isinstance(value, str) else value


def _redacted(text: str, kinds: set[str], name: str = "") -> str:
    clean, found = redact_under(name, text)
    kinds.update(found)
    return clean
