"""Turns directives into changes, and what became of those into words."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from dume.core.directives import Directive
from dume.core.errors import (
    DumeError,
    InvalidError,
    NotFoundError,
    TooLargeError,
    excerpt,
    first_few,
)
from dume.core.names import Entity, name_hash, normal_key
from dume.core.values import MAX_VALUE_BYTES, from_typed
from dume.gateway.outcomes import DirectiveOutcome, rejected, subject_of
from dume.gateway.turn.read import Said
from dume.kinds.cabinet.changes import AddWorkflow
from dume.kinds.conversations.audience import Audience, seen_by
from dume.kinds.conversations.model import Person
from dume.kinds.documents.writer import NUMBER as DOCUMENTS
from dume.kinds.memories.changes import Remember
from dume.kinds.memories.model import Memory
from dume.kinds.registers.changes import Flush, SetRegister, UnsetRegister
from dume.kinds.registers.layered import is_personal, personal_keys_holding
from dume.kinds.registers.packs import find_pack
from dume.kinds.registers.state import NUMBER as REGISTERS
from dume.kinds.registers.state import list_registers
from dume.projects.layers import Layers
from dume.records import commit, proposals
from dume.records.change import Change
from dume.records.commit import Ask, Records
from dume.records.forget import Forget, Forgotten
from dume.records.history import in_words
from dume.records.journal import Ref
from dume.records.kind import Summary
from dume.records.policy import Author
from dume.records.resending import Sending, was_applied
from dume.records.selection import Phrase, Selector, Words
from dume.records.undo import Undo, Undone
from dume.search.everyday import is_everyday

MAX_FORGOTTEN = 100
# Their changes take I/O to work out.
READING_VERBS = ("bootstrap", "forget", "approve", "reject", "undo")

_ONLY_ONCE = ("undo", "forget", "approve", "reject")  # a second time, they would mean other records
_DONE_BEFORE = (
    "This message was carried out when it was first sent, and nothing was done now. "
    "To do it again, send it as a new message."
)
_NAMED = 10
_FEW_FILES = 3  # words that are in more are common there


@dataclass(frozen=True, slots=True)
class DirectivePlace:
    """Where in a conversation some directives stand."""

    mark_of: Callable[[Directive], bytes] = lambda _: b""
    earlier_marks: Callable[[], Collection[bytes]] = tuple
    turn: Callable[[], bytes] = bytes
    may_be_resent: bool = False
    owner: bytes = Person().owner  # who speaks there; they can forget no other person's turns

    def part(self, number: int) -> "DirectivePlace":
        """For one of the revisions of a message that takes several."""
        return replace(self, turn=partial(bytes, self.turn() + number.to_bytes(2)))

    def sending(self, origin: str, directive: Directive, number: int = 0) -> Sending:
        """`number` tells apart the changes of one directive."""
        name = f"{origin} {number} {subject_of(directive)} {directive.value}"
        return Sending(self.turn() + name.encode(errors="replace"), self.may_be_resent)


class Translated(NamedTuple):
    directive: Directive
    asks: list[Ask]
    outcome: DirectiveOutcome | None = None  # if it is known without a commit


@dataclass(frozen=True, slots=True)
class Translator:
    records: Records
    author: Author
    layers: Layers
    place: DirectivePlace

    @property
    def entity(self) -> Entity:
        return self.layers.own

    def translate(self, said: Sequence[Said]) -> list[Translated]:
        due = _last_of_each(said)
        sound = (each.directive for each in due if not each.directive.problem)
        sayings = (each.value for each in sound if each.verb == "remember")
        message = tuple(text for text in sayings if len(text) <= MAX_VALUE_BYTES)
        return [self._translated(each, message) for each in due]

    def _translated(self, said: Said, message: tuple[str, ...]) -> Translated:
        directive = said.directive
        if directive.problem:
            return Translated(directive, [], rejected(directive, directive.problem))
        if directive.verb in _ONLY_ONCE and self._was_applied(directive):
            return Translated(
                directive, [], DirectiveOutcome(directive.verb, "committed", _DONE_BEFORE)
            )
        try:
            if directive.verb == "forget":
                changes, note = self._forgetting(directive.value)
                directive = replace(directive, note=note or directive.note)
            else:
                changes = self._changes(directive, message)
        except DumeError as error:
            return Translated(directive, [], rejected(directive, error.message))
        mark = self.place.mark_of(directive)
        asks = [
            Ask(change, said.opens_message, mark, said.doubt, self._sending(directive, number))
            for number, change in enumerate(reversed(changes))
        ]
        return Translated(directive, asks[::-1])

    def _sending(self, directive: Directive, number: int = 0) -> Sending | None:
        """An undo is marked even in a first message, which an SDK may retry."""
        if not (self.place.may_be_resent or directive.verb == "undo"):
            return None
        return self.place.sending(self.author.origin, directive, number)

    def _was_applied(self, directive: Directive) -> bool:
        sending = self._sending(directive)
        with self.records.store.read(self.author.grant.tenant) as snapshot:
            return sending is not None and was_applied(snapshot, self.entity, sending)

    def _changes(self, directive: Directive, message: tuple[str, ...]) -> list[Change[Any]]:
        match directive.verb:
            case "set":
                return [SetRegister(directive.key, from_typed(directive.value))]
            case "unset":
                self._refuse_if_personal(directive.key)
                return [UnsetRegister(directive.key)]
            case "remember":
                return [Remember(Memory(directive.value), message=message)]
            case "rule":
                return [AddWorkflow.dictated(directive.value)]
            case "bootstrap":
                return [find_pack(self.records.settings.home, directive.value).change]
            case "flush":
                return [Flush()]
            case "undo":
                return [Undo()]
            case "approve":
                return [proposals.Approve(id) for id in self._held_here()]
            case "reject":
                return [proposals.Reject(id) for id in self._held_here()]
            case "intake" if self.records.settings.assistant_writes == "off":
                raise InvalidError("No model may save facts while `assistant_writes` is off.")
        return []  # the learner does an intake's sweep, after this write

    def _refuse_if_personal(self, key: str) -> None:
        with self.records.store.read(self.author.grant.tenant) as snapshot:
            if is_personal(snapshot, self.layers, key):
                raise InvalidError(f"it is personal. Write `dume: global unset {normal_key(key)}`.")

    def _held_here(self) -> list[str]:
        marks = set(self.place.earlier_marks())
        with self.records.store.read(self.author.grant.tenant) as snapshot:
            waiting = proposals.oldest_first(snapshot, self.entity)
        ids = [each.id for each in waiting if not marks.isdisjoint(each.marks)]
        if not ids:
            others = " `dume proposals list` shows what waits from elsewhere." if waiting else ""
            raise NotFoundError(f"nothing from this conversation is waiting.{others}")
        return ids

    def _forgetting(self, typed: str) -> tuple[list[Change[Any]], str]:
        """With a note on what stays.

        A locked register is a change of its own, so that its refusal spares the rest.
        """
        every = Words(typed)
        telling = every.telling()
        if not telling.words:
            raise InvalidError("name what to forget by its own words, as in `dume: forget Oslo`.")
        with self.records.store.read(self.author.grant.tenant) as snapshot:
            own = seen_by(Audience(self.place.owner), snapshot)
            selector = Selector(own, self.entity, self.records.kinds, for_good=False)
            found = selector.holding(every)
            spared = _holding_by_chance(selector, found, typed)
            refs = [ref for ref in found if ref not in spared]
            if not refs and telling.words != every.words:
                # In a whole document, fewer words would be found by chance.
                refs = [ref for ref in selector.holding(telling) if ref.kind != DOCUMENTS]
            registers = list_registers(snapshot, self.entity)
            locked = {Ref(REGISTERS, name_hash(it.key)) for it in registers if it.record.locked}
            personal = personal_keys_holding(snapshot, self.layers, telling)
        if spared and not refs:
            raise NotFoundError(f"only ingested files hold those words. {_spared(spared.values())}")
        if not refs:
            where = "that is stored"
            advice = ""
            if self.layers.personal:
                where = "in this project"
                advice = " For the personal memory, write `dume: global forget WORDS`."
            raise NotFoundError(f"nothing {where} holds all of those words.{advice}")
        if len(refs) > MAX_FORGOTTEN:
            raise TooLargeError(
                f"{len(refs):,} records hold those words, and a chat may forget {MAX_FORGOTTEN} at "
                "once. Add words, or run `dume forget --query` in a terminal."
            )
        changes: list[Change[Any]] = [Forget(refs=(ref,)) for ref in refs if ref in locked]
        if others := tuple(ref for ref in refs if ref not in locked):
            changes.append(Forget(refs=others))
        notes = [_spared(spared.values())] if spared else []
        if personal:
            notes.append(
                "These personal registers stay, unless you write `dume: global forget WORDS`: "
                f"{_listed(personal)}"
            )
        return changes, "; ".join(notes)


def _holding_by_chance(selector: Selector, refs: Collection[Ref], typed: str) -> dict[Ref, Summary]:
    """A long text holds almost any word, so a file must be quoted or singled out."""
    files = [ref for ref in refs if ref.kind == DOCUMENTS]
    phrase = Phrase(typed)
    is_singled_out = len(files) <= _FEW_FILES and not all(map(is_everyday, phrase.words))
    if is_singled_out or not files:
        return {}
    quoted = selector.holding(phrase)
    return selector.summaries([ref for ref in files if ref not in quoted])


def _spared(files: Collection[Summary]) -> str:
    names = _listed([excerpt(each.text, 80) for each in files])
    return f"These files stay, unless you quote a phrase from one: {names}"


def outcomes_of(
    directive: Directive, results: Sequence[commit.Outcome[Any]]
) -> list[DirectiveOutcome]:
    """One for all of a directive's changes that committed, and one for each of the others."""
    subject = subject_of(directive)
    committed = [each for each in results if each.fate == "committed"]
    outcomes = []
    if committed or not results:
        remarks = filter(None, (directive.note, _remark(directive, committed)))
        outcomes.append(DirectiveOutcome(subject, "committed", "; ".join(remarks)))
    for each in results:
        if each.proposal:
            outcomes.append(
                DirectiveOutcome(subject, "held", each.proposal.reason, each.proposal.id)
            )
        elif each.error:
            outcomes.append(rejected(directive, each.error.message)._replace(fate=each.fate))
    return outcomes


