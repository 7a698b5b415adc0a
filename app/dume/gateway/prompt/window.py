"""Which part of a conversation window mode sends. No I/O.

The window always holds the instructions and the active turn, and starts at a human message, so a
tool call is never parted from its result. If that message interrupts a tool loop, the loop's task
is kept too. The window stands still until it is full, then moves far.
"""

from collections.abc import Iterator
from typing import NamedTuple

from dume.gateway.turn.voice import split_voice
from dume.wire.prompt import Item, Prompt, parts_of, strings_in

_KEPT_AFTER_A_STEP = 0.15  # of the budget
_MESSAGE_BYTES = 16  # what a chat template spends on each


class Window(NamedTuple):
    opening: int  # the first slot that can be dropped
    start: int  # the first of those that is sent
    history_bytes: int  # from there to the active turn
    task: int | None = None  # of the tool loop that it starts in

    def kept(self, prompt: Prompt) -> list[int]:
        return [
            slot
            for slot, item in enumerate(prompt.items)
            if not self.opening <= slot < self.start
            or item.role == "instructions"
            or slot == self.task
        ]


class Windows:
    """The windows that one request could have."""

    def __init__(self, prompt: Prompt) -> None:
        self._items = prompt.items
        self._opening = _opening(prompt.items)
        self._active = next(self._turn_starts(len(self._items)), self._opening)
        self._task = self._task_at(self._active)

    def starting_at(self, start: int) -> Window:
        start = min(max(start, self._opening), self._active)
        size, task = self._size(start, self._active), self._task_at(start)
        if task is not None and task != self._task:
            size += size_of(self._items[task])
        return Window(self._opening, start, size, task)

    def emptied(self) -> Window:
        return self.starting_at(self._active)

    def stepped(self, budget: int, room: int) -> Window:
        """Everything if it fits the room; else a few turns, and the last one if at all possible."""
        fitting = [self.emptied()]
        for start in (*self._turn_starts(self._active, within=room), self._opening):
            in_active_loop = self._task is not None and start > self._task
            if self._interrupts(start) and not in_active_loop:
                continue
            size = fitting[-1].history_bytes + self._size(start, fitting[-1].start, limit=room)
            if size > room:
                few = [
                    each for each in fitting if each.history_bytes <= budget * _KEPT_AFTER_A_STEP
                ]
                return fitting[min(max(len(few) - 1, 1), len(fitting) - 1)]
            fitting.append(
                Window(self._opening, start, size, self._task if in_active_loop else None)
            )
        return fitting[-1]

    def _interrupts(self, start: int) -> bool:
        """It follows a tool's result: the human breaks in, or the client hands over an image."""
        before = (self._items[slot] for slot in range(start - 1, self._opening - 1, -1))
        last = next((each for each in before if each.role != "instructions"), None)
        return last is not None and (last.role == "tool" or _holds_result(last))

    def _task_at(self, start: int) -> int | None:
        if not self._interrupts(start):
            return None
        begun = next((at for at in self._turn_starts(start) if not self._interrupts(at)), start)
        return next((at for at in range(begun, start) if _opens_turn(self._items[at])), None)

    def _turn_starts(self, before: int, within: int | None = None) -> Iterator[int]:
        """Newest first, and not much further back than `within` bytes."""
        size, answered_by_tool = 0, False
        for slot in range(before - 1, self._opening - 1, -1):
            item = self._items[slot]
            if item.role == "user" and not answered_by_tool and _opens_turn(item):
                yield self._with_attachments(slot)
            if item.role in ("tool", "assistant"):
                answered_by_tool = item.role == "tool"
            if within is not None and (size := size + size_of(item)) > within:
                return

    def _with_attachments(self, slot: int) -> int:
        """Some clients send the files of a turn as messages of their own, before its words."""
        first = slot
        while first > self._opening and _is_attachment(self._items[first - 1]):
            first -= 1
        return first

    def _size(self, start: int, end: int, limit: int | None = None) -> int:
        size = 0
        for item in reversed(self._items[start:end]):
            size += size_of(item) if item.role != "instructions" else 0
            if limit is not None and size > limit:
                break
        return size


def size_of(item: Item) -> int:
    return _MESSAGE_BYTES + sum(len(text.encode()) for text in strings_in(item.message))


def _opening(items: list[Item]) -> int:
    """Past the instructions, which some clients send in wrapped user messages."""
    slot = 0
    while slot + 1 < len(items):
        item = items[slot]
        if item.role != "instructions" and not (
            items[slot + 1].role == "user" and _is_wrapped(item)
        ):
            break
        slot += 1
    return slot


def _is_wrapped(item: Item) -> bool:
    voice = split_voice(item.texts)
    return item.role == "user" and len(voice.quoted) > len(voice.words)


def _opens_turn(item: Item) -> bool:
    return not _holds_result(item) and bool(split_voice(item.texts).words.strip())


def _is_attachment(item: Item) -> bool:
    return item.role == "user" and not _holds_result(item) and not _opens_turn(item)


def _holds_result(item: Item) -> bool:
    return any(part.get("type") == "tool_result" for part in parts_of(item.content))
