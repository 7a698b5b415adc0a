"""Users' text on its way into the Cabinet, and on its way out into a line of limited size."""

from bisect import bisect_right
from collections.abc import Callable

from dume.core import tags
from dume.core.errors import InvalidError
from dume.core.values import MAX_VALUE_BYTES
from dume.records.screen import Screen

CUT = "…"

LIMITS = {"title": 1024, "summary": MAX_VALUE_BYTES, "files_touched": MAX_VALUE_BYTES}
DEFAULT_LIMIT = 16 * 1024


def optional(screen: Screen, name: str, text: str | None) -> str:
    limit = LIMITS.get(name.split("workflow_")[-1], DEFAULT_LIMIT)
    return screen.text(name, (text or "").strip(), limit)


def required(screen: Screen, name: str, text: str | None) -> str:
    if screened := optional(screen, name, text):
        return screened
    raise InvalidError(f"`{name}` must not be empty.", code="invalid_value")


def one_line(text: str) -> str:
    return " ".join(text.split())


def utf8_size(text: str) -> int:
    return len(text.encode())


def fitted(label: str, text: str, room: int, size: Callable[[str], int] = utf8_size) -> str:
    """`label: text` on one line, escaped and cut to `room`; empty if none of the text fits."""
    text = one_line(text)
    if not text or room <= 0:
        return ""
    if len(text) <= room and size(whole := f"{label}: {tags.quote(text)}") <= room:
        return whole

    def cut(length: int) -> str:
        return f"{label}: {tags.quote(text[:length] + CUT)}"

    length = bisect_right(range(1, min(len(text), room)), room, key=lambda n: size(cut(n)))
    return cut(length) if length else ""