def _remark(directive: Directive, committed: Sequence[commit.Outcome[Any]]) -> str:
    results = [each.result for each in committed]
    match directive.verb:
        case "undo":
            return _undone(results[0])
        case "forget":
            return _binned(results)
        case "approve" | "reject":
            done = "Approved" if directive.verb == "approve" else "Rejected"
            return f"{done}: {_listed([excerpt(each.text, 120) for each in results])}."
    return "a secret was redacted" if any(each.screen.found for each in committed) else ""


def _undone(undone: Undone) -> str:
    return f"Took back revision {undone.revision}: {in_words(undone.rows)}."


def _binned(results: Sequence[Forgotten]) -> str:
    names = [_named(record) for each in results for record in each.records]
    return f"Moved to the bin, from where dume: undo brings it back: {_listed(names)}."


def _named(summary: Summary) -> str:
    """A register's value is left out: it must not be the last that the model sees of the key."""
    if not summary.id:
        return f"{summary.kind} {summary.key}"
    return f"{summary.kind} {summary.id} {excerpt(summary.text, 80)}"


def _listed(names: list[str]) -> str:
    return "; ".join(first_few(names, _NAMED)) or "nothing"


def _last_of_each(said: Sequence[Said]) -> list[Said]:
    """So that a resent message which changes its mind writes nothing the second time."""
    due: dict[object, Said] = {}
    for position, each in enumerate(said):
        directive = each.directive
        subject = subject_of(directive)
        if directive.problem or (subject == directive.verb and directive.verb != "remember"):
            due[position] = each
        elif directive.verb == "remember":
            due.pop(("remember", directive.value), None)  # it counts where it was said last
            due["remember", directive.value] = each
        else:
            due[subject] = each
    return list(due.values())
