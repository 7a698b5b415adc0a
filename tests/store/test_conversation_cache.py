import os
import random
import shutil
import stat
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from dume.store.conversation_cache import ConversationCache

LIMIT = 1 << 20
ENTRIES = {b"key %d" % n: b"value %d" % n * 30 for n in range(200)}


@pytest.fixture
def clock():
    return SimpleNamespace(now=1e9)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scratch"


@pytest.fixture
def scratch(path, clock):
    with closing(
        ConversationCache(path, max_bytes=LIMIT, max_age=1000, clock=lambda: clock.now)
    ) as opened:
        yield opened


def test_first_stops_at_the_first_hit(scratch):
    scratch.put({b"b": b"", b"c": b"3"})
    keys = iter([b"", b"a", b"b", b"c"])
    assert scratch.first(keys) == (b"b", b"")
    assert list(keys) == [b"c"]
    assert scratch.first([]) is None


def test_an_entry_expires_unless_it_is_put_again(scratch, clock):
    scratch.put({b"a": b"1", b"b": b"2"})
    clock.now += 600
    scratch.put({b"b": b"2"})
    clock.now += 600
    assert scratch.first([b"a", b"b"]) == (b"b", b"2")


def test_expired_entries_leave_the_file(scratch, clock):
    scratch.put(ENTRIES)
    clock.now += 2000
    for n in range(4):
        scratch.put({b"new": b"%d" % n})
    clock.now -= 2000
    assert scratch.first(ENTRIES) is None


def test_putting_what_is_there_commits_nothing(scratch, path, clock):
    scratch.put(ENTRIES)
    before = (path / "data.mdb").read_bytes()
    clock.now += 10
    scratch.put(ENTRIES)
    assert (path / "data.mdb").read_bytes() == before


def test_drop_takes_only_its_prefix(scratch):
    keys = [b"a", b"b", b"b1", b"b\xff", b"c"]
    scratch.put(dict.fromkeys(keys, b"v"))
    scratch.drop(b"b")
    assert [key for key in keys if scratch.get(key)] == [b"a", b"c"]
    scratch.drop(b"")
    assert scratch.first(keys) is None


