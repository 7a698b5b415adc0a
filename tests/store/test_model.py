"""Any history of writes leaves the store equal to a dictionary that followed it."""

import itertools
from contextlib import closing

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dume.store.contract import SYSTEM_TENANT, Actor, Cell, CellChange, Tenant
from dume.store.spaces import Space

# Neighbouring spaces and the extreme tenants and bytes are where a scan would run over.
TENANTS = [SYSTEM_TENANT, Tenant(b"\xff" * 8)]
SPACES = [Space.REGISTER, Space.PAYLOAD]
keys = st.lists(st.sampled_from([0, 1, 255]), max_size=2).map(bytes)
values = st.sampled_from([None, None, b"", b"a", b"b" * 5000])
edits = st.lists(st.tuples(st.sampled_from(SPACES), keys, values), max_size=12)
writes = st.tuples(st.sampled_from(TENANTS), edits, st.sampled_from([False, False, False, True]))
scans = st.lists(st.tuples(keys, st.none() | keys, st.booleans()), min_size=2, max_size=6)
names = itertools.count()


def deciding(edits, fails):
    def decide(draft):
        for space, key, value in edits:
            draft.delete(space, key) if value is None else draft.put(space, key, value)
        if fails:
            raise ValueError

    return decide


def follow(model, tenant, edits, head):
    for (space, key), value in {(space, key): value for space, key, value in edits}.items():
        known = model.get((space, tenant, key))
        if value != (known.value if known else None):
            model[space, tenant, key] = CellChange(space, tenant, key, value, head + 1)
    return max((change.revision for change in model.values()), default=0)


def check_view(view, model, tenant, scans):
    for space, (prefix, after, reverse) in itertools.product(SPACES, [(b"", None, False), *scans]):
        live = [
            Cell(change.key, change.value, change.revision)
            for change in model.values()
            if change[:2] == (space, tenant) and change.value is not None
        ]
        expected = [
            cell
            for cell in sorted(live, reverse=reverse)
            if cell.key.startswith(prefix)
            and (after is None or (cell.key < after if reverse else cell.key > after))
        ]
        assert list(view.scan(space, prefix, after=after, reverse=reverse)) == expected
        assert view.get(space, prefix) == {cell.key: cell.value for cell in live}.get(prefix)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(history=st.lists(writes, min_size=3, max_size=10), scans=scans)
def test_the_store_matches_its_model(open_store, history, scans):
    model, head = {}, 0
    with closing(open_store(f"store-{next(names)}")) as store:
        futures = [store.write(deciding(e, fails), by=Actor(t, "cli")) for t, e, fails in history]
        for future, (tenant, edits, fails) in zip(futures, history, strict=True):
            if fails:
                assert isinstance(future.exception(), ValueError)
            else:
                head = follow(model, tenant, edits, head)
                assert future.result().revision == head
        for tenant in TENANTS:
            with store.read(tenant) as snapshot:
                check_view(snapshot, model, tenant, scans)
            store.write(
                lambda draft: check_view(draft, model, draft.actor.tenant, scans),
                by=Actor(tenant, "cli"),
            ).result()
        for after in range(head + 1):
            feed = list(store.changes(after))
            assert feed == sorted(feed, key=lambda change: change.revision)
            assert sorted(feed) == sorted(c for c in model.values() if c.revision > after)
