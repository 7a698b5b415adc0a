"""What to add to a prompt. Pure: the request and the state in, insertions out.

Two invariants, the first above the second:
- The last thing that the model is shown for a key, or for a rule, is its current value.
- Each prompt of a conversation extends the one before, so that the upstream's cache holds.
"""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dume.core import tags
from dume.gateway.prompt.excerpts import Excerpt, fitting, recall_note
from dume.gateway.upstream.config import Upstream
from dume.kinds.cabinet.briefing import Briefing, is_rule_key, rules_line
from dume.kinds.cabinet.opening import share_budget
from dume.kinds.registers.block import Block
from dume.wire.prompt import LEAD, Insertion, Prompt

Rendering = Literal[
    "first", "pinned", "lost", "live", "flushed", "budget", "context", "outdated", "window"
]

_UNKNOWN = ""  # equal to no entry, and not to "removed" either


class Pin(Struct, frozen=True):
    """All that Dume has added to a conversation so far."""

    insertions: list[Insertion]
    shown: dict[str, str | None]  # each key's last entry; None where it was shown as removed
    epoch: int
    hinted: bool
    note_tokens: int = 0
    unbound: bool = False  # some signed thinking was made under other insertions
    partial: bool = False  # a chain may hold notes that `shown` does not know of
    recalled: dict[str, int] = {}  # each excerpt's id, with its version if it is a memory
    recalled_bytes: int = 0
    start: int = 0  # the window's first slot
    bare: int = 0  # in a window, the slots that are sent without their thinking
    revision: int = 0  # in a chain, of the state that it was made from

    @property
    def added_bytes(self) -> int:
        return sum(len(each.text.encode()) + len("\n\n") for each in self.insertions)


class Found(NamedTuple):
    pin: Pin
    sent: int  # slots that the pinned request had
    certain: int  # slots known to have been answered under this pin


@dataclass(frozen=True, slots=True)
class State:
    block: Block
    budget: int
    entry: Callable[[str], str | None]  # a key's current entry, in the block or not
    revised_keys: Callable[[], Iterable[str]]  # keys that have had another value
    briefing: Briefing = field(default_factory=Briefing)
    block_within: Callable[[int], Block] | None = None  # the block under a smaller budget
    memory_version: Callable[[str], int | None] = lambda _: None  # None unless it is active
    changed_keys: Callable[[int], Iterable[str]] = lambda _: ()  # past a revision, even if back


class Offer(NamedTuple):
    """What recall found for this turn, and how many bytes of it the prompt can take."""

    excerpts: Sequence[Excerpt]
    a_turn: int
    recalled_at_most: int = sys.maxsize
    added_at_most: int = sys.maxsize


class Plan(NamedTuple):
    pin: Pin
    rendering: Rendering


