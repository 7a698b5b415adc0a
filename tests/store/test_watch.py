import random
from contextlib import closing

import pytest

from dume.store.contract import Actor, tenant_named
from dume.store.local import LocalStore
from dume.store.spaces import Space
from dume.store.watch import Watch

TENANTS = [tenant_named("ours"), tenant_named("theirs")]
ENTITIES = [letter * 16 for letter in (b"r", b"g", b"b")]


@pytest.fixture
def local(tmp_path):
    with closing(LocalStore(tmp_path / "store")) as store:
        yield store


def write(store, tenant, space, keys, value):
    def decide(draft):
        for key in keys:
            draft.put(space, key, value) if value else draft.delete(space, key)

    return store.write(decide, by=Actor(tenant, "cli")).result().revision


def test_it_names_each_entitys_last_change_and_no_other(local):
    chance, watch, last = random.Random(3), Watch(local, [Space.TURN]), {}
    for _ in range(150):
        tenant, entity = chance.choice(TENANTS), chance.choice(ENTITIES)
        space, before = chance.choice([Space.BLOCK, Space.STANDING, Space.TURN]), local.head()
        head = write(local, tenant, space, [entity], chance.choice([b"", b"a", b"b"]))
        if head > before and space != Space.TURN:
            last[tenant, entity] = head
        asked = chance.choice(TENANTS), chance.choice(ENTITIES)
        if chance.random() < 0.5:
            assert watch.changed_at(*asked, head) == last.get(asked, 0)


def test_a_change_behind_more_than_it_reads_is_not_missed(local):
    watch, tenant, (red, green, _) = Watch(local, []), TENANTS[0], ENTITIES
    first = write(local, tenant, Space.BLOCK, [red], b"a")
    assert watch.changed_at(tenant, red, first) == first
    write(local, tenant, Space.CHUNK, [green + number.to_bytes(4) for number in range(2500)], b"a")
    last = write(local, tenant, Space.BLOCK, [red], b"b")
    assert watch.changed_at(tenant, red, last) == last
