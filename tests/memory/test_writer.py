"""Whatever is done to memories, their lookups stay in step."""

import uuid
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from dume.core.names import Entity
from dume.kinds.memories.checking import memory_faults
from dume.kinds.memories.ids import id_of, key_of, new_ids
from dume.kinds.memories.links import add_link
from dume.kinds.memories.model import Memory
from dume.kinds.memories.reading import list_memories, memory_key
from dume.kinds.memories.writer import MemoryWriter
from dume.records.forget import Forget
from dume.store.local import LocalStore
from dume.store.spaces import Space
from tests.support.changes import PERSON, Doing, records_of

MEMORIES = st.builds(
    Memory,
    content=st.sampled_from("abc"),
    key=st.sampled_from(["", "k", "K", "l"]),
    occurred_at=st.sampled_from([None, 1, 1.0]),
)
VERBS = ["add", "supersede", "update", "restore", "archive", "pin", "link", "forget"]


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    with closing(LocalStore(tmp_path_factory.mktemp("memories"))) as store:

        def run(work):
            change = Doing(lambda edit: work(MemoryWriter.of(edit)))
            records_of(store).commit(PERSON, Entity.named(uuid.uuid4().hex), change)

        yield run


def apply(writer, verb, new, old):
    match verb:
        case "supersede" if old:
            writer.add(new, [old.id])
        case "update" if old:
            writer.update(replace(old, content=new.content, key=new.key))
        case "restore":
            writer.adopt(replace(new, id=next(new_ids(0)).replace("mem", "evt")))
        case "archive" if old:
            writer.set_status(old, "archived")
        case "pin" if old:
            writer.pin(old, True)
        case "link" if old:
            if (other := writer.add(new)).id != old.id:
                add_link(writer.edit, old.id, other.id, new.key)
        case "forget" if old:
            Forget((old.id,), (new.key,)).apply(writer.edit)
        case _:
            writer.add(new)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(VERBS), MEMORIES, st.integers(0, 9)), min_size=8))
def test_lookups_follow_every_change(write, steps):
    def work(writer):
        held = []
        for verb, new, pick in steps:
            apply(writer, verb, new, held[pick % len(held)] if held else None)
            assert list(memory_faults(writer.draft, writer.entity)) == []
            held = list(list_memories(writer.draft, writer.entity))
            assert {each.superseded_by for each in held} <= {"", *(each.id for each in held)}

    write(work)


def test_what_was_derived_goes_with_its_source_and_is_marked(write):
    def work(writer):
        draft, entity = writer.draft, writer.entity
        episode, other = (writer.add(Memory(each)) for each in ("episode", "other"))
        cited = (episode.id.replace("mem", "evt"), other.id)
        lesson = writer.add(Memory("lesson", derived_from=cited))
        writer.update(replace(lesson, derived_from=(other.id,)))
        writer.add(Memory("maxim", derived_from=(lesson.id,)))
        gone = Forget((episode.id,)).apply(writer.edit).records
        assert list(list_memories(draft, entity)) == [other]
        marked = {cell.key for cell in draft.scan(Space.FORGOTTEN, entity.id)}
        assert marked == {memory_key(entity, each.id) for each in gone} and len(marked) == 3

    write(work)


@given(st.binary(min_size=16, max_size=16))
def test_an_id_spells_its_key(key):
    assert key_of(id_of(key).lower()) == key
