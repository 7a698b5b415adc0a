import uuid
from contextlib import closing

import pytest

from dume.core.names import Entity
from dume.kinds.registers.block import read_block
from dume.kinds.registers.state import list_registers
from dume.kinds.registers.writer import RegisterWriter
from dume.store.contract import Actor, tenant_named
from dume.store.local import LocalStore

TENANT = tenant_named("alice")


class Registers:
    """A fresh entity in a real store."""

    def __init__(self, store, budget=350):
        self.store, self.budget, self.entity = store, budget, Entity.named(uuid.uuid4().hex)

    def write(self, change, origin="human"):
        def decide(draft):
            with RegisterWriter(draft, self.entity, self.budget) as writer:
                return change(writer)

        return self.store.write(decide, by=Actor(TENANT, origin)).result()

    def set(self, **values):
        return self.write(lambda writer: [writer.set(*pair) for pair in values.items()]).revision

    def read(self, lister):
        with self.store.read(TENANT) as snapshot:
            return list(lister(snapshot, self.entity))

    def block(self, budget=None):
        with self.store.read(TENANT) as snapshot:
            return read_block(snapshot, self.entity, budget or self.budget)

    def state(self):
        return {each.key: each.value for each in self.read(list_registers)}


@pytest.fixture(scope="module")
def new_registers(tmp_path_factory):
    with closing(LocalStore(tmp_path_factory.mktemp("registers") / "store")) as store:
        yield lambda **options: Registers(store, **options)


@pytest.fixture
def registers(new_registers):
    return new_registers()
