"""`dume purge`, `dume check` and `dume reindex`, on real homes and real damage."""

import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import lmdb
import pytest

from bench.common import operate
from dume.access.grant import OPEN_GRANT
from dume.core.names import Entity
from dume.ops.operation import Call
from dume.ops.table import OPERATIONS
from dume.runtime import Runtime
from dume.settings import Settings
from dume.store.contract import Actor
from dume.store.occupancy import occupy
from dume.store.spaces import Space
from tests.support.cli import Cli
from tests.support.gateway import wait_until

BY_NAME = {each.name: each for each in OPERATIONS}


def doing(runtime):
    call = Call(runtime, OPEN_GRANT, Entity.named("default"), "cli")

    def do(name, **given):
        return operate(BY_NAME[name], call, **given)

    return do


def bytes_of(home):
    return b"\n".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).lower()


def random_word(chance):
    return "".join(chance.choices("bcdfghjklmnpqrtvwxz", k=12))


def plant(do, word, chance):
    """Store the word in some way, and return what `forget` takes to erase it."""
    text = f"{word} " + "filler " * chance.choice([0, 3, 40, 700])
    match chance.randrange(7):
        case 0:
            do("set_register", opcode=f"k_{word}", value=text)
            do("set_register", opcode=f"k_{word}", value="later")
            return {"keys": [f"k_{word}"]}
        case 1:
            do("add_memories", memories=[{"content": each, "key": word} for each in (text, "b")])
            return {"keys": [word]}
        case 2:
            payload = {"id": f"INC-{word}", "title": word, "root_cause": text}
            do("ingest_enterprise", intake_type="incident", payload=payload)
            return {"ids": [f"INC-{word}"]}
        case 3:
            return {
                "ids": [f"handoff_{do('leave_handoff', summary=text, next_move=word).revision}"]
            }
        case 4:
            saved = do("record_workflow", title=word, trigger=word, move=f"{word} it")
            return {"ids": [saved.id]}
    id = do("remember", content=text, tags=[word], thread=word).id
    do("update_memory", id=id, content=f"now {text}")
    do("link_memories", from_id=id, to_id=do("remember", content="hub").id, label=word)
    return {"ids": [id]}


@pytest.mark.parametrize("seed", range(4))
def test_purge_leaves_no_trace_and_loses_nothing(tmp_path, seed):
    chance, dume = random.Random(seed), Cli(tmp_path)
    with Runtime(Settings(home=tmp_path)) as runtime:
        do = doing(runtime)
        words = [random_word(chance) for _ in range(60)]
        planted = {word: plant(do, word, chance) for word in words}
        for word in (gone := chance.sample(words, 30)):
            do("query", query=word)
            assert do("forget", **planted.pop(word)).forgotten
            assert do("query", query=word).count == 0
        revision = runtime.store.head()
    (tmp_path / "server.log").write_text(gone[0])
    (tmp_path / "telemetry").mkdir()
    (tmp_path / "telemetry/turns.db").write_text(gone[1])
    assert any(word.encode() in bytes_of(tmp_path / "store") for word in gone)
    assert dume.json("check")["faults"] == []
    dume.ok("purge")
    left = bytes_of(tmp_path)
    assert {word for word in words if word.encode() in left} == set(planted)
    assert dume.json("check")["faults"] == []
    assert dume.json("set", "db", "x")["event"]["revision"] > revision


def test_purge_after_forgetting_a_document_or_an_entity(tmp_path):
    dume, folder = Cli(tmp_path / "home"), tmp_path / "notes"
    folder.mkdir()
    (folder / "app.toml").write_text('animal = "zebrafinch"\n')
    (folder / "kept.md").write_text("A kestrel.")
    dume.ok("ingest", folder)
    assert "zebrafinch" in dume.ok("state")
    dume.ok("set", "pet", "wombat", "--entity", "quokka")
    found = dume.json("forget", "--query", "zebrafinch")["preview"][0]
    assert dume.json("forget", "--ids", found["id"])["forgotten"] == 1
    dume.ok("forget-entity", "quokka", "--entity", "quokka")
    dume.ok("purge")
    left = bytes_of(dume.home)
    assert [
        each for each in (b"zebrafinch", b"app.toml", b"wombat", b"quokka") if each in left
    ] == []
    assert "kept.md" in dume.ok("query", "kestrel") and "sound" in dume.ok("check")


def test_purge_names_the_safety_copy_of_a_restore(tmp_path):
    dume = Cli(tmp_path / "home")
    dume.ok("set", "DB", "postgres")
    dume.ok("backup", tmp_path / "backup")
    dume.ok("restore", tmp_path / "backup", "--yes")
    (copy,) = dume.home.glob("backups/*")
    assert f"{copy} was kept" in dume.ok("purge") and copy.exists()


def test_purge_removes_a_copy_that_a_crash_left(tmp_path):
    dume = Cli(tmp_path)
    for id in ("INC-1", "INC-2"):
        payload = f'{{"id": "{id}", "title": "of {id}"}}'
        dume.ok("cards", "ingest", payload, "--intake-type", "incident", "--tenant", "A B")
    [copy] = tmp_path.rglob("inc-1.md")
    text = copy.read_text()
    dume.ok("forget", "--ids", "INC-1", "--tenant", "A B")
    copy.write_text(text)
    dume.ok("purge")
    assert [path.name for path in tmp_path.rglob("*.md")] == ["inc-2.md"]