@pytest.mark.parametrize("sizes", [[20], [3000], [10, 500, 9000, 60_000]])
def test_the_oldest_go_first_and_the_file_stays_bounded(scratch, path, sizes, caplog):
    rng = random.Random(1)
    entries = {}
    while sum(len(value) + 100 for value in entries.values()) < 3 * LIMIT:
        items = {rng.randbytes(32): bytes(rng.choice(sizes)) for _ in range(2000 // max(sizes) + 1)}
        scratch.put(items)
        entries |= items
    kept = [scratch.get(key) == value for key, value in entries.items()]
    assert kept == sorted(kept) and not kept[0]
    assert sum(kept) > len(kept) / 20
    assert (path / "data.mdb").stat().st_size <= LIMIT
    assert not caplog.records


def test_what_cannot_fit_is_a_miss_and_never_its_old_value(scratch):
    scratch.put({b"a": b"old", b"b": b"kept"})
    scratch.put({b"a": bytes(2 * LIMIT), b"k" * 600: b"v"})
    assert scratch.first([b"a", b"k" * 600, b"b"]) == (b"b", b"kept")


DAMAGE = {
    "garbage": lambda data: random.Random(1).randbytes(len(data)),
    "empty": lambda data: b"",
    "cut in the header": lambda data: data[:100],
    "cut in half": lambda data: data[: len(data) // 2],
    "zeroed pages": lambda data: data[: len(data) // 2].ljust(len(data), b"\0"),
    "changed values": lambda data: data.replace(b"value", b"wrong"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_replaced(path, damage):
    with closing(ConversationCache(path)) as scratch:
        scratch.put(ENTRIES)
    (path / "data.mdb").write_bytes(damage((path / "data.mdb").read_bytes()))
    (path / "bystander").touch()
    with closing(ConversationCache(path)) as scratch:
        assert scratch.first(ENTRIES) is None
        scratch.put(ENTRIES)
        assert {key: scratch.get(key) for key in ENTRIES} == ENTRIES
    assert (path / "bystander").exists()


def test_a_large_file_is_walked_once_the_machine_has_restarted(path, caplog):
    with closing(ConversationCache(path)) as scratch:
        scratch.put({b"%d" % number: bytes(1500) for number in range(12_000)})
    with (path / "data.mdb").open("r+b") as file:
        file.seek(8 << 20)
        file.write(bytes(1 << 20))
    os.utime(path / "data.mdb", (0, 0))
    with closing(ConversationCache(path)) as scratch:
        assert scratch.get(b"0") is None
    assert "afresh" in caplog.text


def test_no_lost_page_crashes_the_process(path, spawn):
    script = """
        import logging, mmap
        from dume.store.conversation_cache import ConversationCache
        logging.disable()
        entries = {b"%d" % n: b"%d" % n * 60 for n in range(400)}
        scratch = ConversationCache(path)
        scratch.put(entries)
        scratch.close()
        sound = (path / "data.mdb").read_bytes()
        for start in range(0, len(sound), mmap.PAGESIZE):
            lost = sound[:start] + bytes(mmap.PAGESIZE) + sound[start + mmap.PAGESIZE :]
            (path / "data.mdb").write_bytes(lost)
            scratch = ConversationCache(path)
            assert all(scratch.get(key) in (None, value) for key, value in entries.items())
            scratch.close()
    """
    assert spawn(script, path).wait() == 0


LOSSES = {
    "directory": shutil.rmtree,
    "data": lambda path: (path / "data.mdb").unlink(),
    "truncated": lambda path: (path / "data.mdb").write_bytes(b""),
}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows protects open files")
@pytest.mark.parametrize("lose", LOSSES.values(), ids=LOSSES)
def test_processes_share_again_after_the_file_is_lost_in_use(scratch, path, spawn, lose):
    script = """
        from dume.store.conversation_cache import ConversationCache
        ConversationCache(path, clock=lambda: 1e9).put({b"theirs": b"1"})
    """
    scratch.put(ENTRIES)
    lose(path)
    assert scratch.first(ENTRIES) is None
    scratch.put({b"ours": b"2"})
    assert spawn(script, path).wait() == 0
    assert (scratch.get(b"theirs"), scratch.get(b"ours")) == (b"1", b"2")
    assert {stat.S_IMODE(file.stat().st_mode) for file in path.iterdir()} == {0o600}


def test_processes_that_start_together_lose_nothing(path, spawn):
    script = """
        from dume.store.conversation_cache import ConversationCache
        print("ready"), input()
        for home in range(20):
            scratch = ConversationCache(path / str(home))
            for n in range(10):
                scratch.put({f"{args[0]}{n}".encode(): b"v"})
            scratch.close()
    """
    children = [spawn(script, path, name) for name in "abc"]
    assert all(child.stdout.readline() for child in children)
    for child in children:
        print(file=child.stdin, flush=True)
    assert [child.wait() for child in children] == [0] * 3
    for home in range(20):
        with closing(ConversationCache(path / str(home))) as scratch:
            assert all(scratch.get(b"%c%d" % (name, n)) for name in b"abc" for n in range(10))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
def test_a_full_disk_is_only_a_miss(path, spawn):
    script = """
        import logging, resource
        from dume.store.conversation_cache import ConversationCache
        logging.disable()
        scratch = ConversationCache(path)
        scratch.put({b"k": b"old"})
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 18, resource.RLIM_INFINITY))
        scratch.put({b"k": bytes(1 << 20)})
        assert scratch.get(b"k") is None
        scratch.put({b"k": b"new"})
        assert scratch.get(b"k") == b"new"
    """
    assert spawn(script, path).wait() == 0
