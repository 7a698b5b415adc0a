"""Lets requests that arrive together take each stage together.

One request runs through more code than a core's cache holds. Stage by stage, all but the first find
the code at hand, which saves a fifth of the work under load. A request that is alone waits only
where it `gathers` others, for one turn of the event loop.

Each wait is a point at which a hang-up can end the request. So none belongs between relaying a
reply and settling it.
"""

import types
from collections.abc import Generator


class Stages:
    """Only the event loop uses it."""

    def __init__(self) -> None:
        self._waiting = 0

    @types.coroutine
    def next(self, *, gathers: bool = False) -> Generator[None, None, None]:
        """A request `gathers` where it has just been woken, since others may have been too."""
        if gathers or self._waiting:
            self._waiting += 1
            try:
                yield
            finally:
                self._waiting -= 1