@dataclass(frozen=True, slots=True)
class Planner:
    prompt: Prompt
    state: State
    upstream: Upstream
    hint: bool

    def plan(
        self, found: Found | None, notices: Sequence[str] = (), offer: Offer | None = None
    ) -> Plan:
        pin, rendering = self._continue_chain(found) if self.prompt.chain else self._continue(found)
        if offer and pin.recalled_bytes > offer.recalled_at_most and not self.prompt.chain:
            pin, rendering = self._fresh(), "budget"
        if notices:
            pin = self._with_note(pin, tags.notice(notices))
        return Plan(self._with_recall(pin, offer) if offer else pin, rendering)

    def _continue(self, found: Found | None) -> Plan:
        if self.upstream.prompt == "live":
            return Plan(self._fresh(), "live")
        if self._overflows(found):
            return Plan(self._fresh(overflowing=True), "context")
        if found is None:
            return Plan(self._fresh(), "lost" if self._replied() else "first")
        if found.pin.epoch != self.state.block.epoch:
            return Plan(self._fresh(), "flushed")
        if not all(map(self._is_current, found.pin.recalled.items())):
            return Plan(self._fresh(), "outdated")
        pin = self._updated(found.pin)
        slot = self.prompt.newest_input()
        if pin is not found.pin and (slot is None or slot < _last_slot(found.pin)):
            return Plan(self._fresh(), "lost")
        if pin.note_tokens > self.state.budget:
            return Plan(self._fresh(), "budget")
        certain = found.certain if pin is found.pin or (slot or 0) >= found.sent else 0
        return Plan(replace(pin, unbound=pin.unbound or self._signed(certain)), "pinned")

    def _continue_chain(self, found: Found | None) -> Plan:
        """The upstream keeps what was added before. It cannot be taken back, only corrected."""
        if self.upstream.prompt == "live":
            return Plan(self._fresh(), "live")
        if found and found.pin.epoch == self.state.block.epoch:
            return Plan(self._updated(replace(found.pin, shown=self._told(found))), "pinned")
        fresh, partial = self._fresh(), found is None or found.pin.partial
        pin = self._updated(replace(fresh, shown=fresh.shown | self._told(found), partial=partial))
        return Plan(pin, "flushed" if found else "lost")

    def _told(self, found: Found | None) -> dict[str, str | None]:
        """What a chain holds. Where that is not known, any key that has changed may be stale."""
        known = found.pin.shown if found else {}
        if found and self.prompt.body.get("conversation"):
            # Its id outlasts a turn, so another node may have added notes since this pin.
            known = known | dict.fromkeys(self.state.changed_keys(found.pin.revision), _UNKNOWN)
        if found and not found.pin.partial:
            return known
        revised = (*self.state.revised_keys(), *self.state.briefing.revised)
        return {**dict.fromkeys(revised, _UNKNOWN), **known}

    def _fresh(self, *, overflowing: bool = False) -> Pin:
        state, rules = self.state, self.state.briefing.rules
        # Making room for a handoff renders the block again, so only a first request may.
        block_within = None if self.prompt.chain or self._replied() else state.block_within
        block, handoff = share_budget(state.block, state.briefing, state.budget, block_within)
        lines = (block.text, rules_line(rules), handoff, tags.HINT if self.hint else "")
        text = "\n".join(filter(None, lines))
        insertions = [self.prompt.insertion(self._anchor(overflowing), text)] if text else []
        unbound = self._signed(0) and bool(text or block.budget)
        shown: dict[str, str | None] = {**block.entries, **rules}
        if block is not state.block:
            # Entries that gave way to the handoff count as shown, or the next note would add them.
            shown = {**state.block.entries, **shown}
        return Pin(insertions, shown, block.epoch, self.hint, unbound=unbound)

    def _anchor(self, overflowing: bool) -> int:
        prompt = self.prompt
        if prompt.chain or (prompt.chainable and self.upstream.prompt == "live"):
            return LEAD  # the one place that a chain does not inherit
        if self.upstream.placement == "user":
            # An upstream that overflows drops the oldest turns, and the block with them.
            return (prompt.newest_input() if overflowing else prompt.first("user")) or LEAD
        return prompt.first("instructions") or LEAD

    def _updated(self, pin: Pin) -> Pin:
        if changes := self._changes(pin.shown):
            note = tags.update_note(changes)
            spent = pin.note_tokens + tags.tokens(note)
            pin = replace(self._with_note(pin, note), shown=pin.shown | changes, note_tokens=spent)
        if self.hint and not pin.hinted:
            pin = replace(self._with_note(pin, tags.HINT), hinted=True)
        return pin

    def _changes(self, shown: Mapping[str, str | None]) -> dict[str, str | None]:
        current: dict[str, str | None] = {**self.state.block.entries, **self.state.briefing.rules}
        for key in shown:
            if key not in current:
                current[key] = None if is_rule_key(key) else self.state.entry(key)
        return {key: entry for key, entry in current.items() if shown.get(key) != entry}

    def _with_recall(self, pin: Pin, offer: Offer) -> Pin:
        new = (each for each in offer.excerpts if self._is_news(each, pin))
        chosen = fitting(new, min(offer.a_turn, offer.added_at_most - pin.added_bytes))
        if not chosen:
            return pin
        note = recall_note(chosen)
        return replace(
            self._with_note(pin, note),
            shown=pin.shown | {each.key: each.text for each in chosen if each.key},
            recalled=pin.recalled | {each.id: each.version for each in chosen if not each.key},
            recalled_bytes=pin.recalled_bytes + len(note.encode()),
        )

    def _is_news(self, excerpt: Excerpt, pin: Pin) -> bool:
        """Not shown yet, and still true: recall read the store a moment before this plan did."""
        if excerpt.key:
            return excerpt.key not in pin.shown and self.state.entry(excerpt.key) == excerpt.text
        known = pin.recalled.get(excerpt.id) == excerpt.version
        return not known and self._is_current((excerpt.id, excerpt.version))

    def _is_current(self, recalled: tuple[str, int]) -> bool:
        name, version = recalled
        return not version or self.state.memory_version(name) == version

    def _with_note(self, pin: Pin, text: str) -> Pin:
        slot = self.prompt.newest_input() or LEAD
        return replace(pin, insertions=[*pin.insertions, self.prompt.insertion(slot, text)])

    def _overflows(self, found: Found | None) -> bool:
        if self.upstream.context_tokens is None:
            return False
        added = found.pin.added_bytes if found else 0
        size = self.prompt.text_bytes() + max(added, self._fresh_size())
        return size > self.upstream.context_tokens * tags.BYTES_PER_TOKEN

    def _fresh_size(self) -> int:
        """About as many bytes as a fresh rendering adds."""
        state, briefing = self.state, self.state.briefing
        shared = len(state.block.text) + len(briefing.summary) + len(briefing.next_move)
        return min(shared, state.budget * tags.BYTES_PER_TOKEN) + len(rules_line(briefing.rules))

    def _replied(self) -> bool:
        return any(item.role == "assistant" for item in self.prompt.items)

    def _signed(self, start: int) -> bool:
        return any(item.signed for item in self.prompt.items[start:])


def _last_slot(pin: Pin) -> int:
    return max((insertion.slot for insertion in pin.insertions), default=LEAD)
