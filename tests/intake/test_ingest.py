import errno
import json
import os
import sqlite3
import time
from contextlib import closing

import pytest

from dume.access.grant import OPEN_GRANT
from dume.core.record import Flag
from dume.intake import reduction
from dume.intake.crawl import Crawl
from dume.intake.jobs import PathJob
from dume.kinds.documents.field_registers import QUOTA
from dume.kinds.registers.changes import MarkRegister, SetRegister
from dume.ops.ingest import remove_documents, run_ingest
from dume.ops.progress import Tracker
from dume.records.undo import Undo
from dume.store.spaces import Space
from tests.support.changes import Doing


def test_one_commit_then_only_what_changed(project, monkeypatch):
    project.write({"a.md": "twin", "d/b.md": "twin", "c.md": "old", "e.md": "gone"})
    time.sleep(0.03)
    assert project.ingest().files_skipped_duplicate == 1
    assert project.stored() == {"twin": ["a.md", "d/b.md"], "old": ["c.md"], "gone": ["e.md"]}
    with monkeypatch.context() as patch:
        patch.delattr(reduction, "read_file")
        assert project.ingest().files_unchanged == 4
    assert project.revision == 1
    before = (project.root / "c.md").stat()
    project.write({"c.md": "new"})
    os.utime(project.root / "c.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    for name in ("a.md", "e.md"):
        (project.root / name).unlink()
    report = project.ingest()
    assert (report.files_ingested, report.files_removed, project.revision) == (1, 2, 2)
    assert project.stored() == {"twin": ["d/b.md"], "new": ["c.md"]}


def test_a_file_read_within_a_tick_of_its_change_is_read_again(project, monkeypatch):
    monkeypatch.setattr(reduction, "_FINE_TICK", 60 * 10**9)
    project.write({"a.md": "first"})
    project.ingest()
    monkeypatch.setattr(reduction, "read_file", lambda _: b"later")  # under the same stamp
    project.ingest()
    assert project.stored() == {"later": ["a.md"]}


def test_what_was_not_reached_stays(project, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EACCES, "Permission denied")

    project.write({"a.md": "one", "b.md": "two", "d/c.md": "three"})
    project.ingest()
    before = project.stored()
    assert [each.reason for each in project.ingest(max_files=1).skipped] == [
        "over max_files (1)"
    ] * 2
    project.ingest(recursive=False)
    project.write({"a.md": "changed"})
    for owner, name in ((reduction, "read_file"), (Crawl, "_open")):
        monkeypatch.setattr(owner, name, refuse)
        assert project.ingest().skipped[0].reason == "unreadable: Permission denied"
    assert project.stored() == before


def test_max_files_may_be_any_number(project):
    project.write({"a.md": "one"})
    assert project.ingest(max_files=10**30).files_ingested == 1


def test_overlapping_folders_hold_each_file_once(project):
    project.write({"d/a.md": "one", "build/b.md": "two"})
    project.ingest("build")
    for path, seen in (("", "d/a.md"), ("d", "a.md"), ("", "d/a.md"), ("d/a.md", "d/a.md")):
        project.ingest(path)
        assert project.stored() == {"one": [seen], "two": ["b.md"]}
    (project.root / "d/a.md").unlink()
    project.ingest("d")
    assert project.stored() == {"two": ["b.md"]}


def test_a_huge_ingest_appears_at_once_and_leaves_nothing_behind(project, huge):
    def interrupt(done, total):
        assert project.visible() == before
        if done == total:
            raise KeyboardInterrupt

    project.write({f"{n}.md": f"old {n}" for n in range(4)})
    project.ingest()
    before = project.stored()
    project.write({f"{n}.md": f"new {n}" for n in range(4)})
    with pytest.raises(KeyboardInterrupt):
        project.ingest(progress=interrupt)
    project.call.commit(Doing(lambda _: None))
    assert project.visible() == before
    assert project.stored()["new 0"] == []
    (project.root / "0.md").unlink()
    assert project.ingest().chunks == 0  # what was staged is not read into chunks again
    assert project.stored() == {f"new {n}": [f"{n}.md"] for n in (1, 2, 3)}
    remove_documents(project.call, {"path": str(project.root)})
    with project.call.read() as now:
        assert not [cell for space in range(40, 48) for cell in now.scan(Space(space))]


def test_a_huge_ingest_is_indexed_as_it_goes(project, huge):
    def count_indexed(done, total):
        if done == total:
            path = project.call.runtime.index.path(OPEN_GRANT.tenant, project.call.entity.id)
            with closing(sqlite3.connect(path)) as db:
                counts.extend(db.execute("SELECT count(*) FROM words").fetchone())

    counts = []
    project.write({f"{n}.md": f"oak {n}" for n in range(6)})
    project.ingest(progress=count_indexed)
    assert counts in ([5], [6])  # the last stage may be in flight


def test_many_files_are_indexed_as_one_segment(project):
    project.write({f"{n}.md": f"oak {n}" for n in range(600)})
    project.ingest()
    path = project.call.runtime.index.path(OPEN_GRANT.tenant, project.call.entity.id)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT count(*) FROM words").fetchone() == (1200,)  # and their names
        assert db.execute("SELECT count(DISTINCT segid) FROM words_idx").fetchone() == (1,)


def test_sound_that_could_pass_for_a_code_page_is_skipped(project):
    project.write({"a.md": "oak"})
    (project.root / "ring.au").write_bytes(b".snd" + bytes(range(0xC0, 0x100)) * 20)
    (skipped,) = project.ingest().skipped
    assert (skipped.path, skipped.reason) == (
        "ring.au",
        "sound or video (.au): ingest a transcript",
    )


def test_text_deleted_by_another_ingest_is_read_after_all(project):
    def meanwhile(done, _):
        if done and (project.root / "d/a.md").exists():
            (project.root / "d/a.md").unlink()
            project.ingest("d")

    project.write({"d/a.md": "shared", "e/b.md": "shared"})
    project.ingest("d")
    project.ingest("e", progress=meanwhile)
    assert project.stored() == {"shared": ["b.md"]}


def test_fields_follow_their_files_and_stay_out_of_the_block(project):
    project.write(
        {"package.json": '{"name": "shop", "port": 80}', "pyproject.toml": 'project.name = "py"'}
    )
    project.ingest()
    assert project.state() == {
        "PROJECT_NAME": "py",
        "PACKAGE_JSON_NAME": "shop",
        "PROJECT_PORT": 80,
    }
    assert project.block() == ""
    project.call.commit(MarkRegister("PROJECT_PORT", Flag.PINNED, True))
    project.write({"package.json": '{"port": 81}'})
    project.ingest()
    assert project.state() == {"PROJECT_NAME": "py", "PROJECT_PORT": 81}
    assert project.block().endswith("] PROJECT_PORT=81 [/DUME_STATE]")


def test_a_person_takes_a_register_over(project):
    def take_over():
        project.call.commit(SetRegister("APP_NAME", "one"))

    project.write({"app.toml": 'name = "one"'})
    project.ingest()
    take_over()
    project.call.commit(Undo())
    assert project.block() == ""
    take_over()
    for text in ('name = "two"', ""):
        project.write({"app.toml": text})
        project.ingest()
        assert "APP_NAME=one" in project.block()


def test_the_quota_goes_to_shallow_files(project):
    fields = json.dumps({f"k{n}": n for n in range(20)})
    project.write({f"a/{n}/config.json": fields for n in range(14)} | {"z.toml": 'name = "top"'})
    report = project.ingest()
    assert len(project.state()) == report.total_registers_extracted == QUOTA
    assert project.state()["Z_NAME"] == "top"
    assert any("quota" in note for note in report.notes)


def test_an_ingest_counts_its_way_through_its_phases(project):
    seen = []

    class Noting(Tracker):
        def __setattr__(self, name, now):
            seen.append((now.phase, now.files, now.files_total))
            super().__setattr__(name, now)

    project.write({"a.py": "def a(): 0", "b.py": "from a import a", "c.md": "oak"})
    tracker = Noting()
    job = PathJob(Crawl(project.root))
    run_ingest(project.call, job, progress=tracker.read, tracker=tracker)
    reading = [("reading", files, 0) for files in range(4)]
    assert seen[:7] == [("scanning", 0, 0), *reading, ("saving", 3, 0), ("indexing", 3, 0)]
    assert seen[7][0] == "parsing"
    assert ("linking", 0, 2) in seen[8:]
