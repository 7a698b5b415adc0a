"""The marks of a request's turns, by which the store knows them again. No I/O.

A turn's mark is a hash of its words and of the exchange before it. Nothing else takes part, since
clients cut old turns and output, and put a clock in their instructions and wrappers. The oldest
turn that a request shows has no exchange before it, so it is also known by its words and its reply.
"""

import hashlib
from collections.abc import Sequence
from itertools import islice

from propcache import cached_property

from dume.gateway.turn.progress.answers import goes_on
from dume.gateway.turn.speakers import Speakers
from dume.telemetry.conversations import ending_of
from dume.wire.prompt import Item
from dume.wire.reply import Reply

_LOOKED_BACK = 4  # turns, since some are not stored
_COMPARED = 200  # characters of a text, in looking for repeats


class Marks:
    def __init__(self, speakers: Speakers, owner: bytes) -> None:
        self._speakers = speakers
        self._prompt = speakers.prompt
        self._owner = owner
        self._words: dict[int, str] = {}

    @cached_property
    def session(self) -> bytes:
        """A subagent shares its parent's id, but not its conversation."""
        name = self._prompt.chain if self.has_fixed_chain else self._speakers.session
        return self._hash("session", name) if name and not self._speakers.is_subagent else b""

    @property
    def has_fixed_chain(self) -> bool:
        return bool(self._prompt.chain and self._prompt.body.get("conversation"))

    @cached_property
    def slots(self) -> list[int]:
        """Those of the last few turns' words, newest first."""
        return list(islice(self._speakers.spoken_slots(), _LOOKED_BACK + 2))

    @cached_property
    def newest(self) -> bytes:
        """Empty if the request shows no words, as within a chain's tool loop."""
        return self.of(self.slots) if self.slots else b""

    @cached_property
    def earlier(self) -> tuple[bytes, ...]:
        slots = self.slots
        marks = []
        for place in range(1, min(len(slots), _LOOKED_BACK + 1)):
            if place == len(slots) - 1:
                marks.append(self._exchange(slots[place], self._reply_before(slots[place - 1])))
            marks.append(self.of(slots[place:]))
        if self._prompt.chain:
            marks.append(self._hash("chain", self._prompt.chain))
        return tuple(marks)

    @property
    def of_conversation(self) -> tuple[bytes, ...]:
        """Any that is known leads to it. A first turn's is left out, as others open alike."""
        is_under_way = self.earlier or self._speakers.newest_slot is None
        return (self.session, *self.earlier, self.newest if is_under_way else b"")

    def of(self, slots: Sequence[int]) -> bytes:
        """Of the words in the first slot. The next slot is that of the words before them."""
        words = map(self._words_at, slots[:2])
        if len(slots) == 1:
            return self._hash(self.session.hex(), self._prompt.chain or "", *words)
        repeats = str(self._repeats(slots[0]))
        return self._hash(self.session.hex(), self._reply_before(slots[0]), *words, repeats)

    def after(self, reply: Reply | None) -> tuple[bytes, ...]:
        """By which the next request may know this turn."""
        if reply is None:
            return ()
        marks = []
        if reply.chain and (self._prompt.chain or self._prompt.chainable):
            marks.append(self._hash("chain", reply.chain))
        if self.slots and not (self.session or self._prompt.chain or goes_on(reply)):
            ending = ending_of(reply.text) or "".join(reply.ids[-1:])
            marks.append(self._exchange(self.slots[0], ending))
        return tuple(marks)

    def _repeats(self, slot: int) -> int:
        """How often that message has followed the same reply before."""
        return self._outlines[:slot].count(self._outlines[slot]) if self._outlines[slot] else 0

    @cached_property
    def _outlines(self) -> list[int]:
        """For each slot with a user's message, a hash of it and of the reply before it."""
        outlines = []
        reply = None
        for item in self._prompt.items:
            if item.role == "assistant":
                reply = item
            elif reply and item.role == "user" and not item.outline and item.texts:
                endings = (text[-_COMPARED:] for text in (*item.texts, *reply.texts))
                item.outline = hash((item.texts[0][:_COMPARED], *endings, *reply.reply_ids))
            outlines.append(item.outline)
        return outlines

    def _last_reply(self, before: int) -> Item | None:
        earlier = (self._prompt.items[at] for at in reversed(range(before)))
        return next((item for item in earlier if item.role == "assistant"), None)

    def _exchange(self, slot: int, ending: str) -> bytes:
        return self._hash("exchange", self._words_at(slot), ending)

    def _words_at(self, slot: int) -> str:
        if slot not in self._words:
            self._words[slot] = "".join(self._speakers.voice_at(slot).written.split())
        return self._words[slot]

    def _reply_before(self, slot: int) -> str:
        reply = self._last_reply(slot)
        if reply is None:
            return ""
        return ending_of("".join(reply.texts)) or "".join(reply.reply_ids[-1:])

    def _hash(self, *parts: str) -> bytes:
        text = "\0".join(parts).encode(errors="replace")
        return hashlib.sha256(self._owner + text).digest()[:16]
