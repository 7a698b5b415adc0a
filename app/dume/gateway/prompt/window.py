"""Which part of a conversation window mode sends.

The window always holds the instructions, the conversation's task and the active turn. It starts at
a human message, so a tool call is never parted from its result. If that message interrupts a tool
loop, the loop's task is kept too. The window stands still until it is full, then moves far.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from dume.core.directives import human_directives
from dume.gateway.turn.speakers import Speakers, directives_in, is_short, opening_words
from dume.wire.prompt import Item, Prompt, strings_in

_KEPT_AFTER_A_STEP = 0.15  # of the budget
_TASKS_SHARE = 0.5  # of the budget; what a task has beyond that is sent but not counted
_REPLYS_SHARE = 0.2
_MESSAGE_BYTES = 16  # what a chat template spends on each


class Window(NamedTuple):
    opening: int  # the first slot that can be dropped
    start: int  # the first of those from which all are sent
    history_bytes: int  # of what is sent from before the active turn
    spared: tuple[int, ...] = ()  # slots between the two that are sent all the same

    def kept(self, prompt: Prompt) -> list[int]:
        return [
            slot
            for slot, item in enumerate(prompt.items)
            if not self.opening <= slot < self.start
            or item.role == "instructions"
            or slot in self.spared
        ]

    def dropped_bytes(self, prompt: Prompt) -> int:
        slots = set(range(self.opening, self.start)) - set(self.spared)
        items = (prompt.items[slot] for slot in slots)
        return sum(size_of(item) for item in items if item.role != "instructions")


class Windows:
    """The windows that one request could have. The budget is in bytes."""

    def __init__(self, speakers: Speakers, budget: int) -> None:
        self._speakers = speakers
        self._items = items = speakers.prompt.items
        self._budget = budget
        self._size_at = cache(lambda slot: size_of(items[slot]))
        self._opening = self._past_instructions()
        self._active = next(self._turn_starts(len(items)), self._opening)
        self._loop_task = self._loop_task_at(self._active)
        self._task = self._first_task()

    def starting_at(self, start: int) -> Window:
        start = min(max(start, self._opening), self._active)
        sent = (slot for slot in range(start, self._active) if self._is_turn(slot))
        size = sum(map(self._size_at, sent))
        spared = []
        loop_task = self._loop_task_at(start)
        if self._task is not None and self._task < start and self._task != loop_task:
            spared += [self._task, *self._reply_before(loop_task or start)]
            most = int(self._budget * _TASKS_SHARE)
            size += sum(min(self._size_at(slot), most) for slot in spared)
        if loop_task is not None:
            spared.append(loop_task)
            size += self._size_at(loop_task) if loop_task != self._loop_task else 0
        return Window(self._opening, start, size, tuple(spared))

    def emptied(self) -> Window:
        return self.starting_at(self._active)

    def stepped(self, room: int) -> Window:
        """Everything if it fits the room; else a few turns, and the last one if at all possible."""
        fitting = [self.emptied()]
        few = fitting[0].history_bytes + self._budget * _KEPT_AFTER_A_STEP
        for start in (*self._turn_starts(self._active, within=room), self._opening):
            in_active_loop = self._loop_task is not None and start > self._loop_task
            if self._interrupts(start) and not in_active_loop:
                continue
            window = self.starting_at(start)
            if window.history_bytes > room:
                small = sum(each.history_bytes <= few for each in fitting)
                return fitting[min(max(small - 1, 1), len(fitting) - 1)]
            fitting.append(window)
        return fitting[-1]

    def _first_task(self) -> int | None:
        """The first message that asks for something. `dume: flush` starts the conversation anew."""
        slots = range(max(self._speakers.first_slot, self._opening), len(self._items))
        begun = next((slot for slot in reversed(slots) if self._flushes(slot)), slots.start)
        return next((slot for slot in slots[begun - slots.start :] if self._asks(slot)), None)

    def _flushes(self, slot: int) -> bool:
        item = self._items[slot]
        if item.role != "user" or all(each.verb != "flush" for each in directives_in(item)):
            return False
        words = self._speakers.voice_at(slot).words
        typed = human_directives(words if is_short(words) else opening_words(words))
        return any(each.verb == "flush" for each in typed)

    def _asks(self, slot: int) -> bool:
        """A task may stand wholly in tags, or be a command's file, and so have no words."""
        item, speakers = self._items[slot], self._speakers
        if item.role != "user" or item.holds_result:
            return False
        if speakers.voice_at(slot).words or speakers.first_slot:
            return bool(speakers.asked(slot))
        following = self._items[slot + 1 : slot + 2]
        return any(each.role != "user" for each in following)

    def _reply_before(self, slot: int) -> list[int]:
        """Some chat templates refuse two user messages in a row, so a short reply parts them."""
        reply = self._items[slot - 1]
        is_plain = reply.role == "assistant" and any(reply.texts) and not reply.reply_ids
        is_short = self._size_at(slot - 1) <= self._budget * _REPLYS_SHARE
        # An item with an id of the upstream's may be refused without the reasoning before it.
        return [slot - 1] if is_plain and is_short and "id" not in reply.message else []

    def _interrupts(self, start: int) -> bool:
        """It follows a tool's result: the human breaks in, or the client hands over an image."""
        before = (slot for slot in range(start - 1, self._opening - 1, -1) if self._is_turn(slot))
        last = next(before, None)
        return last is not None and self._items[last].holds_result

    def _loop_task_at(self, start: int) -> int | None:
        if not self._interrupts(start):
            return None
        begun = next((at for at in self._turn_starts(start) if not self._interrupts(at)), start)
        return next((at for at in range(begun, start) if self._opens_turn(at)), None)

    def _turn_starts(self, before: int, within: int | None = None) -> Iterator[int]:
        """Newest first, and not much further back than `within` bytes."""
        size, answered_by_tool = 0, False
        for slot in range(before - 1, self._opening - 1, -1):
            role = self._items[slot].role
            if not answered_by_tool and self._opens_turn(slot):
                yield self._with_attachments(slot)
            if role in ("tool", "assistant"):
                answered_by_tool = role == "tool"
            if within is not None and (size := size + self._size_at(slot)) > within:
                return

    def _with_attachments(self, slot: int) -> int:
        """Some clients send the files of a turn as messages of their own, before its words."""
        while slot > self._opening and self._is_attachment(slot - 1):
            slot -= 1
        return slot

    def _past_instructions(self) -> int:
        """Some clients send them in wrapped user messages."""
        slot = 0
        while slot + 1 < len(self._items):
            is_wrapped = self._items[slot + 1].role == "user" and self._is_wrapped(slot)
            if self._is_turn(slot) and not is_wrapped:
                break
            slot += 1
        return slot

    def _is_turn(self, slot: int) -> bool:
        return self._items[slot].role != "instructions"

    def _is_wrapped(self, slot: int) -> bool:
        voice = self._speakers.voice_at(slot)
        return self._items[slot].role == "user" and len(voice.quoted) > len(voice.words)

    def _opens_turn(self, slot: int) -> bool:
        item = self._items[slot]
        if item.role != "user" or item.holds_result:
            return False
        return bool(self._speakers.voice_at(slot).words)

    def _is_attachment(self, slot: int) -> bool:
        item = self._items[slot]
        return item.role == "user" and not item.holds_result and not self._opens_turn(slot)


def size_of(item: Item) -> int:
    return _MESSAGE_BYTES + sum(len(text.encode()) for text in strings_in(item.message))
