"""Carries out a dream. Each step is a commit of its own, so it may be killed between any two."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from dume.core.names import Entity
from dume.kinds.memories.decisions import Asked, record
from dume.kinds.memories.model import Memory
from dume.kinds.memories.reading import memory_at, memory_key, memory_with_key
from dume.kinds.memories.screening import Screened, screen
from dume.kinds.memories.writer import MemoryWriter
from dume.learning.dream_plan import LESSON_PREFIX, Plan, Theme, digest, plan_dream
from dume.learning.judging import questions
from dume.learning.judging.wording import is_grounded
from dume.models.judge import Judge
from dume.store.contract import Actor, Draft, Quota, Store, Tenant

_SHOWN = 6  # episodes that the judge reads
_BATCH = 200
_MAX_FAILURES = 3


@dataclass(frozen=True, slots=True)
class Dreamt:
    lessons: list[Memory]
    archived: list[Memory]


@dataclass(slots=True)
class Dream:
    store: Store
    tenant: Tenant
    entity: Entity
    judge: Judge | None = None
    tick: Callable[[], None] = lambda: None  # raises if the work should stop
    quota: Quota | None = None  # of the key that asked for it
    _failures: int = 0

    def plan(self) -> Plan:
        with self.store.read(self.tenant) as snapshot:
            return plan_dream(snapshot, self.entity, time.time(), self.tick)

    def preview(self) -> Dreamt:
        """Asks no model, so each lesson has the words of its most salient episode."""
        plan = self.plan()
        lessons = [_lesson(theme, theme.episodes[0].content).memory for theme in plan.themes]
        return Dreamt(lessons, plan.faded)

    def run(self) -> Dreamt:
        plan = self.plan()
        lessons = [lesson for theme in plan.themes if (lesson := self._learn(theme))]
        batches = (plan.faded[at : at + _BATCH] for at in range(0, len(plan.faded), _BATCH))
        return Dreamt(lessons, [memory for batch in batches for memory in self._archive(batch)])

    def _learn(self, theme: Theme) -> Memory | None:
        distilled, asked = self._distil(theme.episodes[:_SHOWN])
        lesson = _lesson(theme, distilled or theme.episodes[0].content)

        def decide(draft: Draft) -> Memory | None:
            is_same = memory_with_key(draft, self.entity, lesson.memory.key) == theme.lesson
            if not is_same or not all(self._stands(draft, each) for each in theme.episodes):
                return None  # changed or forgotten meanwhile; the next dream looks again
            if asked:
                record(draft, self.entity, asked, accepted=bool(distilled))
            writer = MemoryWriter(draft, self.entity)
            return writer.update(lesson) if theme.lesson else writer.add(lesson)

        self.tick()
        return self.store.write(decide, by=self._actor).result().result

    def _distil(self, episodes: Sequence[Memory]) -> tuple[str | None, Asked | None]:
        if self.judge is None or len(episodes) < 2 or self._failures >= _MAX_FAILURES:
            return None, None
        texts = [each.content for each in episodes]
        prompt = questions.distil(texts)
        answer = self.judge.ask(prompt, questions.Lesson)
        self._failures += answer is None
        asked = Asked.of("distil", self.judge.model, [each.id for each in episodes], prompt, answer)
        return answer.lesson if answer and is_grounded(answer.lesson, texts) else None, asked

    def _archive(self, faded: Sequence[Memory]) -> list[Memory]:
        def decide(draft: Draft) -> list[Memory]:
            writer = MemoryWriter(draft, self.entity)
            unchanged = [each for each in faded if self._now(draft, each) == each]
            return [writer.set_status(each, "archived") for each in unchanged]

        self.tick()
        return self.store.write(decide, by=self._actor).result().result or []

    @property
    def _actor(self) -> Actor:
        return Actor(self.tenant, "dream", self.quota)

    def _stands(self, draft: Draft, episode: Memory) -> bool:
        now = self._now(draft, episode)
        return now is not None and now.content == episode.content

    def _now(self, draft: Draft, memory: Memory) -> Memory | None:
        return memory_at(draft, memory_key(self.entity, memory.id))


def _lesson(theme: Theme, content: str) -> Screened:
    """Earlier sources stay cited: the lesson's history came of them, and goes when they do."""
    base = theme.lesson or Memory(content, "procedural", "lesson", LESSON_PREFIX + theme.cluster)
    sources = dict.fromkeys([*(each.id for each in theme.episodes), *base.derived_from])
    lesson = replace(
        base,
        content=content,
        pain=max(each.pain for each in theme.episodes),
        importance=max(each.importance for each in theme.episodes),
        derived_from=tuple(sources),
        metadata=base.metadata | {"cluster": theme.cluster},
    )
    clean, redacted = screen(lesson)
    signed = clean.metadata | {"digest": digest(clean.content)}
    return Screened(replace(clean, metadata=signed), redacted)
