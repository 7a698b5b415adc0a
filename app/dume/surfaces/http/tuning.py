"""Sets the interpreter and the allocator up for a process that serves for months."""

import asyncio
import ctypes
import gc
import platform
import sys
from collections.abc import Callable

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_TRIM_SECONDS = 20
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"


def tune_allocator() -> None:
    """Call it before any thread starts."""
    if _HAS_GLIBC:
        mallopt = ctypes.CDLL(None).mallopt
        # Or each thread that ever searches keeps a page cache's worth of freed memory to itself.
        mallopt(_M_ARENA_MAX, 1)
        # Or each copy of a long conversation is made in new pages, which cost more than copying.
        mallopt(_M_MMAP_THRESHOLD, 4 << 20)
        mallopt(_M_TRIM_THRESHOLD, 16 << 20)


def tune_process() -> None:
    """Call it on the event loop."""
    gc.freeze()  # start-up's objects would otherwise lengthen every full collection
    gc.set_threshold(20_000)  # a request makes hundreds of objects, and hardly any cycle
    # The loop lets go of the interpreter at every system call, and waits this long to get it back
    # from a busy thread.
    sys.setswitchinterval(0.0005)
    if _HAS_GLIBC:
        _give_back_freed_memory(ctypes.CDLL(None).malloc_trim)


def _give_back_freed_memory(trim: Callable[[int], int]) -> None:
    """By itself the allocator returns only the end of its heap, and keeps the rest of each peak."""
    trim(0)
    asyncio.get_running_loop().call_later(_TRIM_SECONDS, _give_back_freed_memory, trim)
