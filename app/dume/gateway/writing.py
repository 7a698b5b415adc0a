"""Carries out one request's directives and its reply's, and says what the model must hear."""

import asyncio
import logging
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from msgspec import Struct

from dume.access.incoming import Incoming
from dume.core.directives import Directive
from dume.core.errors import DumeError, TooLargeError
from dume.gateway.capture import seal
from dume.gateway.directives import DirectivePlace
from dume.gateway.hearing import Hearing
from dume.gateway.layering import aimed, personal_overview, with_remarks
from dume.gateway.offloading import sized
from dume.gateway.outcomes import DirectiveOutcome, also_held, notices, rejected
from dume.gateway.scribe import Dictation
from dume.gateway.sequel import Sequel, mark_of, newest_words, turn_id
from dume.gateway.services import Services
from dume.gateway.turn.read import ONLY_READ, Said, Turn
from dume.gateway.turn.reply import ReplyReader
from dume.gateway.turn.wishes import Wish
from dume.kinds.conversations.audience import Audience, seen_by
from dume.kinds.redacted import RedactedSnapshot
from dume.records.bin import count_bin
from dume.records.proposals import list_proposals
from dume.wire.reply import Reply

log = logging.getLogger(__name__)

_WRITES_OFF = "a model's writes are turned off. The user can type the line."
_STATE_NOTICE = (
    "The user asks what you remember. Tell them the facts and rules that Dume has shown you, "
    "and what follows here. Add nothing to it."
)
_SEALED = "this conversation holds private words. The user can type the line."
_OPENS_ALIKE = (
    " Another that opened with the same words stays. If that is an earlier version of this one, "
    "tell the user to run: dume forget --ids {}"
)
_FORGETTING_NOTICE = (
    "Nothing has been forgotten yet, and you cannot do it. Tell the user to send a message of just "
    "dume: forget WORDS, with a word or two from what should go."
)


class CarriedOut(NamedTuple):
    outcomes: list[DirectiveOutcome]
    notices: tuple[str, ...] = ()
    marks: tuple[bytes, ...] = ()  # of the proposals that it may have left
    is_summed_up: bool = False  # the notices tell all that is remembered


