"""Commits directives off the event loop.

Writes that wait together share one commit. When `capacity` of them are waiting, the next caller
waits for room. Once handed over, a write no longer depends on its client staying.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple, TypeVar

from dume.access.grant import Grant
from dume.core.errors import DumeError
from dume.gateway.directives import (
    READING_VERBS,
    DirectivePlace,
    Translated,
    Translator,
    outcomes_of,
)
from dume.gateway.outcomes import DirectiveOutcome, rejected
from dume.gateway.turn.read import Said
from dume.projects.layers import Layers, global_target
from dume.records.commit import Commit
from dume.records.policy import Author
from dume.runtime import Runtime
from dume.store.contract import Once

T = TypeVar("T")

log = logging.getLogger(__name__)

_INLINE_CHARACTERS = 8192  # more takes long enough to redact that other streams would notice


class Dictation(NamedTuple):
    """The directives of one message."""

    said: Sequence[Said]
    layers: Layers
    grant: Grant
    place: DirectivePlace = DirectivePlace()
    once: str | None = None
    decided_at: int | None = None  # for a reply, the revision that its prompt showed


class Scribe:
    def __init__(self, runtime: Runtime, capacity: int = 1024) -> None:
        self._records = runtime.records
        self._room = asyncio.Semaphore(capacity)
        self._pending: set[asyncio.Task[list[DirectiveOutcome]]] = set()

    async def commit(self, dictation: Dictation) -> list[DirectiveOutcome]:
        """Returns once they are durable; with no outcomes if `once` has been used."""
        task = asyncio.create_task(self._write_all(dictation))
        self._pending.add(task)
        task.add_done_callback(self._pending.discard)
        return await asyncio.shield(task)

    async def drain(self) -> None:
        while self._pending:
            await asyncio.wait(self._pending)

    async def _write_all(self, dictation: Dictation) -> list[DirectiveOutcome]:
        outcomes = []
        for part in _revisions(dictation):
            try:
                outcomes += await self._write(part)
            except DumeError as error:
                log.error("%d directives were not saved: %s", len(part.said), error.message)
                outcomes += [rejected(each.directive, error.message) for each in part.said]
        return outcomes

    async def _write(self, dictation: Dictation) -> list[DirectiveOutcome]:
        said, layers, grant, place, once, decided_at = dictation
        if all(each.directive.problem for each in said):
            return [rejected(each.directive, each.directive.problem) for each in said]
        if said[0].directive.is_global:
            layers = Layers(global_target(layers, grant, self._records.settings))
        entity = layers.own
        author = Author.through(said[0].origin, grant)
        is_heavy = _is_heavy(said)
        translator = Translator(self._records, author, layers, place)
        translated = await _run(is_heavy, partial(translator.translate, said))
        asks = [ask for each in translated for ask in each.asks]
        speaker = author.origin if decided_at is None else "reply"
        key = Once(f"{speaker} {entity.uuid} {once}") if once else None
        submit = partial(
            self._records.submit, author, entity, asks, once=key, decided_at=decided_at
        )
        async with self._room:
            commit = (await asyncio.wrap_future(await _run(is_heavy, submit))).result
        if commit is None:
            return []
        if self._records.has_hooks_due(commit):
            await asyncio.to_thread(self._run_hooks, commit)
        return _outcomes(translated, commit)

    def _run_hooks(self, commit: Commit) -> None:
        try:
            self._records.run_hooks(commit)
        except DumeError as error:  # the directives were saved all the same
            log.error("A step after a commit failed: %s", error.message)


def _revisions(dictation: Dictation) -> Iterator[Dictation]:
    """A revision has one voice and entity. An undo stands alone, so that the rest can be undone."""
    groups: list[list[Said]] = []
    for (*_, is_undo), run in groupby(dictation.said, _what_parts_revisions):
        together = list(run)
        groups += [[each] for each in together] if is_undo else [together]
    if len(groups) == 1:
        yield dictation
        return
    for number, said in enumerate(groups):
        once = f"{dictation.once} {number}" if dictation.once else None
        yield dictation._replace(said=said, place=dictation.place.part(number), once=once)


def _what_parts_revisions(said: Said) -> tuple[str, bool, bool]:
    directive = said.directive
    return said.origin, directive.is_global, directive.verb == "undo" and not directive.problem


def _is_heavy(said: Sequence[Said]) -> bool:
    if any(each.directive.verb in READING_VERBS for each in said):
        return True
    return sum(len(each.directive.value) for each in said) > _INLINE_CHARACTERS


async def _run(is_heavy: bool, work: Callable[[], T]) -> T:
    return await asyncio.to_thread(work) if is_heavy else work()


def _outcomes(translated: list[Translated], commit: Commit) -> list[DirectiveOutcome]:
    results = iter(commit.outcomes)
    outcomes = []
    for directive, asks, outcome in translated:
        if outcome:
            outcomes.append(outcome)
        else:
            outcomes += outcomes_of(directive, list(islice(results, len(asks))))
    return outcomes
