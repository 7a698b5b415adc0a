"""Remembers what was scanned, so that a block is not scanned again on each request.

An entry is found by a hash of the very text that was scanned. So it is never out of date, and once
a record is forgotten nothing leads to its entry. Of a clean text, only that hash is kept.
"""

from array import array

_CLEAN_SLOTS = 1 << 17
_MOST_BYTES = 4 << 20  # of redacted texts, in each of the two generations
_ENTRY_BYTES = 100


class Verdicts:
    """Each is empty for a clean text, and otherwise the redacted one. Threads may share it."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._most_bytes = most_bytes
        # Nearly all are clean. Each takes the slot that its hash names, from whichever had it.
        self._clean = array("q", [-1]) * _CLEAN_SLOTS  # Python has no hash of -1
        self._newer: dict[int, bytes] = {}
        self._older: dict[int, bytes] = {}
        self._bytes = 0

    def get(self, fingerprint: int) -> bytes | None:
        if self._clean[fingerprint % _CLEAN_SLOTS] == fingerprint:
            return b""
        verdict = self._newer.get(fingerprint)
        if verdict is None:
            verdict = self._older.get(fingerprint)
            if verdict is not None:
                self.put(fingerprint, verdict)
        return verdict

    def put(self, fingerprint: int, verdict: bytes) -> None:
        if not verdict:
            self._clean[fingerprint % _CLEAN_SLOTS] = fingerprint
            return
        size = _ENTRY_BYTES + len(verdict)
        if size > self._most_bytes:
            return
        if self._bytes + size > self._most_bytes:
            self._older = self._newer
            self._newer = {}
            self._bytes = 0
        self._newer[fingerprint] = verdict
        self._bytes += size


VERDICTS = Verdicts()  # one for the process, as the cache of any pure function is
