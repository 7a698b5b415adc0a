"""A second folder stands for another node's home: it shares the store, and no committer."""

import os
import shutil

import pytest

from dume.surfaces.jobs.mirroring import Mirroring
from tests.portable.homes import DEFAULT, Home
from tests.support.gateway import wait_until


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def node(tmp_path):
    return tmp_path / "node"


@pytest.fixture
def step(home, node):
    """One follower throughout, although the store is closed for each command."""
    follower = Mirroring(node, None)

    def step():
        with home.store() as follower._store:
            return follower.step()

    return step


def copies(home):
    return {path.relative_to(home): path.read_text() for path in home.glob("assets/**/*.md")}


def file_card(home, number, title, *options):
    home.ok("cards", "ingest", f'{{"id": {number}, "title": "{title}"}}', *options)


def test_another_nodes_writes_and_forgetting_are_followed(home, node, step):
    commands = [
        ("cards", "ingest", '{"id": 1, "title": "One"}'),
        ("cards", "ingest", '{"id": 2, "title": "Two"}'),
        ("cards", "ingest", '{"id": 1, "title": "Uno"}'),
        ("handoff", "Did this", "Do that"),
        ("rules", "add", "Tabs", "Never use tabs"),
        ("forget", "--ids", "ADR-2"),
        ("forget-entity", "default"),
    ]
    counts = []
    for command in commands:
        home.ok(*command)
        assert step() and copies(node) == copies(home.home)
        counts.append(len(copies(node)))
    assert counts == [1, 2, 2, 5, 5, 4, 0] and not list(node.glob("assets/*/*"))


def test_a_tenant_is_mirrored_once_a_key_tells_its_name(home, node, step):
    file_card(home, 1, "One", "--tenant", "Acme Inc")
    assert step() and not copies(node)
    home.ok("keys", "create", "--tenant", "Acme Inc")
    assert step() and copies(node) == copies(home.home) != {}


def test_only_what_differs_is_touched(home, node, step):
    file_card(home, 1, "One")
    step()
    (card,) = node.glob("assets/**/*.md")
    folder, written = node / "assets/default" / DEFAULT.uuid, card.stat().st_ino
    (folder / "notes.md").write_text("mine")
    (draft := card.with_name(".a1b2c3d4")).write_text("left by a crash")
    os.utime(draft, (0, 0))
    with home.store() as store:
        assert Mirroring(node, store).step()
    assert (card.stat().st_ino, draft.exists()) == (written, False)
    assert (folder / "notes.md").read_text() == "mine"


def test_a_copy_that_failed_is_tried_again(home, node, step):
    step()
    file_card(home, 1, "One")
    node.write_text("in the way")
    assert not step()
    node.unlink()
    assert step() and copies(node) == copies(home.home) != {}


def test_the_thread_catches_up_when_it_starts_and_then_follows(home, node):
    file_card(home, 1, "Secret", "--tenant", "Acme Inc")
    shutil.copytree(home.home / "assets", node / "assets")
    home.ok("forget-entity", "default", "--tenant", "Acme Inc")
    file_card(home, 2, "Missed")
    right = copies(home.home)
    with home.store() as store, Mirroring(node, store, pause=0.01):
        wait_until(lambda: not list(node.glob("assets/Acme*/*")) and copies(node) == right)
        (page := node / "assets/default" / DEFAULT.uuid / "status_block.md").write_text("stale")
        cells = [cell for cell in store.dump() if b"Missed" not in cell.value]
        store.load(lambda: cells, store.head())
        wait_until(lambda: not page.parent.exists())
