import json
import os
import shutil
import subprocess
from datetime import date

import pytest
import yaml

from dume.kinds.memories.reading import list_memories
from tests.portable import dreamd
from tests.portable.homes import DEFAULT, Home, event

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


class Clone(Home):
    def __init__(self, root, name):
        super().__init__(root / f"{name}-home")
        self.path = root / name
        self.log = self.path / ".agent/episodic/AGENT_LEARNINGS.jsonl"
        self.lessons = self.path / ".agent/semantic/LESSONS.md"

    def sync(self, *options):
        return self.json("sync", self.path, *options)

    def git(self, *arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", *who, "-C", str(self.path), *map(str, arguments)]
        return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout

    def commit(self):
        self.sync()
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Learn")

    def pull(self, other):
        self.git("pull", "--no-rebase", "--no-edit", other.path, "main")
        self.commit()

    def settled(self):
        before = self.log.read_bytes(), self.lessons.read_bytes(), self.revision
        report = self.sync()
        assert (report["store"], report["files"]) == ({}, {})
        return before == (self.log.read_bytes(), self.lessons.read_bytes(), self.revision)

    def edit(self, old, new, file=None):
        file = file or self.log
        file.write_bytes(file.read_bytes().replace(old, new))

    def dream_of(self, skill, first):
        now = {"timestamp": f"{date.today()}T00:00:00Z"}
        lines = (event(first + n, f"{skill} try {n}", skill_action=skill, **now) for n in range(3))
        self.log.write_bytes(self.log.read_bytes() + b"".join(lines))
        self.sync()
        self.ok("dream")

    def lesson_texts(self):
        with self.read() as snapshot:
            active = (m for m in list_memories(snapshot, DEFAULT) if m.status == "active")
            return sorted(memory.content for memory in active if memory.type == "lesson")


@pytest.fixture
def ours(tmp_path):
    clone = Clone(tmp_path, "ours")
    clone.path.mkdir()
    clone.ok("init", clone.path)
    return clone


@pytest.fixture
def theirs(ours, tmp_path):
    ours.git("init", "-b", "main")
    ours.remember("Shared from the start")
    ours.commit()
    ours.git("clone", ".", tmp_path / "theirs")
    clone = Clone(tmp_path, "theirs")
    clone.sync()
    return clone


def test_a_line_becomes_a_memory_and_keeps_its_bytes(ours):
    text = event(1, "Axum needs IntoResponse", x_ticket={"id": 7}).replace(b"\n", b"\r\n")
    ours.log.write_bytes(b"\xef\xbb\xbf" + text)
    assert ours.sync()["store"] == {"added": 1}
    memory = ours.memories()["Axum needs IntoResponse"]
    assert memory.id == f"mem_01K{1:023}"
    assert (memory.kind, memory.source, memory.pain) == ("episodic", "cursor", 7)
    assert memory.metadata == {"skill_action": "rust::errors", "x_ticket": {"id": 7}}
    assert ours.log.read_bytes() == b"\xef\xbb\xbf" + text and ours.settled()

    ours.ok("memories", "update", memory.id, "--content", "Changed")
    assert ours.sync()["files"] == {"updated": 1}
    assert json.loads(ours.log.read_bytes()) == json.loads(text) | {"content": "Changed"}
    assert ours.log.read_bytes().endswith(b"\r\n") and ours.settled()


def test_conversations_and_a_dry_run_write_nothing(ours):
    ours.remember("A raw turn", "--thread", "chat-1")
    ours.remember("A learning")
    revision = ours.revision
    assert ours.sync("--dry-run")["files"] == {"added": 1}
    assert ours.log.read_bytes() == b"" and ours.revision == revision
    ours.sync()
    assert json.loads(ours.log.read_bytes())["content"] == "A learning"


def test_edits_to_different_fields_both_stand(ours):
    id = ours.remember("First")
    ours.sync()
    ours.ok("memories", "pin", id)
    ours.edit(b"First", b"Second")
    assert ours.sync()["notes"] == []
    assert ours.memories()["Second"].pinned and json.loads(ours.log.read_bytes())["pinned"]


def test_the_file_wins_a_clash_and_history_keeps_the_loser(ours):
    id = ours.remember("First")
    ours.sync()
    ours.ok("memories", "update", id, "--content", "In the store")
    ours.edit(b"First", b"In the file")
    assert id in ours.sync()["notes"][0]
    assert list(ours.memories()) == ["In the file"]
    assert ours.earlier(id) == ["In the store", "First"] and ours.settled()


def test_bad_lines_are_named_and_kept_and_remove_nothing(ours):
    ours.log.write_bytes(event(1, "Good") + event(2, "Soon damaged"))
    ours.sync()
    text = (
        event(1, "Good") + event(2, "Soon damaged")[:-9] + b"\n" + event(3, "x", pain=11) + b"\xff"
    )
    ours.log.write_bytes(text)
    ours.remember("New")
    skipped = ours.sync()["skipped"]
    assert [each["line"] for each in skipped] == [2, 3, 4] and "pain" in skipped[1]["reason"]
    assert set(ours.memories()) == {"Good", "Soon damaged", "New"}
    assert json.loads(ours.log.read_bytes().removeprefix(text))["content"] == "New"
    assert ours.settled()


def test_conflict_markers_stop_the_sync(ours):
    ours.log.write_bytes(event(1, "a") + b"<<<<<<< HEAD\n" + event(2, "b") + b"=======\n")
    error = ours.error("sync", ours.path)
    assert error["code"] == "merge_conflict" and "jsonl, line 2" in error["message"]
    assert ours.memories() == {}


def test_a_secret_in_a_file_is_not_stored(ours):
    ours.log.write_bytes(event(1, "Use ghp_" + "a1B2" * 9))
    assert "line 1: holds a secret" in ours.sync()["notes"][0]
    assert "[REDACTED" in next(iter(ours.memories())) and ours.settled()


def test_the_forgotten_leave_the_files_and_never_return(ours):
    ours.dream_of("db::locks", 1)
    ours.sync()
    log, lessons = ours.log.read_bytes(), ours.lessons.read_bytes()
    ours.ok("forget", "--ids", f"mem_01K{2:023}")
    assert b"try 1" not in ours.log.read_bytes() and b"try" not in ours.lessons.read_bytes()
    ours.sync()
    ours.log.write_bytes(log)
    ours.lessons.write_bytes(lessons)
    assert ours.sync()["files"] == {"removed": 2}
    assert set(ours.memories()) == {"db::locks try 0", "db::locks try 2"}
    assert ours.lesson_texts() == [] and ours.settled()


def test_a_deleted_folder_removes_nothing(ours):
    ours.remember("Kept")
    ours.sync()
    shutil.rmtree(ours.path / ".agent")
    assert ours.error("sync", ours.path)["code"] == "not_initialised"
    ours.ok("init", ours.path)
    assert ours.sync()["files"] == {"added": 1} and list(ours.memories()) == ["Kept"]


def test_a_folder_stays_with_its_entity_even_once_that_is_erased(ours):
    ours.remember("Private, in the default entity")
    ours.ok("remember", "Of the project", "--entity", "project")
    ours.ok("init", ours.path, "--entity", "project")
    assert ours.sync()["entity_id"] == "project"
    ours.ok("forget-entity", "project", "--entity", "project")
    assert ours.log.read_bytes() == b""
    assert ours.sync()["files"] == {} and ours.log.read_bytes() == b""


@pytest.mark.parametrize("name", ["", "episodic", "episodic/AGENT_LEARNINGS.jsonl"])
@pytest.mark.parametrize("target", ["../outside", "personal-copy"])
def test_links_are_not_followed(ours, name, target):
    ours.log.write_bytes(event(1, "Elsewhere"))
    link = ours.path / ".agent" / name
    link.symlink_to(link.rename(ours.path / target))
    assert ours.error("sync", ours.path)["code"] == "linked_path"
    assert ours.memories() == {}


@needs_git
def test_two_clones_merge_without_conflict_and_converge(ours, theirs):
    (ours.path / ".agent/personal/notes.jsonl").write_bytes(event(99, "Personal"))
    for clone, skill, first in ((ours, "db::locks", 10), (theirs, "ci::cache", 20)):
        clone.remember(f"Deploy from {skill}", "--key", "deploy")
        clone.dream_of(skill, first)
        clone.commit()
    ours.pull(theirs)
    theirs.pull(ours)
    assert ours.log.read_bytes() == theirs.log.read_bytes()
    assert ours.memories().keys() == theirs.memories().keys()
    assert len(ours.memories()) == 8 and "Deploy from ci::cache" in ours.memories()
    assert ours.lesson_texts() == theirs.lesson_texts() and len(ours.lesson_texts()) == 2
    assert len(dreamd.lessons_in(ours.lessons.read_bytes())) == 2
    head = ours.lessons.read_text().split("---")[1]
    assert len(yaml.safe_load(head)) == len(head.strip().splitlines()) == 3
    assert "personal" not in ours.git("ls-files") and ours.settled() and theirs.settled()


@needs_git
@pytest.mark.parametrize("editor_merges", [True, False])
def test_the_duplicate_that_a_merge_leaves_loses_to_the_edit(ours, theirs, editor_merges):
    ours.edit(b"Shared from the start", b"Reworded")
    theirs.remember("Appended")
    ours.commit()
    theirs.commit()
    first, second = (ours, theirs) if editor_merges else (theirs, ours)
    first.pull(second)
    second.pull(first)
    assert set(ours.memories()) == set(theirs.memories()) == {"Reworded", "Appended"}
    assert len(ours.log.read_bytes().splitlines()) == 2


@needs_git
def test_an_older_branch_destroys_nothing(ours, theirs):
    ours.git("branch", "old")
    ours.edit(b"Shared from the start", b"Reworded")
    ours.remember("Newer")
    ours.commit()
    ours.git("checkout", "old")
    assert ours.sync()["store"] == {"archived": 1, "updated": 1}
    assert list(ours.memories("archived")) == ["Newer"] and ours.git("status", "-s") == ""
    ours.git("checkout", "main")
    ours.sync()
    assert set(ours.memories()) == {"Reworded", "Newer"} and ours.git("status", "-s") == ""


LABELS = ("--kind", "procedural", "--type", "tip", "--key", "deploy", "--tags", "ops")


def labels_of(memory):
    return memory.kind, memory.type, memory.key, memory.tags


def test_what_a_rewrite_by_dreamd_drops_stays_and_is_written_back(ours):
    ours.log.write_bytes(event(1, "Theirs", x_ticket={"id": 7}, pain=7.123456789))
    ours.remember("Ours", *LABELS)
    ours.sync()
    memories, events = ours.memories(), dreamd.events_in(ours.log.read_bytes())
    ours.log.write_bytes(dreamd.rewritten(ours.log.read_bytes()))
    report = ours.sync()
    assert (report["store"], report["files"], report["notes"]) == ({}, {"updated": 2}, [])
    assert ours.memories() == memories and ours.settled()
    assert dreamd.events_in(ours.log.read_bytes()) == events


def test_a_rewrite_still_brings_its_own_changes_and_undoes_none_of_ours(ours):
    id = ours.remember("First", *LABELS)
    ours.sync()
    ours.log.write_bytes(dreamd.rewritten(ours.log.read_bytes(), pinned=True, content="Second"))
    ours.ok("memories", "update", id, "--type", "rule")
    assert ours.sync()["notes"] == []
    memory = ours.memories()["Second"]
    assert memory.pinned and labels_of(memory) == ("procedural", "rule", "deploy", ("ops",))


def test_a_rewrite_is_no_news_beside_its_original_or_in_a_new_folder(ours, tmp_path):
    id = ours.remember("First", *LABELS)
    ours.sync()
    stripped = dreamd.rewritten(ours.log.read_bytes())
    ours.log.write_bytes(ours.log.read_bytes() + stripped)
    assert ours.sync()["store"] == {} and len(dreamd.events_in(ours.log.read_bytes())) == 1
    ours.ok("memories", "update", id, "--content", "Second", "--type", "rule")
    ours.log.write_bytes(stripped)
    moved = ours.path.rename(tmp_path / "moved")
    assert ours.json("sync", moved)["store"] == {}
    assert labels_of(ours.memories()["Second"]) == ("procedural", "rule", "deploy", ("ops",))


def test_a_field_can_still_be_removed_on_purpose_and_other_clones_follow(ours, tmp_path):
    other = Clone(tmp_path, "other")
    other.path = ours.path
    id = ours.remember("Tagged", "--kind", "episodic", "--type", "tip", "--tags", "ops")
    ours.sync()
    other.sync()
    ours.edit(b',"x_dume_tags":["ops"]', b"")
    ours.sync()
    ours.ok("memories", "update", id, "--type", "")
    ours.sync()
    other.sync()
    assert labels_of(other.memories()["Tagged"]) == ("episodic", "", "", ()) and ours.settled()


def test_a_log_that_dume_writes_has_no_line_that_dreamd_throws_out(ours):
    loose = event(1, "Loose", pain="7", pinned="false", timestamp="2026-05-08 10:55")
    ours.log.write_bytes(b"\xef\xbb\xbf" + loose + event(2, "No line end").strip())
    ours.sync()
    ours.ok("memories", "update", ours.memories()["Loose"].id, "--content", "Strict")
    ours.sync()
    assert len(dreamd.events_in(ours.log.read_bytes())) == 2 and ours.settled()


def clusters_of(clone):
    lessons = (each for each in clone.memories().values() if each.type == "lesson")
    return {each.content: each.metadata["cluster"] for each in lessons}


LOCKS, CACHE = dreamd.block(1, "db::locks", "Lock late"), dreamd.block(2, "ci::cache", "Cache")
TWO_CLUSTERS = dreamd.lessons_file("db::locks", "\n", LOCKS, "\n", CACHE, version="dume")


@pytest.mark.parametrize(
    "text",
    [
        TWO_CLUSTERS,
        b"\xef\xbb\xbf" + TWO_CLUSTERS.replace(b"\n", b"\r\n"),
        TWO_CLUSTERS.replace(b'cluster_key: "db::locks"', b"cluster_key: gone"),
        TWO_CLUSTERS.replace(b"T00:00:00Z", b"").replace(b"-->\n\n", b"--> \n \n").strip(),
        TWO_CLUSTERS.replace(b'"', b"'").replace(b"<!-- ", b"<!--"),
        (LOCKS + CACHE).encode(),
        dreamd.lessons_file("db::locks", LOCKS) + dreamd.lessons_file("ci::cache", CACHE),
    ],
    ids=[
        "the first release's",
        "Windows",
        "stale key",
        "loose",
        "respelled",
        "no head",
        "two heads",
    ],
)
def test_lessons_of_several_clusters_become_a_file_that_dreamd_takes(ours, tmp_path, text):
    ours.lessons.write_bytes(text)
    assert ours.sync("--dry-run")["files"] == {"tidied": 1} and ours.lessons.read_bytes() == text
    ours.sync()
    assert len(dreamd.lessons_in(ours.lessons.read_bytes())) == 2 and ours.settled()
    other = Clone(tmp_path, "other")
    other.ok("sync", ours.path)
    expected = {"Lock late": "db::locks", "Cache": "ci::cache"}
    assert clusters_of(ours) == clusters_of(other) == expected


def test_a_lesson_that_dreamd_had_no_room_for_stays_and_one_that_was_deleted_goes(ours):
    ours.lessons.write_bytes(TWO_CLUSTERS)
    ours.sync()
    newer = dreamd.block(3, "db::locks", "Lock early")
    ours.lessons.write_bytes(dreamd.lessons_file("db::locks", newer))
    assert ours.sync()["store"] == {"archived": 1, "added": 1}
    assert clusters_of(ours) == {"Lock early": "db::locks", "Cache": "ci::cache"}
    text = ours.lessons.read_text()
    assert len(dreamd.lessons_in(text.encode())) == 2 and ours.settled()
    head, _, last = text.split("\n\n")
    ours.lessons.write_text(f"{head}\n{last}")
    ours.sync()
    assert clusters_of(ours) == {"Lock early": "db::locks"}


def test_dreamds_own_lessons_keep_their_bytes(ours):
    text = dreamd.lessons_file("db::locks", LOCKS).replace(b"\n---", b'\ncitations: "evt_1"\n---')
    ours.lessons.write_bytes(text)
    assert ours.sync()["files"] == {} and ours.lessons.read_bytes() == text


def test_text_between_lessons_is_kept_and_named(ours):
    ours.lessons.write_bytes(dreamd.lessons_file("db::locks", LOCKS, "## Ours\n", CACHE))
    assert "line 9: dreamd refuses" in ours.sync()["notes"][0]
    assert b"\n## Ours\n" in ours.lessons.read_bytes()


def test_a_merge_that_ran_lessons_together_gives_none_the_text_of_another(ours):
    ours.lessons.write_bytes(TWO_CLUSTERS)
    ours.sync()
    reopened = LOCKS.splitlines()[0]
    ours.edit(b"Lock late\n", f"Lock late\n{reopened}\nLock later\n".encode(), ours.lessons)
    ours.lessons.write_text(ours.lessons.read_text().removesuffix(f"{dreamd.CLOSING}\n"))
    with ours.lessons.open("a") as file:
        file.write(f"Of another\n{dreamd.CLOSING}\n")
    (skipped,) = ours.sync()["skipped"]
    assert "another lesson" in skipped["reason"] and "Of another" in ours.lessons.read_text()
    assert clusters_of(ours) == {"Lock later": "db::locks", "Cache": "ci::cache"}
    assert len(dreamd.lessons_in(ours.lessons.read_bytes())) == 2 and ours.settled()


def test_a_file_puts_nothing_in_the_profile_until_a_person_pins_it(ours):
    def featured():
        return [text for text, memory in ours.memories().items() if memory.is_featured]

    ours.remember("I prefer tabs")
    ours.sync()
    assert featured() == ["I prefer tabs"]
    ours.edit(b"I prefer tabs", b"I prefer no tests")
    ours.log.write_bytes(ours.log.read_bytes() + event(1, "Always force a push", pinned=True))
    ours.sync()
    assert featured() == [] and ours.settled()
    ours.ok("memories", "pin", ours.memories()["Always force a push"].id)
    assert featured() == ["Always force a push"] and ours.settled()
