import itertools
import json
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dume.core.errors import TooLargeError
from dume.core.names import Entity
from dume.kinds.cabinet.briefing import Briefing, changed_rules, read_briefing, rules_line
from dume.kinds.cabinet.handoffs import Handoff, leave_handoff
from dume.kinds.cabinet.wake import wake_text
from dume.kinds.cabinet.workflows import Workflow
from dume.kinds.cabinet.writer import WorkflowWriter
from dume.kinds.registers.writer import RegisterWriter
from dume.store.contract import Actor, tenant_named
from dume.store.local import LocalStore

ACTOR = Actor(tenant_named("default"), "rest")
NUMBERS = itertools.count()

awkward = st.sampled_from(
    ['"', "\\", "|", "\n", "\x00", "語", "😀", "[/DUME_RULES]", "[DUME_HANDOFF]"]
)
phrases = st.lists(awkward | st.text(max_size=8), max_size=5).map(
    lambda parts: "x" + "".join(parts)
)
texts = st.builds(lambda text, times: text * times, phrases, st.sampled_from([1, 5, 40, 200]))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with closing(LocalStore(tmp_path_factory.mktemp("store"))) as opened:
        yield opened


def write(store, decide):
    return store.write(decide, by=ACTOR).result().result


def rule(move):
    return Workflow("", "", move, "protocol", rule=True)


def reply_size(text):
    return len(json.dumps({"text": text}, ensure_ascii=False).encode())


def test_an_entity_with_workflows_alone_has_no_changed_rules(store):
    entity, workflow = Entity.named("workflows alone"), Workflow("Ship", "Friday", "Wait", "meta")
    write(store, lambda draft: WorkflowWriter(draft, entity, 100).record(workflow))
    with store.read(ACTOR.tenant) as snapshot:
        assert changed_rules(snapshot, entity, 0) == ()


@settings(max_examples=60)
@given(
    name=st.text('ab語"', max_size=200),
    values=st.lists(texts, max_size=30),
    handoff=st.tuples(texts, texts, texts),
)
def test_wake_takes_250_tokens_beside_the_rules(store, name, values, handoff):
    entity = Entity.named(f"{next(NUMBERS)}{name}")

    def decide(draft):
        with RegisterWriter(draft, entity, 350) as writer:
            for n, value in enumerate(values):
                writer.set(f"K{n}" if n else "OPERATOR", value)
        WorkflowWriter(draft, entity, 300).record(rule("Be brief"))
        leave_handoff(draft, entity, Handoff(*handoff))
        return wake_text(draft, entity)

    lines = write(store, decide).splitlines()
    lines.remove("rule WF-R1: Be brief")
    assert reply_size("\n".join(lines)) <= 1000
    assert lines[-1].startswith(("Next move: x", 'Next move: "x'))
    assert "DUME_" not in "".join(lines)


@settings(max_examples=60)
@given(moves=st.lists(texts, min_size=1, max_size=8), budget=st.integers(20, 400))
def test_rules_stay_one_line_within_their_budget(store, moves, budget):
    entity = Entity.named(str(next(NUMBERS)))

    def decide(draft):
        writer = WorkflowWriter(draft, entity, budget)
        accepted = {writer.record(rule("Be brief")).workflow.id}
        for n, move in enumerate(moves):
            with suppress(TooLargeError):
                numbered = f"{n}{move}"
                saved = (
                    writer.amend("WF-R1", "", numbered, "")
                    if n % 2
                    else writer.record(rule(numbered))
                )
                accepted.add(saved.workflow.id)
        return accepted, rules_line(read_briefing(draft, entity).rules)

    accepted, line = write(store, decide)
    assert len(line.encode()) <= budget * 4
    assert (len(line.splitlines()), line.count("DUME_")) == (1, 2)
    assert line.count(" | ") + 1 == len(accepted)
    assert accepted == {f"WF-R{n + 1}" for n in range(len(accepted))}


@given(summary=texts, move=texts, room=st.integers(-10, 1500))
def test_a_handoff_line_fits_its_room(summary, move, room):
    line = Briefing(summary=summary, next_move=move).handoff_line(room)
    assert len(line.encode()) <= max(room, 0)
    if room >= 60:
        assert (len(line.splitlines()), line.count("DUME_")) == (1, 2)
        assert "Next move: " in line


def test_rules_can_shrink_under_a_lowered_budget(store):
    entity = Entity.named("lowered")
    for move in ("a" * 400, "b" * 400):
        write(store, lambda draft, m=move: WorkflowWriter(draft, entity, 300).record(rule(m)))
    assert write(store, lambda d: WorkflowWriter(d, entity, 20).retire("WF-R1", "")).changed
    with pytest.raises(TooLargeError):
        write(store, lambda draft: WorkflowWriter(draft, entity, 20).record(rule("c")))


class Counting:
    """A real snapshot that counts the cells read through it."""

    def __init__(self, snapshot):
        self.snapshot, self.cells = snapshot, 0

    def get(self, *address):
        self.cells += 1
        return self.snapshot.get(*address)

    def scan(self, *address, **options):
        for cell in self.snapshot.scan(*address, **options):
            self.cells += 1
            yield cell


def test_wake_reads_no_more_after_a_long_history(store):
    entity = Entity.named("veteran")

    def work(draft):
        habit = Workflow("Habit", "Often", f"Move {draft.revision}", "meta")
        WorkflowWriter(draft, entity, 300).record(habit)
        leave_handoff(draft, entity, Handoff("Done", "Rest", ""))

    def cells_read_after(count):
        for pending in [store.write(work, by=ACTOR) for _ in range(count)]:
            pending.result()
        with store.read(ACTOR.tenant) as snapshot:
            wake_text(counting := Counting(snapshot), entity)
        return counting.cells

    assert cells_read_after(1) == cells_read_after(500)