def test_purge_and_other_processes_keep_each_other_out(tmp_path, gateway):
    refusal = Cli(gateway.home).error("purge")
    assert refusal["code"] == "home_in_use" and str(gateway.process.pid) in refusal["message"]
    dume = Cli(tmp_path)
    with Runtime(Settings(home=tmp_path)):
        assert "home_in_use" in dume.process("purge").err
    with occupy(tmp_path / "store", alone=True):
        assert dume.error("set", "db", "x")["code"] == "purging"
    dume.ok("purge")


def test_a_killed_purge_loses_nothing(tmp_path):
    dume, copy = Cli(tmp_path), tmp_path / "store/compacting"
    with Runtime(Settings(home=tmp_path)) as runtime:

        def fill(draft):
            for number in range(40_000):
                draft.put(Space.ONCE, number.to_bytes(16), bytes(8))

        runtime.store.write(fill, by=Actor(OPEN_GRANT.tenant, "cli")).result()
    dume.ok("set", "db", "postgres")
    with subprocess.Popen(
        [sys.executable, "-m", "dume", "purge"], env=os.environ | dume.env
    ) as purge:
        wait_until((copy / "data.mdb").exists, timeout=60)
        purge.kill()
    assert dume.ok("get", "db") == "postgres\n"
    dume.ok("purge")
    assert not copy.exists() and dume.ok("get", "db") == "postgres\n"


@pytest.fixture
def dume(tmp_path):
    (tmp_path / "note.md").write_text("A kestrel.")
    dume = Cli(tmp_path / "home")
    dume.ok("ingest", tmp_path / "note.md")
    with Runtime(Settings(home=dume.home)) as runtime:
        do = doing(runtime)
        do("set_register", opcode="db", value="postgres")
        do("add_memories", memories=[{"content": f"{each} tea", "key": each} for each in "ab"])
        do("link_memories", from_id="a", to_id="b")
        do("query", query="tea")
    assert dume.json("check") == {"entities": 1, "faults": []}
    return dume


def faults(dume):
    result = dume("check")
    assert result.status == 1
    return result.out


@pytest.mark.parametrize(
    ("space", "spoil", "named"),
    [
        (Space.PAYLOAD, lambda raw: raw.replace(b"postgres", b"postgrez"), "match its payload"),
        (Space.PAYLOAD, lambda raw: None, "no payload"),
        (Space.REGISTER, lambda raw: raw[:9], "cannot be read"),
        (Space.BLOCK, lambda raw: raw.replace(b"postgres", b"postgrez", 1), "stored block"),
        (Space.ENTITY, lambda raw: raw.replace(b"registers\1", b"registers\2"), "counters"),
        (Space.PRIORITY, lambda raw: None, "priority"),
        (Space.KEY_NAME, lambda raw: None, "DB does not lead"),
        (Space.MEMORY, lambda raw: raw[:-3], "cannot be read"),
        (Space.MEMORY, lambda raw: None, "lost a memory"),
        (Space.MEMORY_KEY, lambda raw: None, "does not lead to it"),
        (Space.MEMORY_SAID, lambda raw: raw[::-1], "duplicates"),
        (Space.LINK, lambda raw: None, "one end only"),
        (Space.CHUNK, lambda raw: None, "0 chunks, not 1"),
        (Space.CONTENT, lambda raw: None, "lost its content"),
        (Space.FILE, lambda raw: None, "folders' counts"),
    ],
)
def test_check_names_a_damaged_cell(dume, space, spoil, named):
    def damage(draft):
        key, value, _ = next(draft.scan(space))
        draft.put(space, key, spoil(value)) if spoil(value) else draft.delete(space, key)

    with Runtime(Settings(home=dume.home)) as runtime:
        runtime.store.write(damage, by=Actor(OPEN_GRANT.tenant, "cli")).result()
    assert named in faults(dume)


def test_check_finds_a_damaged_feed_and_damaged_pages(dume):
    with lmdb.open(str(dume.home / "store"), max_dbs=8) as env:
        feed, page = env.open_db(b"feed"), env.stat()["psize"]
        with env.begin(write=True, db=feed) as txn:
            txn.delete(next(iter(txn.cursor()))[0])
    assert "missing from the change feed" in faults(dume)
    file = dume.home / "store/data.mdb"
    file.write_bytes(file.read_bytes()[: 2 * page].ljust(file.stat().st_size, b"\7"))
    result = dume.process("check")
    assert result.status == 1 and "file is damaged" in result.out


@pytest.mark.parametrize(
    "damage",
    ["DELETE FROM words", "DELETE FROM cells", "DELETE FROM words_data WHERE id > 10", None],
)
def test_reindex_mends_what_check_finds(dume, damage):
    [file] = dume.home.glob("index/*/*.sqlite3")
    if damage:
        with closing(sqlite3.connect(file)) as db, db:
            db.execute(damage)
    else:
        file.write_bytes(b"rubbish" * 999)
    assert "dume reindex" in faults(dume)
    assert dume.json("reindex") == {"entities": 1}
    assert "sound" in dume.ok("check") and "a tea" in dume.ok("query", "tea")
