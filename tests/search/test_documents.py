"""Ingested files, as found through every door."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from dume.access.grant import OPEN_GRANT
from dume.core.names import Entity
from tests.support.cli import Cli
from tests.support.mcp import over_http

SECRET = "not-a-real-one-4471"
FILES = {
    "twin.md": "The kestrel hovers.",
    "deep/twin.md": "The kestrel hovers.",
    "users.js": "function fetchInvoiceTotal() {}",
    "trip.txt": "Un café à Łódź",
    "zh.txt": "我们的数据库是新的",
    "ja.txt": "新しいサーバーを再起動する",
    "build.txt": 'Run g++ -O2 "main.cpp" (NOT make)',
    "reply.json": r'{"text": "first\nplover"}',
    "old.md": "The dodo walks.",
    "settings.yaml": f"host: heron\npassword: {SECRET}\n",
}
QUERIES = {
    "invoice total": "users.js",
    "fetch_invoice_total": "users.js",
    "CAFE lodz": "trip.txt",
    "数据库": "zh.txt",
    "サーバー": "ja.txt",
    '"main.cpp (g++ NOT*': "build.txt",
    "plover": "reply.json",
    "heron": "settings.yaml",
}
# `dume ingest`, staging each file apart, until it has read half and stops to be killed.
HALTING = """
import sys
from dume.intake import library, reduction
from dume.surfaces.cli.main import run
library.STAGE_BYTES = 1
read_file = reduction.read_file
def halting(path):
    if path.endswith("5.md"):
        print("half", flush=True)
        sys.stdin.read()
    return read_file(path)
reduction.read_file = halting
run(["ingest", sys.argv[1]])
"""


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    return root


def paths(reply):
    return sorted(path for result in reply["results"] for path in result["paths"])


def test_every_door_finds_what_was_ingested(gateway, entity, tmp_path):
    def found(query):
        by_rest = paths(entity.post("/api/recall", json={"query": query}).raise_for_status().json())
        for tool in ("dume_query", "dume_recall"):
            assert paths(agent.call(tool, query=query, entity_id=entity.name)) == by_rest, tool
        assert paths(cli.json("search", query, "--entity", entity.name)) == by_rest
        return by_rest

    cli, root = Cli(gateway.home), write(tmp_path / "shop", FILES)
    asked = {"directory_path": str(root), "entity_id": entity.name}
    with over_http(gateway) as agent:
        assert agent.refusal("dume_ingest_directory", **asked)[0] == "path_not_allowed"
        cli.ok("allow", root)
        report = agent.call("dume_ingest_directory", **asked)
        assert (report["files_skipped_duplicate"], report["files_redacted"]) == (1, 1)
        assert found("kestrel") == ["deep/twin.md", "twin.md"] and found("dodo") == ["old.md"]
        assert {query: found(query) for query in QUERIES} == {q: [p] for q, p in QUERIES.items()}

        for name in ("old.md", "twin.md"):
            (root / name).unlink()
        cli.ok("ingest", write(root, {"new.md": "An osprey dives."}), "--entity", entity.name)
        assert found("osprey kestrel dodo") == ["deep/twin.md", "new.md"]

        name = f"{Entity.named(entity.name).id.hex()}.sqlite3"
        index = gateway.home / "index" / OPEN_GRANT.tenant.hex() / name
        for harm in (
            index.unlink,
            lambda: index.write_bytes(b"junk" * 9000),
            lambda: os.truncate(index, 9000),
        ):
            assert index.stat().st_size
            harm()
            assert found("osprey kestrel dodo") == ["deep/twin.md", "new.md"]
    assert SECRET.encode() not in gateway.stored_bytes()


def test_killed_half_way_the_old_files_stand(tmp_path):
    def count(word):
        away = root.rename(tmp_path / "away")  # or the disk would decide what is shown
        found = cli.json("search", word)["results"]
        away.rename(root)
        return len(found)

    cli = Cli(tmp_path / "home")
    root = write(tmp_path / "notes", {f"{n}.md": f"oak {n}" for n in range(10)})
    cli.ok("ingest", root)
    write(root, {f"{n}.md": f"elm {n}" for n in range(10)})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | cli.env}
    with subprocess.Popen([sys.executable, "-c", HALTING, root], **pipes) as ingest:
        said = ingest.stdout.readline()
        ingest.kill()
    assert said.strip() == b"half" and (count("oak"), count("elm")) == (10, 0)
    shutil.rmtree(cli.home / "index")
    assert (count("oak"), count("elm")) == (10, 0)
    assert cli.json("ingest", root)["chunks"] in (5, 6)  # the last stage may have been in flight
    assert (count("oak"), count("elm")) == (0, 10)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress(tmp_path):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "dume", "ingest", write(tmp_path / "notes", {"a.md": "oak"})]
    env, shown = os.environ | Cli(tmp_path / "home").env | {"TERM": "xterm"}, b""
    with subprocess.Popen(command, env=env, stdout=terminal, stderr=terminal) as ingest:
        os.close(terminal)
        with os.fdopen(screen, "rb", buffering=0) as output, suppress(OSError):
            while piece := output.read(4096):
                shown += piece
    assert ingest.returncode == 0
    assert all(part in shown for part in (b"Reading", b"100%", b"Indexing", b"1 ingested"))
