"""Asks the judge about some human turns, then saves what still holds. It blocks."""

import logging
import threading
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import NamedTuple

from dume.access.grant import Grant
from dume.core.builtins import BUILT_IN_BY_NAME
from dume.core.errors import LimitError
from dume.core.names import Entity
from dume.core.values import from_typed
from dume.gateway.extraction.question import Facts, believed, extract, worth_judging
from dume.gateway.extraction.timeline import Moment, RelayedSentences, Timeline
from dume.kinds.memories.decisions import Asked, record
from dume.kinds.registers.changes import SetRegister
from dume.kinds.registers.history import HistoryEntry, list_history
from dume.kinds.registers.schemas import list_schemas
from dume.kinds.registers.state import list_registers
from dume.models.judge import Judge, Prompt, as_json
from dume.records.change import Change
from dume.records.commit import Ask
from dume.records.edit import Edit
from dume.records.policy import Author
from dume.records.proposals import list_proposals
from dume.runtime import Runtime
from dume.store.contract import Snapshot

log = logging.getLogger(__name__)

ORIGIN = "extraction"
MAX_KEYS = 100
_PAUSES = (0.0, 0.2, 2.0)  # before each attempt
_NO_FACTS = as_json(Facts([]))


class Speech(NamedTuple):
    prose: str
    moment: Moment


class Assignment(NamedTuple):
    grant: Grant
    entity: Entity
    turn_id: bytes  # of the turn that brought it
    speeches: Sequence[Speech]  # oldest first
    mark: bytes  # by which its conversation can settle what is only proposed
    is_private: bool  # of its upstream


class _Fact(NamedTuple):
    value: str
    moment: Moment
    answer: int  # which of the judge's answers it came from


class _LogAnswers(Change[None], frozen=True):
    """It comes last in its commit. An answer is accepted if a fact of it was saved or held."""

    asked: list[Asked]
    sources: list[int]  # for each earlier change of the commit, the answer that it came from

    def apply(self, edit: Edit) -> None:
        fates = zip(self.sources, edit.fates, strict=True)
        used = {answer for answer, fate in fates if fate in ("committed", "held")}
        for number, asked in enumerate(self.asked):
            record(edit, asked, accepted=number in used or asked.output == _NO_FACTS)


class Study:
    def __init__(
        self, runtime: Runtime, judge: Judge, assignment: Assignment, stopping: threading.Event
    ) -> None:
        self._runtime, self._judge, self._stopping = runtime, judge, stopping
        self._assignment, self._entity = assignment, assignment.entity
        self._tenant = assignment.grant.tenant
        self._timeline = Timeline(runtime.cache, self._tenant + assignment.entity.id)
        self._asked: list[Asked] = []
        self._facts: dict[str, _Fact] = {}

    def run(self, doubt: str) -> None:
        """With a `doubt`, what it learns waits for approval."""
        relayed = RelayedSentences(self._runtime.cache, self._tenant)
        for prose, moment in self._assignment.speeches:
            said = relayed.without_returned(worth_judging(prose))
            if said and not self._learn(said, moment):
                log.warning("The judge failed on a turn; `dume: intake` asks it again.")
                self._facts.clear()  # a turn that it has not read may have changed any of them
                break
        # Forgetting empties the conversation cache, and what was said before it must not come back.
        if (
            self._asked
            and not self._stopping.is_set()
            and self._timeline.when(self._assignment.turn_id)
        ):
            self._save(doubt)

    def _learn(self, said: list[str], moment: Moment) -> bool:
        with self._runtime.store.read(self._tenant) as snapshot:
            keys = dict.fromkeys(chain(self._facts, _known_keys(snapshot, self._entity)))
        prompt = extract(said, islice(keys, MAX_KEYS))
        answer = self._ask(prompt)
        for key, value in believed(answer, said).items() if answer else ():
            self._facts[key] = _Fact(value, moment, len(self._asked))
        self._asked.append(Asked.of("extract", self._judge.model, (), prompt, answer))
        return answer is not None

    def _ask(self, prompt: Prompt) -> Facts | None:
        for pause in _PAUSES:
            if self._stopping.wait(pause):
                break
            if answer := self._judge.ask(prompt, Facts):
                return answer
        return None

    def _save(self, doubt: str) -> None:
        store = self._runtime.store
        with store.read(self._tenant) as snapshot:
            checked = snapshot.revision
            facts = {k: fact for k, fact in self._facts.items() if self._holds(snapshot, k, fact)}
        for key, fact in facts.items():
            self._timeline.note_word_on([key], fact.moment.at)
        author = Author.through(ORIGIN, self._assignment.grant)
        mark = self._assignment.mark
        changes = [SetRegister(key, from_typed(fact.value)) for key, fact in facts.items()]
        asks = [Ask(change, mark=mark, doubt=doubt) for change in changes]
        asks.append(Ask(_LogAnswers(self._asked, [fact.answer for fact in facts.values()])))
        try:
            self._runtime.records.submit(author, self._entity, asks, decided_at=checked).result()
        except LimitError as error:
            log.warning("What was learnt from a turn was not saved: %s", error.message)

    def _holds(self, snapshot: Snapshot, key: str, fact: _Fact) -> bool:
        """An extraction is as old as its words, however late it was written."""
        last_word = self._timeline.last_word_on(key)
        since = _changes(snapshot, self._entity, fact.moment.revision)
        origins = {entry.origin for entry in since if entry.key == key}
        if last_word is None:
            return not origins
        return last_word <= fact.moment.at and origins <= {ORIGIN}


def _changes(snapshot: Snapshot, entity: Entity, after: int) -> Iterator[HistoryEntry]:
    return takewhile(lambda entry: entry.revision > after, list_history(snapshot, entity))


def _known_keys(snapshot: Snapshot, entity: Entity) -> Iterator[str]:
    """The likeliest to be meant come first."""
    registers = (each for each in list_registers(snapshot, entity) if not each.record.background)
    yield from (each.key for each in sorted(registers, key=lambda each: -each.revision))
    waiting = (each.summary for each in list_proposals(snapshot, entity))
    yield from (each.key for each in waiting if each.kind == "register" and each.key)
    for schema in list_schemas(snapshot, entity):
        if schema.data_type != "auto" and schema.name not in BUILT_IN_BY_NAME:
            yield schema.name
