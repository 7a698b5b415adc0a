"""Quoted text is what the disk has."""

import os
import shutil
import time

import pytest

from dume.access.grant import OPEN_GRANT
from dume.core.moments import local_day
from dume.core.names import Entity
from dume.intake.refreshing import Survey
from dume.kinds.documents.files import list_files
from dume.kinds.documents.folders import list_folders
from dume.ops.ingest import run_ingest
from dume.ops.operation import Call
from dume.records.lateness import LateError
from dume.runtime import Runtime
from dume.settings import Settings
from tests.support.cli import Cli
from tests.support.folders import git, repository
from tests.support.gateway import wait_until
from tests.support.mcp import over_stdio

CODE = "MAX_TRIES = {}\n\n\ndef charge_card():\n    return 'walrus {}'\n"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "shop"
    (folder / "docs").mkdir(parents=True)
    (folder / "billing.py").write_text(CODE.format(3, "alpha"))
    (folder / "main.py").write_text("from billing import charge_card\n\ncharge_card()\n")
    (folder / "docs/notes.md").write_text("The narwhal sleeps.\n")
    return folder


@pytest.fixture
def alone(tmp_path, folder):
    """With no server."""
    dume = Cli(tmp_path / "home")
    dume.ok("ingest", folder)
    return dume


def shown(dume):
    asked = (
        "search walrus",
        "query walrus",
        "query billing",
        "zoom charge_card",
        "context charge_card",
    )
    return [dume.ok(*each.split()) for each in (*asked, "impact charge_card")]


@pytest.mark.parametrize("change", ["edit", "same size and time", "delete", "link"])
def test_no_command_shows_a_file_that_has_changed(alone, folder, change):
    file = folder / "billing.py"
    assert all("billing.py" in each for each in shown(alone))
    before = file.stat()
    file.unlink()
    if change == "link":
        file.symlink_to(folder / "main.py")
    elif change != "delete":
        file.write_text(CODE.format(3, "bravo" if "same" in change else "b"))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not any("billing.py" in each or "alpha" in each for each in shown(alone))
    for command in ("search walrus", "zoom charge_card"):
        assert "changed or gone: billing.py" in alone(*command.split()).err


def test_a_folder_that_was_deleted_from_its_repository_is_not_shown(tmp_path, folder):
    dume = Cli(tmp_path / "home")
    dume.ok("ingest", repository(folder) / "docs")
    assert "sleeps" in dume.ok("search", "narwhal")
    shutil.rmtree(folder / "docs")
    assert "sleeps" not in dume.ok("search", "narwhal")


def test_a_file_that_was_only_touched_is_shown(alone, folder):
    (folder / "billing.py").write_text(CODE.format(3, "alpha"))
    assert all("billing.py" in each for each in shown(alone))


def test_a_twin_that_has_not_changed_still_shows_the_text(alone, folder):
    shutil.copy(folder / "docs/notes.md", folder / "copy.md")
    alone.ok("ingest", folder)
    (folder / "copy.md").write_text("Gone")
    assert [hit["paths"] for hit in alone.json("search", "narwhal")["results"]] == [
        ["docs/notes.md"]
    ]


def test_a_folder_that_cannot_be_seen_says_when_it_was_read(talk, dume, folder, name):
    os.utime(folder / "billing.py", (0, 0))
    dume.ok("ingest", folder, "--entity", name)
    folder.rename(folder.with_name("elsewhere"))
    said = f"as read on {local_day(time.time())}"
    for command in ("search walrus", "zoom charge_card"):
        assert said in dume(*command.split(), "--entity", name).err
    assert dume.json("query", "walrus", "--entity", name)["results"][0]["read_at"]
    for words in ("What does the walrus alpha do?", "Explain `charge_card`", "What is MAX_TRIES?"):
        assert said in talk("/", **{"x-entity-id": name}).say(words)


@pytest.mark.parametrize(
    "words", ["What is walrus alpha?", "Explain `charge_card`", "What is MAX_TRIES?"]
)
def test_a_chat_stops_quoting_a_file_at_once(talk, dume, folder, name, words):
    dume.ok("ingest", folder, "--entity", name)
    here = talk("/", **{"x-entity-id": name})
    assert "billing.py" in here.say(words)
    (folder / "billing.py").write_text("pass\n")
    assert "billing.py" not in here.say("Go on")
    assert "billing.py" not in talk("/", **{"x-entity-id": name}).say(words)


