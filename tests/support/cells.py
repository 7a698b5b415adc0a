"""Writing and reading bare cells."""

import threading
from contextlib import contextmanager

from dume.store.contract import Actor, Once, tenant_named
from dume.store.spaces import Space

ALICE, BOB = Actor(tenant_named("alice"), "cli"), Actor(tenant_named("bob"), "rest")
SPACE = Space.PAYLOAD


def putting(cells):
    def decide(draft):
        for key, value in cells.items():
            draft.delete(SPACE, key) if value is None else draft.put(SPACE, key, value)

    return decide


def put(store, cells, by=ALICE, once=None):
    return store.write(putting(cells), by=by, once=once and Once(once)).result()


def contents(store, by=ALICE):
    with store.read(by.tenant) as snapshot:
        return {cell.key: cell.value for cell in snapshot.scan(SPACE)}


@contextmanager
def writer_held(store):
    """Writes queued inside the block share a batch."""
    started, release = threading.Event(), threading.Event()
    store.write(lambda _: (started.set(), release.wait()), by=ALICE)
    started.wait()
    try:
        yield
    finally:
        release.set()
