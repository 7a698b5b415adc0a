"""Reads a streamed reply on its way to the client, and holds back its last event."""

from collections.abc import Callable

from dume.wire.dialect import Dialect
from dume.wire.reply import Reply
from dume.wire.sse import EventSplitter, parse_event

_COMPACTED_BYTES = 1 << 20  # of the stream, after which its reply's pieces are joined
_UNREAD_BYTES = 16 << 10  # after which a chunk is fed, and so waits for a slow client
_BLANK_LINES = (b"\n\n", b"\r\n\r\n")


class Tap:
    """Lets only whole events through, so that an error can follow a stream that breaks off."""

    def __init__(self, dialect: Dialect) -> None:
        self.reply = Reply()
        self.held = b""
        self._dialect = dialect
        self._splitter = EventSplitter()
        self._loose_bytes = 0
        self._unread = bytearray()  # which has been relayed

    def relay_unread(self, chunk: bytes, write: Callable[[bytes], bool]) -> bool:
        """Whole events that cannot be the last are read later, when many cost less than each.

        False if the chunk must be fed, as when `write` has declined it.
        """
        is_whole = chunk.endswith(_BLANK_LINES) and self._splitter.is_between_events
        if not is_whole or self._dialect.last_event_mark.search(chunk):
            return False
        if len(self._unread) > _UNREAD_BYTES or not write(chunk):
            return False
        self._unread += chunk
        return True

    def catch_up(self) -> None:
        """Before `reply` is used."""
        if self._unread:
            relayed, self._unread = bytes(self._unread), bytearray()
            self._loose_bytes += len(relayed)
            for event in EventSplitter().feed(relayed):
                self._read(event)

    def feed(self, chunk: bytes) -> bytes:
        """What may be relayed now. Once `reply.closed`, the remainder is in `held`."""
        self.catch_up()
        self._loose_bytes += len(chunk)
        if self._loose_bytes > _COMPACTED_BYTES:
            self._loose_bytes = 0
            self.reply.compact()
        events = self._splitter.feed(chunk)
        for position, event in enumerate(events):
            self._read(event)
            if self.reply.closed:
                self.held = b"".join(events[position:]) + self._splitter.rest()
                return b"".join(events[:position])
        return b"".join(events)

    def end(self) -> None:
        """The upstream has ended its body, perhaps without the last blank line."""
        self.catch_up()
        self.held = self._splitter.rest()
        self._read(self.held)

    def _read(self, event: bytes) -> None:
        name, data = parse_event(event)
        if name == b"error":
            self.reply.end_in_error()
        elif data:
            self._dialect.read_event(data, self.reply)
