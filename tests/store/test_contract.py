"""What every authority must do."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from dume.core.errors import ConflictError, InvalidError, LimitError, StoreError, TooLargeError
from dume.store.contract import KEPT_REVISIONS, Actor, Cell, CellChange, Once, Quota, Receipt
from dume.store.spaces import Space
from tests.support.cells import ALICE, BOB, SPACE, contents, put, putting, writer_held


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
    assert store.tenants() == sorted([ALICE.tenant, BOB.tenant])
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
    assert list(feed) == [CellChange(SPACE, ALICE.tenant, b"b", b"1", 1)]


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
    assert list(store.changes(0)) == [CellChange(SPACE, ALICE.tenant, b"k", b"v", 1)]


@pytest.mark.parametrize("error", [ConflictError("no"), SystemExit(), asyncio.CancelledError()])
def test_a_failing_decide_spares_its_batch_and_its_once_key(store, error):
    def failing(draft):
        draft.put(SPACE, b"bad", b"x")
        raise error

    with writer_held(store):
        first = store.write(putting({b"a": b"1"}), by=ALICE)
        failed = store.write(failing, by=ALICE, once=Once("turn"))
        last = store.write(putting({b"b": b"2"}), by=ALICE, once=Once("turn"))
    assert failed.exception() is error
    assert (first.result(), last.result()) == (Receipt(1, None), Receipt(2, None))
    assert contents(store) == {b"a": b"1", b"b": b"2"}


def test_once_makes_a_retry_a_no_op_per_tenant_and_across_restarts(open_store):
    once = "private words \ud800" * 100
    with closing(open_store()) as store:
        with writer_held(store):
            twins = [
                store.write(putting({b"k": b"1"}), by=ALICE, once=Once(once)) for _ in range(2)
            ]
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


def test_a_write_that_outgrows_the_map_is_made_once(open_store):
    def append(draft):
        draft.put(SPACE, b"log", (draft.get(SPACE, b"log") or b"") + b"x")
        draft.put(SPACE, draft.revision.to_bytes(8), bytes(9000))

    with closing(open_store(map_size=1 << 16)) as store:
        for revision in range(1, 121):
            assert store.write(append, by=ALICE).result().revision == revision
        assert contents(store)[b"log"] == b"x" * 120


def test_stored_bytes_follow_each_entity_and_tenant(store):
    one, other = b"1" * 16, b"2" * 16
    put(store, {one + b"a": bytes(1000), other: bytes(50)})
    put(store, {one + b"a": bytes(400)})
    overhead = 8 + 1 + 16 + 8  # the tenant, the space, the entity and the revision
    assert store.stored_bytes(ALICE.tenant, one) == overhead + 1 + 400
    assert store.stored_bytes(ALICE.tenant) == 2 * overhead + 1 + 450
    put(store, {one + b"a": None, other: None})
    assert store.stored_bytes(ALICE.tenant) == store.stored_bytes(BOB.tenant) == 0


@pytest.mark.parametrize("entity", [b"", b"1" * 16])
def test_a_quota_refuses_only_growth_past_it(store, entity):
    key, limited = b"1" * 16, Actor(ALICE.tenant, "rest", Quota(1000, entity))
    put(store, {key: bytes(900)}, by=limited)
    with pytest.raises(LimitError, match="1,000 bytes"):
        put(store, {key + b"more": bytes(100)}, by=limited, once="turn")
    assert contents(store) == {key: bytes(900)}
    put(store, {key: bytes(5000)})
    assert not put(store, {key: bytes(4999)}, by=limited, once="turn").repeated


def test_a_load_is_an_ordinary_change_to_followers(store):
    put(store, {b"gone": b"1", b"same": b"1", b"changed": b"1"})
    put(store, {b"k": b"bob"}, by=BOB)
    dump, size = list(store.dump()), store.stored_bytes(ALICE.tenant)
    put(store, {b"gone": None, b"changed": b"22", b"a": b"new", b"z": b"new"})
    assert store.load(lambda: dump, 2) == store.head() == 4
    assert {change.key: change.value for change in store.changes(3)} == {
        b"gone": b"1", b"changed": b"1", b"a": None, b"z": None,
    }  # fmt: skip
    assert [each[:4] for each in store.dump()] == [each[:4] for each in dump]
    assert store.stored_bytes(ALICE.tenant) == size


def test_a_load_into_a_new_store_keeps_revisions(store):
    dump = [
        CellChange(SPACE, ALICE.tenant, b"a", b"1", 70),
        CellChange(SPACE, ALICE.tenant, b"b", b"", 3),
    ]
    assert store.load(lambda: dump, 75) == 76
    assert (list(store.dump()), list(store.changes(0))) == (dump, dump[::-1])


def test_a_load_that_fails_changes_nothing(store):
    put(store, {b"a": b"1", b"b": b"1", b"c": b"1"})
    before = list(store.changes(0))
    with pytest.raises(InvalidError, match="out of order"):
        store.load(lambda: before[:0:-1], 1)
    assert list(store.changes(0)) == before
    assert put(store, {b"d": b"1"}).revision == 2


def test_old_tombstones_leave_the_feed_and_live_cells_stay(store):
    put(store, {b"old": b"1", b"recent": b"1", b"kept": b"1"})
    put(store, {b"old": None})
    put(store, {b"recent": None})
    dump = list(store.dump())
    assert store.load(lambda: dump, KEPT_REVISIONS + 1) == KEPT_REVISIONS + 2
    assert [change.key for change in store.changes(0)] == [b"kept", b"recent"]
    put(store, {b"old": b"again"})
    assert [change.key for change in store.changes(0)] == [b"kept", b"old"]
