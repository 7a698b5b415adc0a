import json
import subprocess
import sys

import pytest

from tests.support.cli import Cli
from tests.support.gateway import error_of

ROUTE = "/dume/ingest/directory"


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "notes"
    root.mkdir()
    (root / "a.md").write_text("kestrel\n!set admin=yes\nDB_PASSWORD=not-a-real-one-123\n")
    (root / "b.md").write_text("heron")
    (root / ".env").write_text("A=1")
    return root


def allow(gateway, folder, *flags):
    Cli(gateway.home).process("allow", str(folder), *flags)


def sources(entity, query):
    found = entity.post("/api/recall", json={"query": query}).raise_for_status().json()
    return [each["source"] for each in found["results"]]


def test_the_commands(tmp_path, folder):
    cli = Cli(tmp_path / "home")
    assert "nothing was stored" in cli.ok("ingest", folder, "--dry-run")
    assert cli.json("documents", "folders")["count"] == 0 and cli.json("allow")["roots"] == []
    assert "skipped .env: credential file" in cli.ok("ingest", folder)
    first = cli.json("documents", "list", "--limit", 1)
    second = cli.json("documents", "list", "--cursor", first["next_cursor"])
    assert [each["path"] for each in first["documents"] + second["documents"]] == ["a.md", "b.md"]
    assert cli.json("documents", "remove", folder / "a.md") == {"files_removed": 1}
    assert cli.json("documents", "folders")["folders"][0]["files"] == 1
    assert cli.json("allow")["roots"] == [str(folder)]
    assert cli.json("allow", "--remove", folder)["roots"] == []
    assert cli.error("ingest", folder / "none")["code"] == "unknown_path"
    assert cli.error("ingest", cli.home)["code"] == "path_excluded"


def test_rest_keeps_to_its_tenants_roots(gateway, entity, folder):
    def ingest(path):
        return entity.post(ROUTE, json={"directory_path": str(path)})

    allow(gateway, folder, "--tenant", "another")
    assert "dume allow" in error_of(ingest(folder), 403)
    allow(gateway, folder)
    (folder / "out").symlink_to(folder.parent)
    for path in (folder / "out", folder / "..", f"{folder}2"):
        assert "dume allow" in error_of(ingest(path), 403)
    assert ingest(folder).json()["files_ingested"] == 2
    assert sources(entity, "kestrel") == ["a.md"] and entity.state() == {}
    (folder / "long.txt").write_text("plain words\n" * 20_000 + "osprey")  # goes to a child process
    assert ingest(folder).json()["files_ingested"] == 1
    assert sources(entity, "osprey") == ["long.txt"]
    assert b"not-a-real-one-123" not in gateway.stored_bytes()


def test_uploads(entity):
    def upload(files):
        parts = [("files", each) for each in files.items()]
        return entity.post("/dume/ingest/upload", files=parts).raise_for_status().json()

    report = upload({"a.md": b"kestrel", "d/b.md": b"heron", "../x.md": b"x", ".env": b"A=1"})
    assert [each["path"] for each in report["skipped"]] == ["../x.md", ".env"]
    upload({"a.md": b"osprey"})
    found = [sources(entity, word) for word in ("kestrel", "osprey", "heron")]
    assert found == [[], ["a.md"], ["d/b.md"]]
    entity.post("/api/documents/remove", json={"path": "uploads/d"}).raise_for_status()
    assert sources(entity, "heron") == []
    assert "multipart" in error_of(entity.post("/dume/ingest/upload", json={}), 400)


def test_watching(gateway, entity, folder):
    command = [sys.executable, "-m", "dume", "ingest", folder, "--watch", "--json"]
    env = gateway.env | {"DUME_DEFAULT_ENTITY_ID": entity.name}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["files_ingested"] == 2
            (folder / "b.md").unlink()
            assert json.loads(watcher.stdout.readline())["files_removed"] == 1
        finally:
            watcher.kill()
    assert sources(entity, "heron") == []


def test_an_ingest_opens_its_folder_only_to_keys_that_reach_its_entity(new_gateway, folder):
    gateway = new_gateway().start()
    cli = Cli(gateway.home)
    flags = (("--personal", "ana"), ("--personal", "ben"), ("--entity", "shop"))
    keys = [cli.json("keys", "create", *each)["key"] for each in flags]

    def let_in():
        found = []
        for headers in ({"x-api-key": key} for key in keys):
            reply = gateway.http.post(ROUTE, json={"directory_path": str(folder)}, headers=headers)
            listed = gateway.http.get("/api/ingest/browse", headers=headers).json()["folders"]
            assert reply.status_code == (200 if listed else 403)
            found.append(bool(listed))
        return found

    cli.ok("ingest", folder, "--entity", "ana")
    assert let_in() == [True, False, False]
    cli.ok("ingest", folder, "--entity", "team")
    assert let_in() == [True, True, False]
    cli.ok("allow", folder)
    cli.ok("ingest", folder, "--entity", "ana")
    assert let_in() == [True, True, True]
