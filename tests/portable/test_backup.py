import json
import os
import shutil
import threading
import zipfile
from contextlib import closing

import pytest

from dume.access.grant import authenticate
from dume.core.errors import InvalidError
from dume.core.names import Entity
from dume.portable.backup import write_backup
from dume.portable.backup_file import open_backup
from dume.portable.restore import Restore
from dume.store.contract import Actor, tenant_named
from dume.store.local import LocalStore
from dume.store.spaces import Space
from tests.portable.homes import DEFAULT, Home
from tests.support import chat
from tests.support.changes import records_of
from tests.support.cli import Cli
from tests.support.gateway import wait_until

BY = Actor(tenant_named("default"), "cli")


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def other(tmp_path):
    return Home(tmp_path / "other")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.zip"


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    home = Home(folder / "home")
    home.ok("set", "db", "postgres")
    (home.home / "dume.toml").write_text("state_budget = 400\n")
    home.ok("backup", folder / "sample.zip")
    return folder / "sample.zip"


def cells(home):
    with home.store() as store:
        return list(store.dump())


def copies(home):
    return {p.relative_to(home.home): p.read_text() for p in home.home.glob("assets/**/*.md")}


def rewritten(source, target, members=None, **manifest):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        found = {name: old.read(name) for name in old.namelist()}
        found["manifest.json"] = json.dumps(json.loads(found["manifest.json"]) | manifest)
        for name, content in (found | (members or {})).items():
            if content is not None:
                new.writestr(name, content)
    return target


def keys(home):
    return {key["name"]: key["revoked"] for key in home.json("keys", "list")["keys"]}


def test_a_new_home_gets_every_cell_file_and_copy(home, other, file):
    home.ok("set", "db", "postgres")
    home.remember("The deploy runs on Fridays.")
    home.ok("handoff", "Wrote the parser", "Test it", "--tenant", "Acme Inc")
    home.ok("cards", "ingest", '{"id": 7, "title": "Use LMDB"}')
    home.ok("keys", "create", "--name", "ci")
    (home.home / "packs").mkdir()
    own = {"dume.toml": "rules_budget = 400\n", "packs/Café mine.JSON": '{"opcodes": []}'}
    for name, text in {**own, "packs/notes.txt": ""}.items():
        (home.home / name).write_text(text)
    made = home.json("backup", file)
    assert (made["cells"], made["files"], made["current"]) == (len(cells(home)), list(own), True)
    assert made["notes"] == ["packs/notes.txt was left out: it is no pack."]
    assert os.name != "posix" or file.stat().st_mode & 0o777 == 0o600
    assert other.json("restore", file)["safety_copy"] is None
    assert cells(other) == cells(home)
    assert copies(other) == copies(home) and len(copies(home)) == 4
    assert {name: (other.home / name).read_text() for name in own} == own
    assert "Fridays" in other.ok("search", "deploy") and other.ok("check")


def test_format_1_stays_readable(home, file):
    cell = tenant_named("default") + bytes.fromhex("2d 0000000000000003 0001 00000002") + b"k/v"
    manifest = {"format": "dume-backup", "version": 1, "store_format": 1, "head": 5, "cells": 1}
    manifest |= {"created": "2026-01-02T03:04:05Z", "files": [], "asset_folders": [], "new": 1}
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        archive.writestr("cells.bin", cell)
    assert home.ok("restore", file) == "Restored 1 cells, as of 2026-01-02 03:04 UTC.\n"
    assert cells(home) == [(Space.INGEST_ROOT, tenant_named("default"), b"k", b"/v", 3)]
    assert home.revision == 6


def test_a_backup_replaces_a_file_only_when_forced_and_whole(home, file, tmp_path):
    file.write_text("mine")
    assert home.error("backup", file)["code"] == "file_exists"
    for place in (tmp_path, tmp_path / "absent/b.zip", "", "-"):
        assert home.error("backup", place, "--force")["code"] == "invalid_request"
    with home.store() as store:
        store.dump = lambda: map(int, "x")
        with pytest.raises(ValueError):
            write_backup(store, home.home, file)
    assert file.read_text() == "mine" and not list(tmp_path.glob(".*"))
    assert "holds no data" in home("backup", file, "--force").err and zipfile.is_zipfile(file)


def test_an_emptied_home_does_not_replace_its_backup(home, sample, file):
    shutil.copy(sample, file)
    assert home.error("backup", file, "--force")["code"] == "home_empty"
    assert file.read_bytes() == sample.read_bytes()