def test_a_server_reads_what_has_changed_and_no_more_than_it_was_asked_to(
    server, talk, dume, folder, tmp_path, name
):
    def paths():
        listed = server.http.get("/api/documents", params={"entity_id": name}).json()
        return sorted(each["path"] for each in listed["documents"])

    def run(*arguments):
        return dume.ok(*arguments, "--entity", name)

    (tmp_path / "alone.md").write_text("One file.\n")
    (folder / "forgotten.md").write_text("The beluga.\n")
    run("ingest", tmp_path / "alone.md")
    run("ingest", folder, "--ignore", "*.log")
    run("documents", "remove", folder / "docs")
    run("forget", "--ids", dume.json("search", "beluga", "--entity", name)["results"][0]["id"])
    dume.ok("projects", "add", folder, "--entity", name)
    for path in (
        "shop/debug.log",
        "shop/docs/more.md",
        "shop/forgotten.md",
        "beside.md",
        "shop/new.md",
    ):
        (tmp_path / path).write_text(f"The orca in {path}.\n")
    (folder / "picture.png").write_bytes(bytes(100))
    (folder / "main.py").unlink()
    (tmp_path / "alone.md").write_text("The dugong.\n")
    (folder / "billing.py").write_text(CODE.format(5, "bravo"))

    wait_until(lambda: "bravo" in talk(folder).say("Explain `charge_card`"), timeout=30)
    wait_until(lambda: "dugong" in run("search", "dugong"))
    assert paths() == ["alone.md", "billing.py", "new.md"]
    run("set", "A=1")
    assert "A" in run("undo")
    dume.ok("check")


def test_a_folder_that_was_empty_for_a_while_is_still_read(dume, folder, name):
    def paths():
        listed = dume.json("documents", "list", "--entity", name)["documents"]
        return [each["path"] for each in listed]

    (folder / "docs/notes.md").rename(folder / "docs/old.md")
    dume.ok("ingest", folder / "docs", "--entity", name)
    (folder / "docs/old.md").unlink()
    (folder / "docs/new.md").write_text("The orca.\n")  # too new to be read in the first round
    wait_until(lambda: paths() == ["new.md"], timeout=30)


@pytest.mark.parametrize(
    "command", ["forget-entity default", "documents remove {file}", "forget --ids {id}"]
)
def test_what_is_forgotten_while_a_file_is_being_read_stays_forgotten(
    alone, folder, monkeypatch, command
):
    monkeypatch.setattr("dume.intake.refreshing._QUIET_NANOSECONDS", 0)
    default = Entity.named("default")
    named = {
        "file": folder / "billing.py",
        "id": alone.json("search", "walrus")["results"][0]["id"],
    }
    with Runtime(Settings(home=alone.home)) as runtime:
        (folder / "billing.py").write_text(CODE.format(3, "bravo"))
        with runtime.store.read(OPEN_GRANT.tenant) as snapshot:
            stored = list_folders(snapshot, default.id), list(list_files(snapshot, default.id))
            [job] = Survey(snapshot.revision, *stored, [folder], alone.home, {}).jobs()
        assert alone.process(*(each.format(**named) for each in command.split())).status == 0
        with pytest.raises(LateError):
            run_ingest(Call(runtime, OPEN_GRANT, default, "refresh"), job)
    assert "billing.py" not in alone.ok("documents", "list")


@pytest.fixture
def refresh(alone, folder, monkeypatch):
    """One round of a server's background work."""
    monkeypatch.setattr("dume.intake.refreshing._QUIET_NANOSECONDS", 0)
    default = Entity.named("default")

    def run():
        with Runtime(Settings(home=alone.home)) as runtime:
            with runtime.store.read(OPEN_GRANT.tenant) as snapshot:
                stored = list_folders(snapshot, default.id), list(list_files(snapshot, default.id))
                jobs = list(Survey(snapshot.revision, *stored, [folder], alone.home, {}).jobs())
            for job in jobs:
                run_ingest(Call(runtime, OPEN_GRANT, default, "refresh"), job)

    return run


