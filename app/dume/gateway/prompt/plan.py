"""Decides the edits of one request, from the state and the edits of the request before.

Two invariants, the first above the second:
- The last thing that the model is shown for a key, or for a rule, is its current value.
- Each prompt of a conversation extends the one before, so that the upstream's cache holds.
"""

import sys
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dume.core import tags
from dume.core.redaction import redact
from dume.gateway.prompt import updates
from dume.gateway.prompt.edits import UNKNOWN, Previous, PromptEdits, Rendering
from dume.gateway.prompt.excerpts import Excerpt, fitting, recall_note, without_needless_repeats
from dume.gateway.prompt.state import Layout, State
from dume.gateway.prompt.updates import Shown
from dume.gateway.turn.speakers import directives_in, is_summary
from dume.kinds.cabinet.briefing import rules_line
from dume.wire.prompt import LEAD, Prompt, strings_in

_compacts = attrgetter("compacts")


class Offer(NamedTuple):
    """What recall found for this turn, and how many bytes of it the prompt can take."""

    excerpts: Sequence[Excerpt] = ()
    a_turn: int = 0
    recalled_at_most: int = sys.maxsize
    added_at_most: int = sys.maxsize


class Plan(NamedTuple):
    edits: PromptEdits
    rendering: Rendering


class Planner(Struct, frozen=True):
    prompt: Prompt
    state: State
    layout: Layout

    def plan(self, previous: Previous | None, notices: Sequence[str], offer: Offer) -> Plan:
        if self.prompt.chain:
            edits, rendering = self._continue_chain(previous)
        else:
            edits, rendering = self._continue(previous, offer)
        if self.layout.hint and not edits.hinted and self._can_note:
            edits = replace(self._with_note(edits, tags.HINT), hinted=True)
        if edits.partial or self.prompt.chain:
            edits = replace(edits, revision=self.state.revision)
        postponed = previous.edits.postponed if previous else ()
        edits = self._with_notices(edits, (*postponed, *notices))
        return Plan(self._with_recall(self._with_handoff(edits), offer), rendering)

    def _continue(self, previous: Previous | None, offer: Offer) -> Plan:
        if self.layout.live:
            return Plan(self._afresh(), "live")
        if self._overflows(previous):
            return Plan(self._afresh(overflowing=True), "context")
        if previous is None:
            return Plan(self._afresh(), "lost" if self.prompt.has_reply else "first")
        before = previous.edits
        if before.epoch != self.state.block.epoch:
            return Plan(self._afresh(), "flushed")
        if not all(map(self._is_current, (before.recalled | before.profiled).items())):
            return Plan(self._afresh(), "outdated")
        if any(map(_compacts, self.prompt.items[previous.sent :])):
            return Plan(self._afresh(), "context")
        if before.partial:  # a summary may name keys that Dume has not shown since
            stale = updates.perhaps_stale(self.state, before.revision)
            before = replace(before, shown=stale | before.shown)
        changes = updates.changes_since(before.shown, self.state)
        if cause := self._cause_beyond_a_note(before, changes):
            return Plan(self._afresh(believed=self._still_believed(before, changes)), cause)
        if offer.excerpts and before.recalled_bytes > offer.recalled_at_most:
            return Plan(self._afresh(), "budget")
        edits = self._updated(before, changes, self._newly_dictated(previous.sent))
        slot = self.prompt.newest_input()
        is_noted = len(edits.insertions) > len(before.insertions)
        if is_noted and (slot is None or slot < before.last_slot):
            return Plan(self._afresh(), "lost")
        if edits.note_tokens > self.layout.state_budget:
            return Plan(self._afresh(), "budget")
        certain = 0 if is_noted and (slot or 0) < previous.sent else previous.certain
        return Plan(replace(edits, unbound=edits.unbound or self._is_signed(certain)), "pinned")

    def _continue_chain(self, previous: Previous | None) -> Plan:
        """The upstream keeps what was added before. It cannot be taken back, only corrected."""
        before = previous.edits if previous else None
        rendering: Rendering | None = "flushed" if before else "lost"
        believed: Shown = {}
        if self.layout.live:
            rendering = "live"
            believed = {key: before.shown.get(key) for key in before.dictated} if before else {}
        else:
            believed = self._held_by_chain(before)
        if before and before.epoch == self.state.block.epoch and not self.layout.live:
            changes = updates.changes_since(believed, self.state)
            rendering = self._cause_beyond_a_note(before, changes)
            if not all(map(self._is_current, before.profiled.items())):
                rendering = "outdated"
            if rendering is None:
                said = before.replied | self._newly_dictated(LEAD)
                return Plan(self._updated(replace(before, shown=believed), changes, said), "pinned")
        edits = self._afresh(believed=believed, inherited=before)
        return Plan(
            replace(edits, partial=edits.partial or before is None or before.partial),
            rendering or "lost",
        )

    def _held_by_chain(self, before: PromptEdits | None) -> Shown:
        """Where that is not known, any key that has changed may be stale."""
        known = before.shown if before else {}
        if before and self.prompt.body.get("conversation"):
            # Its id outlasts a turn, so another node may have added notes since these edits.
            known = known | updates.perhaps_stale(self.state, before.revision)
        if before and not before.partial:
            return known
        return updates.perhaps_stale(self.state) | known

    def _cause_beyond_a_note(self, before: PromptEdits, changes: Shown) -> Rendering | None:
        if self.prompt.may_be_cut and (
            changes or before.note_tokens or self._leans_on_history(before)
        ):
            return "context"  # only the instructions are sure to reach the model
        # Models go on giving a removed value for as long as the block has it.
        if updates.removes_a_register(changes) and not self.prompt.has_signed_thinking:
            return "outdated"
        return None

    def _leans_on_history(self, before: PromptEdits) -> bool:
        """A key has come into the block, which so far only a directive has shown."""
        entries = self.state.block.entries if before.dictated else {}
        opening = before.insertions[0].text if before.insertions else ""
        return any(key in entries and entries[key] not in opening for key in before.dictated)

    def _still_believed(self, before: PromptEdits, changes: Shown) -> Shown:
        """To name a removed value that the model can no longer see would only bring it back."""
        believed = {key: before.shown.get(key) for key in changes}
        history = "\n".join(strings_in([item.message for item in self.prompt.items]))
        for key, old in believed.items():
            if changes[key] is None and not updates.names(history, old):
                believed[key] = UNKNOWN
        return believed

    def _afresh(
        self,
        *,
        believed: Shown | None = None,
        inherited: PromptEdits | None = None,
        overflowing: bool = False,
    ) -> PromptEdits:
        """`believed` is what the conversation may still say, though the new block does not."""
        edits = self._opening(overflowing)
        believed = believed or {}
        if self.prompt.has(is_summary):
            believed = updates.newest_stale(self.state) | believed
            edits = replace(edits, partial=True)
        said = self._dictated(LEAD)
        if inherited:  # by a chain
            edits = replace(edits, dictated=inherited.dictated)
            said = inherited.replied | said
        if not (believed or said) or self.state.is_blank():
            return edits
        newest = self._dictated(self.prompt.newest_input() or len(self.prompt.items))
        for key in updates.never_saved(newest, self.state):
            del said[key]
        edits = replace(edits, shown=edits.shown | believed)
        edits = self._updated(edits, updates.changes_since(edits.shown, self.state), said)
        return replace(edits, note_tokens=0)

    def _opening(self, overflowing: bool) -> PromptEdits:
        prompt, state, layout = self.prompt, self.state, self.layout
        rules = state.briefing.rules
        block, handoff = state.block, ""
        if not state.handoff.text:  # else a note has the newest, and more of it
            # Making room for a handoff renders the block again, so only a first request may.
            block, handoff = state.opening(may_shrink=not (prompt.chain or prompt.has_reply))
        profile = state.profile
        hint = tags.HINT if layout.hint else ""
        # The block follows the profile, whose statements may name a value that has changed.
        lines = (profile.text, block.text, rules_line(rules), handoff, hint)
        text = "\n".join(filter(None, lines))
        insertions = (prompt.insertion(self._anchor(overflowing), text),) if text else ()
        shown: Shown = {**block.entries, **rules}
        if block is not state.block:
            # Entries that gave way to the handoff count as shown, or the next note would add them.
            shown = {**state.block.entries, **shown}
        unbound = bool(text or block.budget) and prompt.has_signed_thinking
        return PromptEdits(
            insertions,
            shown,
            block.epoch,
            layout.hint,
            profiled=profile.versions,
            quotes_turns=bool(profile.text),
            unbound=unbound,
        )

    def _anchor(self, overflowing: bool) -> int:
        prompt = self.prompt
        if prompt.chain or (prompt.chainable and self.layout.live):
            return LEAD  # the one place that a chain does not inherit
        if prompt.may_be_cut or any(map(_compacts, prompt.items)):
            return LEAD  # the one place that the upstream always keeps
        if self.layout.placement == "user":
            # An upstream that overflows drops the oldest turns, and the block with them.
            return (prompt.newest_input() if overflowing else prompt.first("user")) or LEAD
        return prompt.first("instructions") or LEAD

    def _dictated(self, start: int) -> Shown:
        if start == LEAD and self.prompt.shares_items and not self.prompt.has(directives_in):
            return {}
        directives = [each for item in self.prompt.items[start:] for each in directives_in(item)]
        return updates.dictated_entries(directives) if directives else {}

    def _newly_dictated(self, start: int) -> Shown:
        said = self._dictated(start)
        unsaved = updates.never_saved(said, self.state) if said else ()
        return {key: entry for key, entry in said.items() if key not in unsaved}

    def _updated(self, edits: PromptEdits, changes: Shown, said: Shown) -> PromptEdits:
        """`changes` are from what Dume has shown. Directives have `said` their piece after it."""
        if not (changes or said):
            return edits
        wrong = updates.changes_since(said, self.state) if said else {}
        wrong = {key: entry for key, entry in wrong.items() if key in said}
        seen = edits.shown | {key: said[key] for key in wrong}
        changes = changes | wrong
        edits = replace(edits, dictated=tuple(dict.fromkeys((*edits.dictated, *said))))
        if not (changes and self._can_note):
            return replace(edits, shown=said | seen)
        note = updates.update_note(changes, seen, self.state)
        spent = edits.note_tokens + tags.tokens(note)
        return replace(self._with_note(edits, note), shown=said | seen | changes, note_tokens=spent)

    def _with_notices(self, edits: PromptEdits, notices: tuple[str, ...]) -> PromptEdits:
        if not notices:
            return edits
        if not self._can_note:
            return replace(edits, postponed=notices)
        note = tags.notice(redact(each).text for each in notices)  # they may quote records
        return replace(self._with_note(edits, note), postponed=())

    def _with_handoff(self, edits: PromptEdits) -> PromptEdits:
        handoff = self.state.handoff
        if not (handoff.text and self._can_note):
            return edits
        edits = self._with_note(edits, handoff.text)
        if not handoff.versions:
            return edits
        recalled = edits.recalled | handoff.versions
        edits = replace(edits, recalled=recalled, quotes_documents=True, quotes_turns=True)
        return self._corrected(edits, updates.outdated_in(handoff.text, self.state))

    def _with_recall(self, edits: PromptEdits, offer: Offer) -> PromptEdits:
        if not (offer.excerpts and self._can_note):
            return edits
        room = min(offer.a_turn, offer.added_at_most - edits.added_bytes)
        chosen = fitting(self._worth_showing(offer, edits), room, self._still_holds)
        chosen = without_needless_repeats(chosen)
        turns = [each for each in chosen if each.nature in ("statement", "reply")]
        outdated = self._outdated_in(turns)
        # A reply that gives an old value has most likely only repeated the block of its day.
        chosen = [each for each in chosen if each.nature != "reply" or not outdated.get(each.id)]
        if not chosen:
            return edits
        note = recall_note(chosen)
        edits = replace(
            self._with_note(edits, note),
            shown=edits.shown | {each.key: each.text for each in chosen if each.key},
            recalled=edits.recalled | {each.id: each.version for each in chosen if not each.key},
            recalled_bytes=edits.recalled_bytes + len(note.encode()),
            quotes_documents=edits.quotes_documents or any(it.is_outside_text for it in chosen),
            quotes_turns=edits.quotes_turns or any(it.is_of_a_turn for it in chosen),
        )
        stated = {key: old for each in chosen for key, old in outdated.get(each.id, {}).items()}
        statements = [each for each in chosen if each.nature == "statement"]
        return self._corrected(edits, updates.overtaken_in(statements, self.state) | stated)

    def _worth_showing(self, offer: Offer, edits: PromptEdits) -> Iterator[Excerpt]:
        known = edits.recalled | edits.profiled
        opening = edits.insertions[0].text if edits.profiled else ""
        for excerpt in offer.excerpts:
            if excerpt.key:
                if excerpt.key not in edits.shown:
                    yield excerpt
                continue
            is_statement = excerpt.nature == "statement"
            is_shown = known.get(excerpt.id) == excerpt.version or excerpt.is_shown
            is_shown |= is_statement and f'"{excerpt.text}"' in opening
            if not is_shown:
                yield excerpt
            elif is_statement:
                yield replace(excerpt, is_shown=True)

    def _still_holds(self, excerpt: Excerpt) -> bool:
        """Recall read the store a moment before this plan did."""
        if excerpt.key:
            return self.state.entry(excerpt.key) == excerpt.text
        return self._is_current((excerpt.id, excerpt.version))

    def _outdated_in(self, turns: list[Excerpt]) -> dict[str, Shown]:
        if not turns:
            return {}
        former = updates.outdated_in("\n".join(each.text for each in turns), self.state)
        return {
            each.id: {key: old for key, old in former.items() if updates.names(each.text, old)}
            for each in (turns if former else ())
        }

    def _corrected(self, edits: PromptEdits, stated: Shown) -> PromptEdits:
        """What was just quoted gives these entries, which must not be the last word."""
        if not stated:
            return edits
        changes = {key: self.state.entry(key) for key in stated}
        note = updates.update_note(changes, stated, self.state)
        return replace(self._with_note(edits, note), shown=edits.shown | changes)

    def _is_current(self, recalled: tuple[str, int]) -> bool:
        name, version = recalled
        return not version or self.state.version_of(name) == version

    @property
    def _can_note(self) -> bool:
        return not self.prompt.refuses_notes

    def _with_note(self, edits: PromptEdits, text: str) -> PromptEdits:
        note = self.prompt.insertion(self.prompt.newest_input() or LEAD, text)
        return replace(edits, insertions=(*edits.insertions, note))

    def _overflows(self, previous: Previous | None) -> bool:
        if self.layout.context_tokens is None:
            return False
        added = self._opening_size()
        if previous:
            added = max(added, previous.edits.added_bytes)
        else:
            added += self.state.profile.room
        size = self.prompt.text_bytes() + added
        return size > self.layout.context_tokens * tags.BYTES_PER_TOKEN

    def _opening_size(self) -> int:
        """About as many bytes as a fresh rendering adds."""
        briefing = self.state.briefing
        shared = len(self.state.block.text) + len(briefing.summary) + len(briefing.next_move)
        room = self.layout.state_budget * tags.BYTES_PER_TOKEN
        return min(shared, room) + len(rules_line(briefing.rules))

    def _is_signed(self, start: int) -> bool:
        return any(item.signed for item in self.prompt.items[start:])
