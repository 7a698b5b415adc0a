"""Hands new human turns to one background thread, which studies them in order."""

import logging
import queue
import threading
import time
from collections.abc import Iterator

from dume.access.grant import Grant
from dume.gateway.extraction import intake
from dume.gateway.extraction.heard import MAX_PROSE, Heard, Moment, Relayed
from dume.gateway.extraction.study import Assignment, Speech, Study
from dume.gateway.outcomes import Outcome, subject_of
from dume.gateway.sequel import mark_of
from dume.gateway.turn.read import Turn
from dume.gateway.turn.speakers import human_turn
from dume.gateway.turn.voice import Voice
from dume.runtime import Runtime
from dume.store.contract import Tenant
from dume.wire.prompt import Prompt

log = logging.getLogger(__name__)

MAX_SWEPT = 200
_LONGEST_GOODBYE = 2.0
_SWEPT = Outcome("intake", "committed")


class Learner:
    def __init__(self, runtime: Runtime, capacity: int = 2000) -> None:
        """`capacity` counts turns, of which a sweep brings many."""
        settings, self._runtime = runtime.settings, runtime
        self._allowed = settings.assistant_writes != "off"
        self._judged = self._allowed and bool(settings.judge_model)
        self._room, self._counting = capacity, threading.Lock()
        self._waiting = queue.SimpleQueue[Assignment | None]()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="dume-learner", daemon=True)
        if self._judged:
            self._thread.start()

    def hear(self, turn: Turn, grant: Grant) -> None:
        """Call it once the human's directives are committed. It waits for nothing."""
        if self._judged and turn.writable and (human := human_turn(turn.prompt)):
            self._assign(turn, grant, *human)
        elif self._asks_chat_model(turn):
            if turn.prompt.wants_json:
                _refuse_sweep(turn, "a reply that must be JSON can hold no directives.")
            else:
                turn.notices.append(intake.NOTICE)

    def relayed(self, reply: str, tenant: Tenant) -> None:
        if self._judged:
            Relayed(self._runtime.cache, tenant).note(reply)

    def answered(self, turn: Turn) -> Prompt:
        """The prompt by which to tell the reply's own directives from echoes."""
        return intake.retold(turn.prompt) if self._asks_chat_model(turn) else turn.prompt

    def close(self) -> None:
        """Blocks for a moment. Turns that are still waiting after it are left behind."""
        if self._judged:
            self._waiting.put(None)
            self._thread.join(_LONGEST_GOODBYE)
            self._stopping.set()

    def _asks_chat_model(self, turn: Turn) -> bool:
        asked = any(each.verb == "intake" and not each.problem for each in turn.directives)
        return asked and self._allowed and not self._judged

    def _assign(self, turn: Turn, grant: Grant, slot: int, voice: Voice) -> None:
        prose = voice.prose
        heard = Heard(self._runtime.cache, turn.scope)
        turn_id = heard.turn_id(turn.prompt, slot, prose)
        speeches = []
        if not (moment := heard.when(turn_id)) or not moment.is_recent:
            with self._runtime.store.read(grant.tenant) as snapshot:
                moment = Moment(snapshot.revision, time.time())
            heard.note_turn(turn_id, moment)
            speeches = [Speech(prose[:MAX_PROSE], moment)]
        heard.note_directives_on(subject_of(each) for each in turn.directives if each.key)
        if _SWEPT in turn.outcomes:
            speeches = list(_conversation(turn.prompt, heard))[-MAX_SWEPT:]
        assignment = Assignment(grant, turn.entity, turn_id, speeches, mark_of(voice.words))
        if speeches and not self._enqueue(assignment):
            log.warning("The judge is too far behind to read a turn; `dume: intake` catches up.")
            _refuse_sweep(turn, "the judge is too far behind; try again later.")

    def _enqueue(self, assignment: Assignment) -> bool:
        with self._counting:
            if fits := len(assignment.speeches) <= self._room:
                self._room -= len(assignment.speeches)
                self._waiting.put(assignment)
        return fits

    def _work(self) -> None:
        while (assignment := self._waiting.get()) and not self._stopping.is_set():
            try:
                if judge := self._runtime.judge:
                    Study(self._runtime, judge, assignment, self._stopping).run()
            except Exception:
                if not self._stopping.is_set():
                    log.exception("Nothing was learnt from a turn.")
            with self._counting:
                self._room += len(assignment.speeches)


def _conversation(prompt: Prompt, heard: Heard) -> Iterator[Speech]:
    """A turn that was never heard is taken to be as old as the one before it."""
    moment = Moment()
    for slot, prose in intake.human_prose(prompt):
        moment = max(moment, heard.when(heard.turn_id(prompt, slot, prose)) or moment)
        yield Speech(prose[:MAX_PROSE], moment)


def _refuse_sweep(turn: Turn, cause: str) -> None:
    refusal = Outcome(_SWEPT.subject, "refused", cause)
    turn.outcomes = [refusal if each == _SWEPT else each for each in turn.outcomes]
