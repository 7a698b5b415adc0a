"""A request's messages as they were read, so that a request which repeats them need not read again.

An agent resends its whole conversation at each step. Whatever begins the list byte for byte as it
did before keeps its items, and with them all that was worked out from them.
"""

import re
import sys
from bisect import bisect_left
from collections.abc import Iterable
from itertools import chain
from operator import add, attrgetter, sub
from typing import Any, NamedTuple

from dume.wire.body import MAX_PARTS, Body, check_parts
from dume.wire.dialect import Dialect
from dume.wire.prompt import Item, Prompt

_ITEM_BYTES = 500  # of an item, with its digest and what else is worked out from it


class Weight(NamedTuple):
    """Of decoded messages."""

    parts: int = 0  # arrays and objects
    values: int = 0
    size: int = 0

    @classmethod
    def of(cls, items: list[Item]) -> "Weight":
        """Measured, since a string may take four bytes a character, and a digit thirty."""
        level: list[Any] = [item.message for item in items]
        parts = 0
        values = 0
        size = _ITEM_BYTES * len(items)
        while level:
            values += len(level)
            size += sum(map(sys.getsizeof, level))
            objects = [each.values() for each in level if type(each) is dict]
            arrays = [each for each in level if type(each) is list]
            parts += len(objects) + len(arrays)
            level = list(chain(*objects, *arrays))
        return cls(parts, values, size)

    def plus(self, other: "Weight") -> "Weight":
        return Weight(*map(add, self, other))


class History(NamedTuple):
    dialect: Dialect
    data: memoryview  # the list as it was sent, from its opening bracket
    ends: list[int]  # of each message in that
    items: list[Item]
    weight: Weight
    body_bytes: int  # which `data` keeps alive
    has_base64: bool

    @property
    def size(self) -> int:
        """About how much memory it holds."""
        return self.body_bytes + self.weight.size

    def repeated_in(self, data: bytes, start: int) -> int:
        """How many of its messages open the list at `start`. 0 if under half of its bytes do."""
        if data.startswith(self.data[: self.ends[-1]], start):  # as in a tool loop
            return len(self.ends)
        same = bisect_left(self.ends, self.ends[-1] // 2) + 1
        if not data.startswith(self.data[: self.ends[same - 1]], start):
            return 0
        at_most = len(self.ends)
        while same < at_most:
            tried = (same + at_most + 1) // 2
            known = self.ends[same - 1]
            if data.startswith(self.data[known : self.ends[tried - 1]], start + known):
                same = tried
            else:
                at_most = tried - 1
        return same


class Reading(NamedTuple):
    prompt: Prompt
    history: History | None = None  # its own, for the next request
    continues: History | None = None


class Repeat(NamedTuple):
    """A request's list, at `start`, begins with so many `messages` of that history."""

    history: History
    start: int
    messages: int

    @property
    def size(self) -> int:
        return self.history.ends[self.messages - 1]

    @property
    def weight(self) -> Weight:
        dropped = Weight.of(self.history.items[self.messages :])
        return Weight(*map(sub, self.history.weight, dropped))


def longest_repeat(dialect: Dialect, data: bytes, histories: Iterable[History]) -> Repeat | None:
    opening = re.search(rb'"%s"\s*:\s*\[' % dialect.list_field.encode(), data)
    if opening is None:
        return None
    start = opening.end() - 1
    alike = (each for each in histories if each.dialect is dialect)
    repeats = (Repeat(each, start, each.repeated_in(data, start)) for each in alike)
    return max((each for each in repeats if each.messages), key=attrgetter("size"), default=None)


def read_prompt(dialect: Dialect, data: bytes, repeat: Repeat | None) -> Reading:
    """The prompt is the same with a `repeat` as without."""
    name = dialect.list_field
    body = None
    if repeat:
        body = Body.around(data, name, repeat.start, repeat.history.ends[: repeat.messages])
    if repeat and body:
        known = repeat.history.items[: repeat.messages]
        weight = repeat.weight
        body.has_base64 |= repeat.history.has_base64
        if weight.values + weight.parts + len(data) - repeat.size > MAX_PARTS:
            check_parts(data)  # the limit is for all of it
    else:
        body = Body(data)
        known = []
        weight = Weight()
    prompt = dialect.read(body, known)
    prompt.shares_items = True
    body.parts += weight.parts

    continues = repeat.history if repeat else None
    if body.is_masked or not (ends := body.ends_in(name)):
        return Reading(prompt, None, continues)
    items = prompt.items[1:]
    weight = weight.plus(Weight.of(items[len(known) :]))
    listed = memoryview(body.fields[name])
    history = History(dialect, listed, ends, items, weight, len(data), body.has_base64)
    return Reading(prompt, history, continues)