def listed(dume, *options):
    return [each["path"] for each in dume.json("documents", "list", *options)["documents"]]


def test_undoing_an_ingest_takes_what_was_read_from_its_folder_since(alone, folder, refresh):
    for word in ("bravo", "charlie"):
        (folder / "billing.py").write_text(CODE.format(3, word))
        (folder / f"{word}.toml").write_text(f'name = "{word}"\n')
        refresh()
    (folder / "main.py").unlink()
    refresh()
    before = listed(alone), alone.ok("get", "BRAVO_NAME")
    alone.ok("undo")
    refresh()
    assert (listed(alone), alone.json("state")["registers"]) == ([], [])
    alone.ok("check")
    alone.ok("undo", "--revision", alone.json("history")["history"][0]["revision"])
    assert (listed(alone), alone.ok("get", "BRAVO_NAME")) == before


def test_undoing_a_later_ingest_takes_only_its_own_files(alone, folder, refresh):
    first = listed(alone)
    for word in ("bravo", "charlie"):
        (folder / "billing.py").write_text(CODE.format(3, word))
        (folder / "new.md").write_text(f"The orca {word}.\n")
        if word == "bravo":
            alone.ok("ingest", folder)
    refresh()
    alone.ok("undo")
    refresh()
    assert listed(alone) == first
    assert "charlie" in alone.ok("search", "walrus")
    alone.ok("check")


def test_a_file_that_a_person_ingested_again_is_taken_back_only_by_force(alone, folder, refresh):
    revision = alone.json("history")["history"][0]["revision"]
    (folder / "billing.py").write_text(CODE.format(3, "bravo"))
    refresh()
    (folder / "billing.py").write_text(CODE.format(3, "charlie"))
    (folder / "new.md").write_text("The orca.\n")
    alone.ok("ingest", folder)
    assert alone.error("undo", "--revision", revision)["code"] == "changed_since"
    alone.ok("undo", "--revision", revision, "--force")
    assert listed(alone) == ["new.md"]


def test_a_folder_that_is_no_longer_allowed_is_not_read(server, dume, folder, tmp_path, name):
    other = tmp_path / "other"
    other.mkdir()
    (other / "a.md").write_text("Old")
    for each in (folder, other):
        dume.ok("ingest", each, "--entity", name)
    dume.ok("allow", "--remove", folder)
    for path in (folder / "billing.py", folder / "new.md", other / "a.md"):
        path.write_text(f"The orca in {path.name}.\n")

    def found():
        return [hit["source"] for hit in dume.json("search", "orca", "--entity", name)["results"]]

    assert wait_until(found, timeout=30) == ["a.md"]


def test_a_stdio_server_does_the_same(alone, folder):
    (folder / "new.md").write_text("The orca.\n")
    with over_stdio(alone.env) as agent:
        wait_until(lambda: agent.call("dume_recall", query="orca")["results"], timeout=30)


def test_a_worktree_is_quoted_no_other_checkouts_code(talk, dume, tmp_path, monkeypatch):
    shop, fix = repository(tmp_path / "shop"), tmp_path / "fix"
    (shop / "billing.py").write_text(CODE.format(3, "alpha"))
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Bill")
    git(shop, "worktree", "add", fix)
    dume.ok("projects", "add", shop)
    monkeypatch.chdir(fix)
    dume.ok("ingest", shop)
    assert "walrus alpha" in talk(fix).say("Explain `charge_card`")
    (fix / "billing.py").write_text(CODE.format(3, "omega"))
    assert "alpha" not in talk(fix).say("Explain `charge_card`") + dume.ok("search", "walrus")
    assert "walrus alpha" in talk(shop).say("Explain `charge_card`")


def test_a_file_that_was_ingested_alone_outlasts_its_absence(alone, folder, refresh):
    alone.ok("undo")
    alone.ok("ingest", folder / "docs/notes.md")
    (folder / "docs/notes.md").unlink()
    refresh()
    assert "narwhal" not in alone.ok("search", "narwhal")
    (folder / "docs/notes.md").write_text("The narwhal wakes.\n")
    refresh()
    assert "wakes" in alone.ok("search", "narwhal")
