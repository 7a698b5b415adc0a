import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

from dume.search.index import WHOLE_TENANT, Index
from dume.search.lexical import matches
from dume.search.projection import Words
from dume.store.contract import Actor, tenant_named
from dume.store.local import LocalStore
from dume.store.spaces import Space

TENANT, RED, BLUE = tenant_named("default"), b"r" * 16, b"b" * 16


class Home:
    def __init__(self, folder):
        self.store, self.folder = LocalStore(folder / "store"), folder / "index"
        self.index = self.another_index()

    def another_index(self, schema_suffix=""):
        words = Words({Space.CARD: bytes.decode})
        words.schema += schema_suffix
        return Index(self.folder, self.store, [words])

    def write(self, entity, cells, tenant=TENANT):
        def decide(draft):
            for key, text in cells.items():
                if text is None:
                    draft.delete(Space.CARD, entity + key.encode())
                else:
                    draft.put(Space.CARD, entity + key.encode(), text.encode())

        self.store.write(decide, by=Actor(tenant, "cli")).result()

    def search(self, entity, query, index=None):
        work = lambda db: list(matches(db, query, [Space.CARD]))  # noqa: E731
        return (index or self.index).use(TENANT, entity, work) or []

    def keys(self, entity, query, index=None):
        return {match.key[16:].decode() for match in self.search(entity, query, index)}

    def close(self):
        self.index.close()
        self.store.close()


@pytest.fixture
def home(tmp_path):
    with closing(Home(tmp_path)) as home:
        yield home


def test_the_next_query_sees_every_write_whichever_index_made_the_last(home):
    chance, model, indexes = random.Random(5), {}, [home.index, home.another_index()]
    for _ in range(120):
        key, text = f"k{chance.randrange(8)}", chance.choice(["oak", "elm", "oak elm", None])
        home.write(RED, {key: text})
        home.write(BLUE, {key: "oak"})
        model[key] = text
        if chance.random() < 0.5:
            expected = {key for key, text in model.items() if text and "oak" in text}
            assert home.keys(RED, "oak", chance.choice(indexes)) == expected


def test_an_index_far_behind_the_feed_catches_up(home):
    home.write(RED, {"kept": "oak", "gone": "oak", "changed": "oak"})
    assert len(home.keys(RED, "oak")) == 3
    home.write(BLUE, {f"k{n}": "oak" for n in range(5000)})
    home.write(RED, {"gone": None, "changed": "elm", "new": "oak"})
    assert home.keys(RED, "oak") == {"kept", "new"}


def test_other_entities_and_tenants_change_neither_hits_nor_scores(home):
    home.write(RED, {"a": "oak table", "b": "elm chair", "c": "ash bed"})
    before = home.search(RED, "oak chair")
    home.write(BLUE, {f"k{n}": "oak" for n in range(50)})
    home.write(RED, {"foreign": "oak"}, tenant_named("other"))
    assert home.search(RED, "oak chair") == before
    assert len(home.search(WHOLE_TENANT, "oak")) == 51


def test_matches_go_on_past_the_first_page(home):
    home.write(RED, {f"k{n}": "oak " + "x " * (n % 7) for n in range(700)})
    assert len(home.keys(RED, "oak")) == 700


def overwrite(path, start):
    size = path.stat().st_size
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * (size - start))


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.unlink(),
        lambda path: shutil.rmtree(path.parent.parent),
        lambda path: overwrite(path, 0),
        lambda path: overwrite(path, 8192),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.write_bytes(b""),
    ],
    ids=["deleted", "folder deleted", "garbage", "garbage pages", "truncated", "emptied"],
)
@pytest.mark.parametrize("reopened", [False, True])
def test_a_lost_or_damaged_file_is_rebuilt(home, harm, reopened):
    home.write(RED, {"a": "oak"})
    for _ in range(2):  # so that the file stays open
        assert home.keys(RED, "oak") == {"a"}
    harm(next(home.folder.rglob("*.sqlite3")))
    home.write(RED, {"b": "oak"})
    assert home.keys(RED, "oak", home.another_index() if reopened else None) == {"a", "b"}


def test_a_file_of_another_version_is_rebuilt(home):
    home.write(RED, {"a": "oak"})
    assert home.keys(RED, "oak", home.another_index(" -- older")) == {"a"}
    assert home.keys(RED, "oak") == {"a"}


def test_searching_an_empty_entity_leaves_no_file(home):
    assert home.search(RED, "oak") == []
    assert not home.folder.exists()


def is_left_open(home, entity):
    db = home.index.use(TENANT, entity, lambda db: db)
    with suppress(sqlite3.ProgrammingError):
        return bool(db.execute("SELECT 1").fetchall())
    return False


def test_only_a_file_that_is_large_or_in_use_stays_open(home):
    crowd = [bytes([number]) * 16 for number in range(1, 41)]
    for entity in crowd:
        home.write(entity, {"a": "oak"})
    assert not any(is_left_open(home, entity) for entity in crowd * 2)
    assert is_left_open(home, crowd[-1])
    home.write(RED, {f"k{number}": "oak " * 5000 for number in range(60)})
    assert is_left_open(home, RED)


def journal_mode(home):
    with closing(sqlite3.connect(home.index.path(TENANT, RED))) as db:
        return db.execute("PRAGMA journal_mode").fetchone()[0]


def test_a_large_file_gets_its_log_from_a_search_that_meets_no_writer(home):
    home.write(RED, {f"k{number}": "oak " * 500 for number in range(50)})
    assert len(home.keys(RED, "oak")) == 50
    assert journal_mode(home) == "delete"
    with closing(sqlite3.connect(home.index.path(TENANT, RED), isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert home.index.read(TENANT, RED, lambda _: True)
    assert journal_mode(home) == "delete"
    assert home.index.read(TENANT, RED, lambda _: True)
    assert journal_mode(home) == "wal"
