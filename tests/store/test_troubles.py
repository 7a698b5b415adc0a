"""What a home reports of itself is true, and stops being reported with its cause."""

import asyncio
import shutil
import sqlite3
import time
from contextlib import closing
from unittest.mock import patch

import httpx
import pytest

from dume.core.errors import StoreFullError
from dume.runtime import Runtime
from dume.runtime.health import Health
from dume.settings import load_settings
from dume.store.local import LocalStore
from dume.store.sqlite_file import SqliteFile
from dume.store.write_lock import WriteLock, try_lock
from dume.surfaces.http.app import App


def test_workers_that_look_at_a_dead_holders_lock_do_not_take_each_other_for_it(tmp_path):
    path = tmp_path / "write.lock"
    with (
        closing(WriteLock(path, 10)) as killed,
        patch("time.time", return_value=time.time() - 60),
        patch("os.getpid", return_value=4_000_000),
    ):
        killed.acquire(10)

    with closing(WriteLock(path, 10)) as lock, path.open("rb") as other_look:
        assert lock.overdue() is None
        assert try_lock(other_look)
        assert lock.overdue() is None


def test_a_disk_that_reports_no_size_is_not_full(tmp_path):
    sizeless = shutil.disk_usage(tmp_path)._replace(total=0, used=0, free=0)
    with closing(LocalStore(tmp_path)) as store, patch("shutil.disk_usage", return_value=sizeless):
        assert store.trouble() is None


def test_the_cache_is_found_well_again_without_a_chat(tmp_path):
    obstacle = tmp_path / "pins" / "data.mdb"
    obstacle.mkdir(parents=True)
    with Runtime(load_settings(home=tmp_path)) as runtime:
        health = Health(runtime)
        runtime.cache.put({b"key": b"value"})
        assert [each.cause for each in health.now()] == ["cache-unusable"]

        obstacle.rmdir()
        assert health.now() == []


def test_ready_looks_at_the_disk_once_each_time(tmp_path):
    app = App(load_settings(home=tmp_path))

    async def ask_twice():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as http:
            return [(await http.get("http://localhost/ready")).status_code for _ in range(2)]

    with (
        app._runtime,
        patch("dume.runtime.health._FRESH_SECONDS", 60),
        patch("shutil.disk_usage", wraps=shutil.disk_usage) as look,
    ):
        assert (asyncio.run(ask_twice()), look.call_count) == ([200, 200], 2)


def test_an_index_with_no_room_is_a_full_disk(tmp_path):
    def fill(db: sqlite3.Connection):
        db.execute("INSERT INTO notes VALUES (zeroblob(1000000))")

    path = tmp_path / "index" / "tenant" / "entity.sqlite3"
    file = SqliteFile("The index", path, "CREATE TABLE notes(text)", ["max_page_count = 9"], 1)
    with pytest.raises(StoreFullError, match="Free some space"):
        file.use(fill)