def test_a_backup_beside_a_writer_is_one_snapshot(home, file):
    def decide(draft):
        for key in range(500):
            draft.put(Space.CHUNK, key.to_bytes(20), b"%d" % draft.revision)

    def write():
        while not stop.is_set():
            store.write(decide, by=BY).result()

    stop, seen = threading.Event(), set()
    with home.store() as store:
        store.write(decide, by=BY).result()
        (writer := threading.Thread(target=write)).start()
        try:
            while len(seen) < 4:
                write_backup(store, home.home, file)
                with open_backup(file) as backup:
                    (value,) = {cell.value for cell in backup.cells()}
                seen.add(value)
        finally:
            stop.set()
            writer.join()


def test_data_is_replaced_only_on_request_and_can_be_had_back(home, sample):
    home.ok("set", "db", "sqlite")
    (home.home / "dume.toml").write_text("# mine\n")
    assert home.error("restore", sample, stdin="y\n")["code"] == "not_confirmed"
    assert home.ok("get", "db") == "sqlite\n"
    done = home.json("restore", sample, "--yes")
    assert home.ok("get", "db") == "postgres\n"
    assert (home.home / "dume.toml").read_text() == "# mine\n"
    assert (home.home / "dume.toml.restored").read_text() == "state_budget = 400\n"
    assert any("dume.toml.restored" in note for note in done["notes"])
    home.ok("restore", done["safety_copy"], "--yes")
    assert home.ok("get", "db") == "sqlite\n" and home.ok("check")


def test_the_safety_copy_has_a_write_made_at_the_last_moment(home, sample):
    home.ok("set", "db", "sqlite")
    with home.store() as store, open_backup(sample) as backup:

        def load_after_a_write(*arguments, load=store.load):
            store.write(lambda draft: draft.put(Space.CHUNK, b"k", b"late"), by=BY).result()
            return load(*arguments)

        store.load = load_after_a_write
        (job := Restore(records_of(store), home.home, backup, add_keys=False)).load_cells()
    with open_backup(job.safety_copy) as copy:
        assert b"late" in {cell.value for cell in copy.cells()}


def test_settings_that_lead_elsewhere_are_set_aside(home, sample, file):
    rewritten(sample, file, {"files/dume.toml": 'database_url = "postgresql:///old"'})
    assert "sets database_url" in home("restore", file).err
    assert [path.name for path in home.home.glob("dume.toml*")] == ["dume.toml.restored"]


def test_keys_never_open_up(home, sample, file):
    old = home.json("keys", "create", "--name", "old")
    home.ok("backup", file)
    home.ok("keys", "revoke", old["id"])
    home.ok("keys", "create", "--name", "new")
    for backup in (file, sample):  # the sample has no keys
        home.ok("restore", backup, "--yes", "--add-keys")
        assert keys(home) == {"old": True, "new": False}
    home.ok("keys", "clear", "--yes")
    home.ok("keys", "create", "--name", "third")
    assert "--add-keys" in home("restore", file, "--yes").err and keys(home) == {"third": False}
    home.ok("restore", file, "--yes", "--add-keys")
    assert keys(home) == {"old": False, "third": False}


@pytest.mark.parametrize("earlier", [(), ("--personal", "ana")])
def test_a_personal_entity_that_is_newer_than_the_backup_stays_its_keys(home, file, earlier):
    colleague = home.json("keys", "create", *earlier)["key"]
    home.ok("backup", file)
    bens = home.json("keys", "create", "--personal", "ben")["key"]

    home.ok("restore", file, "--yes")

    with closing(LocalStore(home.home / "store")) as store:
        other, own = (authenticate(store, [key], key_required=True) for key in (colleague, bens))
    assert own.reaches(Entity.named("ben")) and not other.reaches(Entity.named("ben"))
    assert own.reaches(Entity.named("ana")) == (not earlier)


def test_a_removed_store_leaves_no_stale_index(home, file):
    home.remember("Apples are green.")
    home.ok("backup", file)
    home.remember("Pears are ripe.")
    home.remember("Figs are sweet.")
    home.ok("search", "pears")
    shutil.rmtree(home.home / "store")
    home.ok("restore", file)
    home.remember("Plums are blue.")
    assert "Plums" in home.ok("search", "plums") and home.ok("check")


