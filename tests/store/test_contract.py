"""What every authority must do."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from dume.core.errors import ConflictError, StoreError, TooLargeError
from dume.store.contract import Actor, Cell, Change, Receipt, tenant_named
from dume.store.spaces import Space

ALICE, BOB = Actor(tenant_named("alice"), "cli"), Actor(tenant_named("bob"), "rest")
SPACE = Space.PAYLOAD


def putting(cells):
    def decide(draft):
        for key, value in cells.items():
            draft.delete(SPACE, key) if value is None else draft.put(SPACE, key, value)

    return decide


def put(store, cells, by=ALICE, once=None):
    return store.write(putting(cells), by=by, once=once).result()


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


def test_a_draft_knows_its_write_and_reads_its_own_changes(store):
    def decide(draft):
        draft.put(SPACE, b"k", b"")
        return draft.actor, draft.revision, draft.get(SPACE, b"k"), list(draft.scan(SPACE))

    receipt = store.write(decide, by=ALICE).result()
    assert receipt == Receipt(1, (ALICE, 1, b"", [Cell(b"k", b"", 1)]))
    assert store.catch_up() and store.ready and store.head() == 1


def test_a_draft_has_one_time(store):
    before = time.time()
    first, second = store.write(lambda draft: (draft.now, draft.now), by=ALICE).result().result
    assert before <= first == second <= time.time()


def test_tenants_and_spaces_are_apart(store):
    put(store, {b"k": b"alice"})
    put(store, {b"k": b"bob"}, by=BOB)
    assert (contents(store), contents(store, BOB)) == ({b"k": b"alice"}, {b"k": b"bob"})
    with store.read(ALICE.tenant) as snapshot:
        assert snapshot.get(Space.BLOCK, b"k") is None
        assert list(snapshot.scan(Space.BLOCK, reverse=True)) == []


def test_a_snapshot_and_the_feed_stand_still(store):
    put(store, {b"a": b"1", b"b": b"1"})
    feed = store.changes(0)
    next(feed)
    with store.read(ALICE.tenant) as snapshot:
        put(store, {b"b": b"2"})
        assert (snapshot.revision, snapshot.get(SPACE, b"b")) == (1, b"1")
        assert contents(store)[b"b"] == b"2"
    assert list(feed) == [Change(SPACE, ALICE.tenant, b"b", b"1", 1)]


def test_a_read_inside_decide_sees_only_what_is_committed(store):
    put(store, {b"k": b"old"})

    def decide(draft):
        draft.put(SPACE, b"k", b"new")
        return contents(store)

    assert store.write(decide, by=ALICE).result().result == {b"k": b"old"}


def test_a_write_that_changes_nothing_takes_no_revision(store):
    def there_and_back(draft):
        putting({b"k": None, b"new": b"x"})(draft)
        putting({b"k": b"v", b"new": None})(draft)

    put(store, {b"k": b"v"})
    assert put(store, {b"k": b"v", b"absent": None}).revision == 1
    assert store.write(there_and_back, by=ALICE).result().revision == 1
    assert list(store.changes(0)) == [Change(SPACE, ALICE.tenant, b"k", b"v", 1)]


@pytest.mark.parametrize("error", [ConflictError("no"), SystemExit(), asyncio.CancelledError()])
def test_a_failing_decide_spares_its_batch_and_its_once_key(store, error):
    def failing(draft):
        draft.put(SPACE, b"bad", b"x")
        raise error

    with writer_held(store):
        first = store.write(putting({b"a": b"1"}), by=ALICE)
        failed = store.write(failing, by=ALICE, once="turn")
        last = store.write(putting({b"b": b"2"}), by=ALICE, once="turn")
    assert failed.exception() is error
    assert (first.result(), last.result()) == (Receipt(1, None), Receipt(2, None))
    assert contents(store) == {b"a": b"1", b"b": b"2"}


def test_once_makes_a_retry_a_no_op_per_tenant_and_across_restarts(open_store):
    once = "private words \ud800" * 100
    with closing(open_store()) as store:
        with writer_held(store):
            twins = [store.write(putting({b"k": b"1"}), by=ALICE, once=once) for _ in range(2)]
        assert [twin.result().repeated for twin in twins] == [False, True]
    with closing(open_store()) as store:
        assert put(store, {b"k": b"2"}, once=once) == Receipt(1, None, repeated=True)
        assert not put(store, {b"k": b"3"}, by=BOB, once=once).repeated
        assert contents(store) == {b"k": b"1"}
        assert not any(b"private" in change.key for change in store.changes(0))


def test_once_is_spent_even_if_its_write_found_nothing_to_change(store):
    put(store, {b"k": b"1"})
    put(store, {b"k": b"1"}, once="turn")
    put(store, {b"k": b"2"})
    assert put(store, {b"k": b"1"}, once="turn").repeated
    assert contents(store) == {b"k": b"2"}


def test_a_cancelled_wait_still_writes(store):
    async def give_up(future):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(future), 0.001)

    with writer_held(store):
        future = store.write(putting({b"k": b"v"}), by=ALICE)
        assert not future.cancel()
        asyncio.run(give_up(future))
    assert future.result().revision == 1
    assert contents(store) == {b"k": b"v"}


def test_concurrent_writes_are_serial(store):
    def increment(draft):
        draft.put(SPACE, b"n", b"%d" % (int(draft.get(SPACE, b"n") or 0) + 1))

    with ThreadPoolExecutor(8) as pool:
        futures = list(pool.map(lambda _: store.write(increment, by=ALICE), range(600)))
    assert sorted(future.result().revision for future in futures) == list(range(1, 601))
    assert contents(store) == {b"n": b"600"}


@pytest.mark.parametrize("reverse", [False, True])
def test_a_draft_may_be_edited_while_it_is_scanned(store, reverse):
    keys = [b"%04d" % number for number in range(1000)]
    put(store, dict.fromkeys(keys, bytes(200)))
    order = sorted(keys, reverse=reverse)
    following = dict(zip(order[::2], order[1::2], strict=True))

    def decide(draft):
        seen = []
        for key, *_ in draft.scan(SPACE, reverse=reverse):
            seen.append(key)
            putting({key: None, following[key]: None, key + b"+": b"", b"!" + key: b""})(draft)
        return seen

    assert store.write(decide, by=ALICE).result().result == order[::2]
    assert set(contents(store)) == {new for key in following for new in (key + b"+", b"!" + key)}


def test_a_huge_write_is_one_revision(store):
    cells = {number.to_bytes(4): b"%d" % number for number in range(100_000)}
    assert put(store, cells).revision == 1
    assert {change.key: change.value for change in store.changes(0)} == cells


def test_the_longest_key_works_and_a_longer_one_is_refused(store):
    longest = b"\xff" * 494
    put(store, {longest: b"v"})
    with pytest.raises(TooLargeError, match="494"):
        put(store, {longest + b"x": b"v"})
    with store.read(ALICE.tenant) as snapshot:
        assert list(snapshot.scan(SPACE, reverse=True)) == [Cell(longest, b"v", 1)]
        assert snapshot.get(SPACE, longest * 2) is None


def test_close_commits_what_is_queued_and_refuses_more(open_store):
    store = open_store()
    futures = [store.write(putting({b"%d" % n: b""}), by=ALICE) for n in range(600)]
    store.close()
    store.close()
    assert all(future.done() for future in futures)
    with pytest.raises(StoreError, match="closed"):
        put(store, {b"late": b""})
    with pytest.raises(StoreError):
        contents(store)
    with closing(open_store()) as reopened:
        assert len(contents(reopened)) == 600
