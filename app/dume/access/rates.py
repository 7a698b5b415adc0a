"""Counts each key's requests, across the workers of one node.

A key has a bucket that holds a minute's requests and drains evenly. A refused request adds nothing.
"""

import math
import struct
import time
from collections.abc import Callable
from pathlib import Path

from dume.core.errors import LimitError
from dume.store.gauges import Gauges

_MINUTE = 60
_BUCKET = struct.Struct(">dd")  # how full it was, and when


class Rates:
    def __init__(self, home: Path, clock: Callable[[], float] = time.time) -> None:
        self._gauges, self._clock = Gauges(home / "rates"), clock

    def admit(self, key_id: str, per_minute: int) -> None:
        def add_one(bucket: bytes | None) -> tuple[bytes, float]:
            now = self._clock()  # under the lock, so that no worker puts the time back
            level = _level(bucket, per_minute, now)
            excess = max(level + 1 - per_minute, 0)
            return _BUCKET.pack(level if excess else level + 1, now), excess

        if excess := self._gauges.update(key_id.encode(), add_one):
            wait = math.ceil(excess * _MINUTE / per_minute)
            raise LimitError(
                f"This API key is over its limit of requests a minute ({per_minute:,}). "
                f"Try again in {wait} s.",
                retry_after=wait,
            )

    def used(self, key_id: str, per_minute: int) -> int:
        return math.ceil(_level(self._gauges.get(key_id.encode()), per_minute, self._clock()))

    def close(self) -> None:
        self._gauges.close()


def _level(bucket: bytes | None, per_minute: int, now: float) -> float:
    """Neither a lowered limit nor a clock set back keeps a key waiting for over a minute."""
    if bucket is None or len(bucket) != _BUCKET.size:
        return 0
    level, then = _BUCKET.unpack(bucket)
    return float(max(0, min(level, per_minute) - max(now - then, 0) * per_minute / _MINUTE))