@pytest.mark.parametrize(
    ("changes", "code", "cause"),
    [
        ({"version": 2, "head": "changed"}, "backup_too_new", "backup format 2"),
        ({"store_format": 99}, "backup_too_new", "store format 99"),
        ({"format": "other"}, "not_a_backup", "manifest.json"),
        ({"members": {"manifest.json": None}}, "not_a_backup", "manifest.json"),
        ({"members": {"cells.bin": None}}, "backup_damaged", "cells.bin is missing"),
        ({"members": {"cells.bin": b"short"}}, "backup_damaged", "cut short"),
        ({"members": {"cells.bin": b""}}, "backup_damaged", "it has 0 of"),
        ({"version": "1"}, "backup_damaged", "$.version"),
        ({"members": {"manifest.json": "{}", "cells.bin": None}}, "not_a_backup", "manifest.json"),
        ({"head": 0}, "backup_damaged", "out of range"),
        ({"asset_folders": [".."]}, "backup_damaged", "asset_folders"),
        *(
            ({"files": [name], "members": {f"files/{name}": ""}}, "backup_damaged", "$.files")
            for name in ("../x.toml", "packs/../../x.toml", "packs/..\\x.toml", "store/data.mdb")
        ),
    ],
)
def test_an_unfit_archive_changes_nothing(home, sample, file, changes, code, cause):
    error = home.error("restore", rewritten(sample, file, **changes), "--yes")
    assert error["code"] == code and cause in error["message"]
    assert list(file.parent.iterdir()) == [file]


def test_other_files_are_named_for_what_they_are(home, file):
    assert "does not exist" in home.error("restore", file)["message"]
    for content, cause in ((b"", "it is empty"), (b'{"type": "memory"}\n', "dume import")):
        file.write_bytes(content)
        assert cause in home.error("restore", file)["message"]


def test_no_cut_or_changed_byte_is_misread(sample, file):
    def read(content):
        file.write_bytes(content)
        try:
            with open_backup(file) as backup:
                return backup.manifest, list(backup.cells()), backup.file("dume.toml")
        except InvalidError as error:
            return error.code

    whole = sample.read_bytes()
    refusals, right = ("backup_damaged", "not_a_backup"), read(whole)
    assert right not in refusals
    for at in range(2, len(whole), 9):
        assert read(whole[:at]) == "backup_damaged"
    for at, byte in enumerate(whole):
        assert read(whole[:at] + bytes([byte ^ 1 << at % 8]) + whole[at + 1 :]) in (
            right,
            *refusals,
        )


def test_a_running_server_serves_the_restored_state(new_gateway, upstream, file):
    gateway = new_gateway()
    cli, entity = Cli(gateway.home), gateway.entity("default")
    (stale := gateway.home / "assets/default" / DEFAULT.uuid).mkdir(parents=True)
    (stale / "status_block.md").write_text("of a store that is gone")
    gateway.start()
    wait_until(lambda: not stale.exists())

    def recalled():
        found = entity.post("/api/recall", json={"query": "deploy"}).json()["results"]
        return [each["content"] for each in found]

    entity.set(db="postgres")
    cli.ok("remember", "We deploy on Fridays.", "--key", "day")
    cli.ok("backup", file)
    entity.set(db="sqlite", region="mars")
    cli.ok("remember", "We deploy on Mondays.", "--key", "day")
    cli.ok("handoff", "Moved to Olympus", "Unpack")
    entity.chat("When do we deploy?")
    later = ("sqlite", "mars", "Mondays", "Olympus")
    assert all(word in upstream.last.prompt for word in later)
    assert recalled() == ["We deploy on Mondays."]
    with gateway.http.stream("GET", "/api/events") as stream:
        cli.ok("restore", file, "--yes")
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line[:5] == "data:")
        assert any(event["type"] == "MEMORY_CHANGE" for event in events)
    assert (entity.state(), recalled()) == ({"DB": "postgres"}, ["We deploy on Fridays."])
    entity.chat("When do we deploy?", chat.assistant("OK"), "Sure?")
    assert "DB=postgres" in upstream.last.prompt
    assert not any(word in upstream.last.prompt for word in later)
    assert not copies(cli) and "Traceback" not in gateway.logs

    # Nothing but a new epoch takes a handoff out of a pinned conversation.
    cli.ok("backup", file, "--force")
    cli.ok("handoff", "Moved to Olympus", "Unpack")
    entity.chat("Hello")
    assert "Olympus" in upstream.last.prompt
    cli.ok("restore", file, "--yes")
    entity.chat("Hello", chat.assistant("OK"), "Sure?")
    assert "Olympus" not in upstream.last.prompt