class Writer(Struct, frozen=True):
    services: Services
    request: Incoming
    turn: Turn
    sequel: Sequel
    audience: Audience

    @property
    def hearing(self) -> Hearing:
        return Hearing(self.turn, self.request, self.audience.hears_private)

    async def carry_out(self, wish: Wish | None) -> CarriedOut:
        """The directives in the request. They are durable before the upstream is called."""
        turn = self.turn
        outcomes = list(turn.refusals)
        if turn.said and turn.asks_to("private"):
            outcomes.append(await self._seal())
        if said := list(filter(_is_for_the_scribe, turn.said)):
            place = self._place(self._turn_mark)
            if turn.layers.personal:
                with self.services.runtime.store.read(self.request.grant.tenant) as snapshot:
                    said = aimed(said, turn, snapshot, place)
            once = self.request.headers.get("idempotency-key")
            dictation = Dictation(said, turn.layers, self.request.grant, place, once)
            outcomes += await self.services.scribe.commit(dictation)
            if unanswered := self.sequel.unanswered():
                self.services.runtime.cache.put(unanswered)
            if turn.layers.personal:
                with self.services.runtime.store.read(self.request.grant.tenant) as snapshot:
                    outcomes = with_remarks(outcomes, said, turn.layers, snapshot)
        sweep: tuple[str, ...] = ()
        if outcomes or (turn.voice and self.services.learner.has_judge):
            is_private = self.audience.hears_private
            hear = partial(self.services.learner.hear, turn, self.request.grant, outcomes)
            outcomes, sweep = await sized(self.request, partial(hear, is_private=is_private))
        if turn.is_side:
            return CarriedOut(outcomes)
        told = [*notices(outcomes), *turn.notices, *sweep] if outcomes else [*turn.notices]
        unsaved = self._still_unsaved(outcomes) if self.sequel.unsaved else []
        if unsaved:
            told += notices(unsaved)
        if told:
            told += self._also_held([*outcomes, *unsaved])
        is_summed_up = wish == "summary" or bool(turn.said and turn.asks_to("state"))
        if is_summed_up:
            told += await asyncio.to_thread(self._overview)
        if wish == "forget":
            told.append(_FORGETTING_NOTICE)
        # Under `propose`, the judge holds what it learns from the turn, and does so later.
        judge_proposes = self.services.runtime.settings.assistant_writes == "propose"
        may_hold = judge_proposes or any(each.fate == "held" for each in outcomes)
        marks = (self._turn_mark(),) if may_hold else ()
        return CarriedOut(outcomes, tuple(told), marks, is_summed_up)

    async def commit_reply(self, reply: Reply, reader: ReplyReader, revision: int) -> CarriedOut:
        """`revision` is that of the state which the model was shown."""
        if not self.turn.writable:
            return CarriedOut([])
        size = reply.size + self.request.known_bytes  # it reads all the history again
        try:
            said = await sized(self.request, partial(reader.said_in, reply), size)
        except TooLargeError as error:
            log.warning("A reply's directives were not saved: %s", error.message)
            return CarriedOut([DirectiveOutcome("directives", "refused", error.message)])
        if not said:
            return CarriedOut([])
        if self.services.runtime.settings.assistant_writes == "off":
            return CarriedOut([rejected(each.directive, _WRITES_OFF) for each in said])
        if self.turn.is_sealed or self.turn.has_private_span:
            return CarriedOut([rejected(each.directive, _SEALED) for each in said])
        mark = partial(mark_of, newest_words(self.turn.speakers))
        once = self.request.headers.get("idempotency-key")
        grant, place = self.request.grant, self._place(mark)
        dictation = Dictation(said, self.turn.layers, grant, place, once, decided_at=revision)
        outcomes = await self.services.scribe.commit(dictation)
        may_hold = any(each.fate == "held" for each in outcomes)
        return CarriedOut(outcomes, (), tuple(mark(each.directive) for each in said if may_hold))

    def _place(self, mark: Callable[[Directive], bytes]) -> DirectivePlace:
        speakers = self.turn.speakers
        is_retry = self.request.is_retry or self.sequel.repeats_an_undo
        return DirectivePlace(
            mark_of=mark,
            earlier_marks=self.sequel.earlier_marks,
            turn=cache(partial(turn_id, speakers, self.turn.entity.id + self.turn.person.owner)),
            may_be_resent=is_retry or speakers.is_later_turn,
            owner=self.turn.person.owner,
        )

    async def _seal(self) -> DirectiveOutcome:
        try:
            erased, spared = await asyncio.to_thread(seal, self.services.runtime, self.hearing)
        except DumeError as error:
            return DirectiveOutcome("private", "refused", error.message)
        earlier = f" Earlier turns erased: {erased}." if erased else ""
        alike = _OPENS_ALIKE.format(spared) if spared else ""
        return DirectiveOutcome(
            "private", "committed", f"This conversation is not stored.{earlier}{alike}"
        )

    def _turn_mark(self, _: Directive | None = None) -> bytes:
        return mark_of(newest_words(self.turn.speakers))

    def _still_unsaved(self, since: list[DirectiveOutcome]) -> list[DirectiveOutcome]:
        """Of the last reply's directives. The user may since have settled or typed one."""
        saved = {each.subject for each in since if each.committed}
        unsaved = [each for each in self.sequel.unsaved if each.subject not in saved]
        with self.services.runtime.store.read(self.request.grant.tenant) as snapshot:
            entities = self.turn.layers.entities
            waiting = {each.id for entity in entities for each in list_proposals(snapshot, entity)}
        return [each for each in unsaved if each.fate != "held" or each.proposal_id in waiting]

    def _also_held(self, told: list[DirectiveOutcome]) -> list[str]:
        """Whoever is invited to approve must hear of all that this would let through."""
        named = {each.proposal_id for each in told if each.fate == "held"}
        if not named:
            return []
        with self.services.runtime.store.read(self.request.grant.tenant) as snapshot:
            entities = self.turn.layers.entities
            waiting = [each for entity in entities for each in list_proposals(snapshot, entity)]
        others = [each for each in waiting if each.id not in named]
        marks = set(self.sequel.earlier_marks() if others else ())
        return also_held([each.summary for each in others if not marks.isdisjoint(each.marks)])

    def _overview(self) -> list[str]:
        runtime, entity = self.services.runtime, self.turn.entity
        with runtime.store.read(self.request.grant.tenant) as snapshot:
            seen = seen_by(self.audience, RedactedSnapshot(snapshot))
            parts = [kind.overview(seen, entity) for kind in runtime.kinds]
            if binned := count_bin(seen, entity):
                parts.append(f"Records in the bin: {binned}.")
            if self.turn.layers.personal:
                parts.append(f"All that is of the project {entity.name}.")
                parts += personal_overview(RedactedSnapshot(snapshot), self.turn.layers)
        return [_STATE_NOTICE, *filter(None, parts)]


def _is_for_the_scribe(said: Said) -> bool:
    """It also words the refusal of a directive that has a problem."""
    return bool(said.directive.problem) or said.directive.verb not in (*ONLY_READ, "private")
