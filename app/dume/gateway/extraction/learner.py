"""Hands new human turns to one background thread, which studies them in order."""

import logging
import queue
import threading
import time
from collections.abc import Iterator

from dume.access.grant import Grant
from dume.gateway.extraction.study import Assignment, Speech, Study
from dume.gateway.extraction.timeline import MAX_PROSE, Moment, RelayedSentences, Timeline
from dume.gateway.outcomes import DirectiveOutcome, subject_of
from dume.gateway.sequel import mark_of
from dume.gateway.turn.privacy import public_prose
from dume.gateway.turn.read import Turn
from dume.gateway.turn.speakers import Speakers
from dume.gateway.turn.voice import Voice
from dume.gateway.upstream.config import Upstreams
from dume.kinds.conversations.audience import has_turns
from dume.runtime import Runtime
from dume.store.contract import Tenant

log = logging.getLogger(__name__)

MAX_SWEPT = 200
_LONGEST_GOODBYE = 2.0
_SWEPT = DirectiveOutcome("intake", "committed")
_SWEEP_NOTICE = (  # without a judge, the chat model is asked to do the sweep itself
    "The user asks you to save the lasting facts that they have stated in this conversation. "
    "Write each, with its latest value, on a line of its own: dume: set <key>=<value>"
)
_HOSTED_JUDGE = "the judge is hosted, and so reads nothing that is said to a private upstream."
_SAID_PRIVATELY = "it was said to a private upstream, and hosted models would see it"


class Learner:
    def __init__(self, runtime: Runtime, capacity: int = 2000) -> None:
        """`capacity` counts turns, of which a sweep brings many."""
        settings, self._runtime = runtime.settings, runtime
        self.has_judge = settings.assistant_writes != "off" and bool(settings.judge_model)
        judge = runtime.judge if self.has_judge else None
        self._has_hosted_judge = judge is not None and not judge.is_private
        upstreams = Upstreams(settings).all if self.has_judge else ()
        self._has_hosted_upstream = any(not each.is_private_for("") for each in upstreams)
        self._has_warned = False
        self._room, self._counting = capacity, threading.Lock()
        self._waiting = queue.SimpleQueue[Assignment | None]()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="dume-learner", daemon=True)
        if self.has_judge:
            self._thread.start()

    def hear(
        self, turn: Turn, grant: Grant, outcomes: list[DirectiveOutcome], *, is_private: bool
    ) -> tuple[list[DirectiveOutcome], tuple[str, ...]]:
        """Call it once the human's directives are committed. It waits for nothing.

        Returns their outcomes, of which a sweep's may have changed, and notices for the model.
        `is_private` is said of the turn's upstream.
        """
        is_sweep = _SWEPT in outcomes
        if is_sweep and turn.is_sealed:
            return _refusing_sweep(outcomes, "this conversation is private."), ()
        if is_private and self._has_hosted_judge:
            self._warn_once()
            return _refusing_sweep(outcomes, _HOSTED_JUDGE), ()
        may_learn = turn.writable and not turn.is_sealed
        if self.has_judge and may_learn and turn.voice and (turn.asked or turn.said):
            if not self._assign(turn, grant, turn.voice, is_sweep, is_private):
                log.warning(
                    "The judge is too far behind to read a turn; `dume: intake` catches up."
                )
                return _refusing_sweep(
                    outcomes, "the judge is too far behind; try again later."
                ), ()
        elif is_sweep and turn.prompt.wants_json:
            return _refusing_sweep(
                outcomes, "a reply that must be JSON can hold no directives."
            ), ()
        elif is_sweep:
            return outcomes, (_SWEEP_NOTICE,)
        return outcomes, ()

    def relayed(self, reply: str, tenant: Tenant) -> None:
        if self.has_judge:
            RelayedSentences(self._runtime.cache, tenant).note(reply)

    def close(self) -> None:
        """Blocks for a moment. Turns that are still waiting after it are left behind."""
        if self.has_judge:
            self._waiting.put(None)
            self._thread.join(_LONGEST_GOODBYE)
            self._stopping.set()

    def _warn_once(self) -> None:
        if not self._has_warned:
            log.warning("Nothing is learnt from some turns: %s", _HOSTED_JUDGE)
        self._has_warned = True

    def _assign(
        self, turn: Turn, grant: Grant, voice: Voice, is_sweep: bool, is_private: bool
    ) -> bool:
        """False if there is no room for it."""
        prose = public_prose(voice)
        timeline = Timeline(self._runtime.cache, turn.scope)
        turn_id = timeline.turn_id(turn.prompt, turn.speakers.newest_slot or 0, prose)
        speeches = []
        if not (moment := timeline.when(turn_id)) or not moment.is_recent:
            with self._runtime.store.read(grant.tenant) as snapshot:
                moment = Moment(snapshot.revision, time.time())
            timeline.note_turn(turn_id, moment)
            speeches = [Speech(prose[:MAX_PROSE], moment)]
        directives = (each.directive for each in turn.said)
        timeline.note_directives_on(subject_of(each) for each in directives if each.key)
        if is_sweep:
            speeches = list(_conversation(turn.speakers, timeline))[-MAX_SWEPT:]
        mark = mark_of(voice.words)
        assignment = Assignment(grant, turn.entity, turn_id, speeches, mark, is_private)
        return not speeches or self._enqueue(assignment)

    def _enqueue(self, assignment: Assignment) -> bool:
        with self._counting:
            if fits := len(assignment.speeches) <= self._room:
                self._room -= len(assignment.speeches)
                self._waiting.put(assignment)
        return fits

    def _doubt(self, assignment: Assignment) -> str:
        """A register goes to every model, so it must not carry private words out unasked."""
        if not assignment.is_private:
            return ""
        with self._runtime.store.read(assignment.grant.tenant) as snapshot:
            has_hosted_turns = has_turns(snapshot, b"", private=False)
        return _SAID_PRIVATELY if self._has_hosted_upstream or has_hosted_turns else ""

    def _work(self) -> None:
        while (assignment := self._waiting.get()) and not self._stopping.is_set():
            try:
                if judge := self._runtime.judge:
                    study = Study(self._runtime, judge, assignment, self._stopping)
                    study.run(self._doubt(assignment))
            except Exception:
                if not self._stopping.is_set():
                    log.exception("Nothing was learnt from a turn.")
            with self._counting:
                self._room += len(assignment.speeches)


def _conversation(speakers: Speakers, timeline: Timeline) -> Iterator[Speech]:
    """A turn that was never heard is taken to be as old as the one before it."""
    moment = Moment()
    for slot in sorted(speakers.spoken_slots()):
        if prose := public_prose(speakers.voice_at(slot)):
            turn_id = timeline.turn_id(speakers.prompt, slot, prose)
            moment = max(moment, timeline.when(turn_id) or moment)
            yield Speech(prose[:MAX_PROSE], moment)


def _refusing_sweep(outcomes: list[DirectiveOutcome], cause: str) -> list[DirectiveOutcome]:
    refusal = DirectiveOutcome(_SWEPT.subject, "refused", cause)
    return [refusal if each == _SWEPT else each for each in outcomes]
