"""A migration or a commit that is killed leaves what was there before."""

import os
import secrets
import shutil
import signal
import subprocess
import sys

import lmdb
import pytest

from dume.portable.backup_file import open_backup
from tests.compatibility.samples import FOLDER
from tests.portable.homes import Home
from tests.support.gateway import SETTING_PREFIXES

RELEASED = FOLDER / "store1-backup1-export1"
_DYING = """
import os, signal, sys
import {module} as module
from dume.surfaces.cli.main import run

def dying(*arguments, work=module.{name}):
    work(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)

module.{name} = dying
run(sys.argv[1:])
"""


def killed_after(module, name, dume, *arguments):
    """Runs a command that dies once that function has first done its work."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(SETTING_PREFIXES)}
    script = _DYING.format(module=module, name=name)
    done = subprocess.run([sys.executable, "-c", script, *arguments], env=inherited | dume.env)
    assert done.returncode == -signal.SIGKILL


def raw_store(home):
    with lmdb.open(str(home / "store"), max_dbs=16, readonly=True) as env, env.begin() as txn:
        tables = {name: env.open_db(name, txn, create=False) for name, _ in txn.cursor()}
        return {name: list(txn.cursor(table)) for name, table in tables.items()}


def raw_database(postgres, url):
    names = postgres.run("SELECT tablename FROM pg_tables WHERE tablename LIKE 'dume%'", url)
    return {
        name: postgres.run(f"SELECT t::text FROM {name.decode()} t ORDER BY 1", url)
        for (name,) in names
    }


def test_a_killed_migration_leaves_the_old_home_whole(tmp_path):
    shutil.unpack_archive(RELEASED / "home.zip", tmp_path)
    before, dume = raw_store(tmp_path), Home(tmp_path)
    killed_after("dume.store.migrations", "set_format", dume, "state")
    assert raw_store(tmp_path) == before
    assert dume.ok("get", "DB") == "postgres\n"
    assert raw_store(tmp_path) != before


def test_a_killed_migration_leaves_the_old_database_whole(tmp_path, postgres):
    name, dume = f"killed_{secrets.token_hex(6)}", Home(tmp_path)
    postgres.run(f"CREATE DATABASE {name}")
    url = dume.env["DUME_DATABASE_URL"] = f"{postgres.url.rpartition('/')[0]}/{name}"
    postgres.run((RELEASED / "postgres.sql").read_text("utf-8"), url)
    before = raw_database(postgres, url)
    killed_after("dume.store.postgres.tables", "put_rows", dume, "state")
    assert raw_database(postgres, url) == before
    assert dume.ok("get", "DB") == "postgres\n"
    assert raw_database(postgres, url) != before
    assert saved_cells(tmp_path / "before-upgrade/format-1.zip")
    dume.ok("check")


@pytest.mark.parametrize("command", [("undo",), ("import", str(RELEASED / "export.jsonl"))])
def test_a_killed_commit_of_every_kind_leaves_none_of_it(tmp_path, command):
    dume = Home(tmp_path)
    dume.ok("set", "FIRST=1")
    if command == ("undo",):
        dume.ok("import", RELEASED / "export.jsonl")
    before = raw_store(tmp_path)
    killed_after("dume.records.edit", "save_entry", dume, *command)
    assert raw_store(tmp_path) == before
    dume.ok(*command)
    assert ("tea" in dume.ok("export", "-")) == (command != ("undo",))
    dume.ok("check")


def test_an_undo_does_not_pass_over_an_old_write_of_another_kind(tmp_path):
    shutil.unpack_archive(RELEASED / "home.zip", tmp_path)
    dume = Home(tmp_path)
    assert dume.error("undo", "--tenant", "acme")["code"] == "not_undoable"
    assert dume.ok("get", "DB", "--tenant", "acme") == "oracle\n"
    assert "redis" in dume.ok("undo", "--entity", "Project-Alpha")


def released_home(folder):
    shutil.unpack_archive(RELEASED / "home.zip", folder)
    return Home(folder), folder / "before-upgrade/format-1.zip"


def saved_cells(path):
    with open_backup(path) as backup:
        assert (backup.manifest.version, backup.manifest.store_format) == (1, 1)
        return list(backup.cells())


def test_a_migration_leaves_the_backup_that_the_release_would_have_made(tmp_path, caplog):
    dume, way_back = released_home(tmp_path)
    dume.ok("set", "DB=mysql")
    assert str(way_back) in caplog.text
    assert saved_cells(way_back) == saved_cells(RELEASED / "backup.zip")


def test_a_home_that_cannot_be_backed_up_is_not_migrated(tmp_path):
    dume, way_back = released_home(tmp_path)
    way_back.parent.write_text("in the way")
    before = raw_store(tmp_path)
    assert "was not converted" in dume.error("state")["message"]
    assert raw_store(tmp_path) == before


@pytest.mark.parametrize("erasing", ["forget --keys DB", "purge"])
def test_that_backup_does_not_outlast_an_erasure(tmp_path, erasing):
    dume, way_back = released_home(tmp_path)
    for harmless in ("forget --keys DB --dry-run", "forget --keys NO_SUCH_KEY", "bin empty"):
        dume(*harmless.split())
    assert way_back.exists()
    dume.ok(*erasing.split())
    assert not way_back.exists()
