import uuid
from contextlib import closing

import pytest

from dume.core.names import Entity
from dume.kinds.registers.block import read_block
from dume.kinds.registers.changes import SetRegisters
from dume.kinds.registers.state import list_registers
from dume.records.commit import Ask
from dume.records.undo import Undo
from dume.store.local import LocalStore
from tests.support.changes import PERSON, author, records_of, with_registers


class Registers:
    """A fresh entity in a real store."""

    def __init__(self, store, budget=350):
        self.store, self.budget, self.entity = store, budget, Entity.named(uuid.uuid4().hex)
        self.records = records_of(store, state_budget=budget)

    def ask(self, change, origin="rest", *, strict=True, **settings):
        records = records_of(self.store, **settings) if settings else self.records
        return records.submit(author(origin), self.entity, [Ask(change)], strict=strict).result()

    def write(self, work, origin="rest", **options):
        return self.ask(with_registers(work), origin, **options)

    def set(self, **values):
        return self.ask(SetRegisters(values)).revision

    def undo(self, revision=None, force=False):
        return self.ask(Undo(revision, force))

    def read(self, lister):
        with self.store.read(PERSON.grant.tenant) as snapshot:
            return list(lister(snapshot, self.entity))

    def block(self, budget=None):
        with self.store.read(PERSON.grant.tenant) as snapshot:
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
