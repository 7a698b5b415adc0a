"""No hole or missing page in a mapped file ends a process with a bus error."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import lmdb
import pytest

from dume.core.errors import StoreError, StoreFullError
from dume.store.contract import Actor, tenant_named
from dume.store.conversation_cache import ConversationCache
from dume.store.local import LocalStore
from dume.store.mapping import used_bytes
from dume.store.spaces import Space

pytestmark = [
    pytest.mark.capped,
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's mounts and signals"),
]

TENANT = tenant_named("default")
KEY = bytes(16)
STOPS_BEFORE_IT_MAPS = """
import signal, sys, lmdb
from pathlib import Path
from dume.store.conversation_cache import ConversationCache
def stop_once(*arguments, usual=lmdb.open, **options):
    lmdb.open = usual
    signal.raise_signal(signal.SIGSTOP)
    return usual(*arguments, **options)
lmdb.open = stop_once
ConversationCache(Path(sys.argv[1])).put({b"theirs": b"1"})
"""
OPENS_THE_STORE = """
import sys
from pathlib import Path
from dume.core.errors import StoreError
from dume.store.local import LocalStore
try:
    LocalStore(Path(sys.argv[1])).close()
except StoreError as error:
    print(error.message)
"""
WRITES_A_LOG = """
import sys
from pathlib import Path
from dume.core.errors import StoreFullError
from dume.store.sqlite_file import SqliteFile
disk = Path(sys.argv[1])
file = SqliteFile("It", disk / "index/a/b", "CREATE TABLE notes(text)", ["journal_mode = WAL"], 1)
def add():
    file.use(lambda db: db.execute("INSERT INTO notes VALUES (1)"))
    file.close()
add()
while print("idle", flush=True) or sys.stdin.readline():
    try:
        add()
    except StoreFullError:
        print("full", end=" ")
"""


@contextmanager
def about_to_map(path):
    """Another process, which has made the cache's files. It has to end well once it goes on."""
    with subprocess.Popen([sys.executable, "-c", STOPS_BEFORE_IT_MAPS, path]) as other:
        try:
            os.waitid(os.P_PID, other.pid, os.WSTOPPED)
            yield other
            other.send_signal(signal.SIGCONT)
            assert other.wait() == 0
        finally:
            other.kill()


def refusal_to_open(path):
    command = [sys.executable, "-c", OPENS_THE_STORE, path]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def save(path, value):
    with closing(LocalStore(path)) as store:
        actor = Actor(TENANT, "cli")
        store.write(lambda draft: draft.put(Space.BLOCK, KEY, value), by=actor).result()


def saved(path):
    with closing(LocalStore(path)) as store, store.read(TENANT) as snapshot:
        return snapshot.get(Space.BLOCK, KEY)


def test_the_cache_is_thrown_away_on_a_full_disk_while_another_process_opens_it(small_disk):
    path = small_disk.path / "pins"
    with closing(ConversationCache(path)) as cache:
        cache.put({b"ours": b"old"})
        with about_to_map(path):
            small_disk.fill()
            cache.put({b"ours": bytes(1 << 20)})
            small_disk.fill()

        small_disk.free()
        assert cache.get(b"ours") is None
        cache.put({b"ours": b"new"})
        assert cache.get(b"ours") == b"new"


def test_new_data_never_gets_a_lock_file_that_is_in_use(tmp_path):
    with closing(ConversationCache(tmp_path)) as cache:
        cache.put({b"ours": b"old"})
        in_use = (tmp_path / "lock.mdb").stat()
        with about_to_map(tmp_path):
            (tmp_path / "data.mdb").unlink()

        assert not os.path.samestat(in_use, (tmp_path / "lock.mdb").stat())
        assert (cache.get(b"ours"), cache.get(b"theirs")) == (None, b"1")


def test_a_process_suspended_as_it_opens_the_cache_is_waited_for_once(tmp_path, monkeypatch):
    with closing(ConversationCache(tmp_path)) as cache:
        with about_to_map(tmp_path) as other:
            assert cache.get(b"ours") is None
            with monkeypatch.context() as patch:
                patch.setattr(time, "sleep", lambda _: pytest.fail("it waited again"))
                cache.put({b"ours": b"lost"})
                assert f"Process {other.pid} " in cache.trouble

        cache.put({b"ours": b"2"})
        assert (cache.get(b"ours"), cache.get(b"theirs"), cache.trouble) == (b"2", b"1", "")


@pytest.mark.parametrize("size", [None, 1 << 17], ids=["missing", "all holes"])
def test_a_store_with_no_room_for_its_lock_file_says_so(small_disk, size):
    path = small_disk.path / "store"
    save(path, b"kept")
    (path / "lock.mdb").unlink()
    if size:
        with (path / "lock.mdb").open("wb") as copied:
            copied.truncate(size)
    small_disk.fill()

    assert "is full" in refusal_to_open(path)

    small_disk.free()
    assert saved(path) == b"kept"


def test_a_store_begun_on_a_nearly_full_disk_opens_once_there_is_room(small_disk):
    for pages in range(30, 40):  # the lock file takes 33, and the header 2
        path = small_disk.path / str(pages)
        small_disk.fill(but_pages=pages)
        with pytest.raises(StoreFullError):
            save(path, bytes(1 << 16))

        small_disk.free()
        save(path, b"kept")
        assert saved(path) == b"kept"


def test_a_store_that_was_cut_short_is_refused_and_left_as_it_is(tmp_path):
    save(tmp_path, bytes(1 << 16))
    data = tmp_path / "data.mdb"
    whole = data.read_bytes()
    data.write_bytes(whole[: 3 * 4096])

    assert "was cut short" in refusal_to_open(tmp_path)
    assert data.read_bytes() == whole[: 3 * 4096]

    data.write_bytes(whole[:4096])
    with pytest.raises(StoreError):
        saved(tmp_path)
    assert data.read_bytes() == whole[:4096]


def test_a_store_that_lacks_only_free_pages_opens(tmp_path):
    save(tmp_path, b"kept")
    with lmdb.open(str(tmp_path)) as env:
        for value in (bytes(1 << 16), b"1", b"2", b"3"):  # leaves free pages for the commit below
            with env.begin(write=True) as txn:
                txn.put(b"spare", value)
        with env.begin(write=True) as txn:  # pages that are freed at once are never written
            txn.put(b"brief", bytes(1 << 20))
            txn.delete(b"brief")
        assert (tmp_path / "data.mdb").stat().st_size < used_bytes(env)

    assert saved(tmp_path) == b"kept"


def test_an_index_with_no_room_for_its_shared_memory_says_so(small_disk):
    inside = ["nsenter", "--target", str(small_disk.keeper), "--user", "--mount"]
    command = [*inside, "--preserve-credentials", sys.executable, "-c", WRITES_A_LOG]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, small_disk.inside], **pipes) as writer:
        assert writer.stdout.readline() == "idle\n"
        for pages in (0, 1, 2, 3):  # it takes 8, and keeps those that it has got
            small_disk.fill(but_pages=pages)
            print(file=writer.stdin, flush=True)
            assert writer.stdout.readline() == "full idle\n"

        small_disk.free()
        assert writer.communicate("\n")[0] == "idle\n"
    assert writer.returncode == 0
