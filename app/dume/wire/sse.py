"""Server-sent events, split without being changed.

The events that `feed` returns, followed by `rest`, are exactly the bytes that were fed. Only CR
and LF end a line.
"""

import re

from dume.core.errors import UpstreamError
from dume.wire.body import encode

MAX_EVENT_BYTES = 64 << 20

_BLANK_LINE = re.compile(rb"(?>\r\n|\n|\r){2}")
_PLAIN_BLANK_LINE = re.compile(rb"\n\n")  # far quicker to look for in a long event


class EventSplitter:
    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        """The events that this chunk completes, each with its closing blank line."""
        pending = self._pending
        if not pending and chunk.endswith(b"\n\n") and b"\r" not in chunk:
            if chunk.find(b"\n\n") == len(chunk) - 2:
                return [chunk]
            *events, rest = chunk.split(b"\n\n")
            pending += rest
            return [event + b"\n\n" for event in events]
        resume = max(len(pending) - 3, 0)
        pending += chunk
        blank_line = _PLAIN_BLANK_LINE if pending.find(b"\r", resume) < 0 else _BLANK_LINE
        ends = [blank.end() for blank in blank_line.finditer(pending, resume)]
        events = [bytes(pending[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
        del pending[: ends[-1] if ends else 0]
        if len(pending) > MAX_EVENT_BYTES:
            raise UpstreamError(f"The upstream sent an event of over {MAX_EVENT_BYTES >> 20} MB.")
        return events

    @property
    def is_between_events(self) -> bool:
        return not self._pending

    def rest(self) -> bytes:
        """Take what no blank line has closed yet."""
        rest, self._pending = bytes(self._pending), bytearray()
        return rest


def parse_event(event: bytes) -> tuple[bytes, bytes]:
    """An event's name and data; both are empty for a comment."""
    if event.startswith(b"data: ") and event.find(b"\n") == len(event) - 2 and b"\r" not in event:
        return b"", event[6:-2]
    name, data = b"", []
    for line in event.removeprefix(b"\xef\xbb\xbf").splitlines():
        field, _, value = line.partition(b":")
        if field == b"data":
            data.append(value.removeprefix(b" "))
        elif field == b"event":
            name = value.strip()
    return name, b"\n".join(data)


def format_event(data: object, name: str = "") -> bytes:
    head = f"event: {name}\n".encode() if name else b""
    return b"%sdata: %s\n\n" % (head, encode(data))
