"""Work on a large body leaves the event loop, so that other streams keep flowing."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from dume.access.incoming import Incoming

T = TypeVar("T")

_INLINE_BYTES = 1 << 20


async def sized(request: Incoming, work: Callable[[], T]) -> T:
    return work() if len(request.body) <= _INLINE_BYTES else await asyncio.to_thread(work)
