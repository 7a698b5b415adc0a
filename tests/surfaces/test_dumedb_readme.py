"""What DUMEdb's README and tools tell its users to do."""

import re
import shlex
import subprocess
import sys

import pytest

from dume.intake.directory_reducer import DirectoryReducer
from tests.importing.dumedb import MARCH, PROXY, write_dumedb
from tests.support import chat
from tests.support.cli import Cli
from tests.support.mcp import over_http


@pytest.mark.parametrize("words", [["9001"], ["-p", "9001"], ["--port", "9001"]])
def test_each_way_to_give_the_port(words, tmp_path, monkeypatch):
    served = []
    monkeypatch.setattr("dume.surfaces.server.main.serve", served.append)
    Cli(tmp_path).ok(*words, "--host", "localhost")
    assert [(each.host, each.port) for each in served] == [("localhost", 9001)]


@pytest.mark.parametrize("module", ["dume", "dume.mcp_server"])
@pytest.mark.capped
def test_python_without_a_safe_path_runs_no_file_of_its_folder(module, tmp_path):
    (tmp_path / "secrets.py").write_text("open('ran', 'w').close()")
    command = [sys.executable, "-m", module, "--help"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert not (tmp_path / "ran").exists()


def test_the_report_is_read_as_a_dict(tmp_path):
    (tmp_path / "package.json").write_text('{"name": "shop"}')
    result = DirectoryReducer.reduce_directory(str(tmp_path))
    assert (result["files_ingested"], result["total_registers_extracted"]) == (1, 1)
    assert dict(result)["duration_ms"] == result.duration_ms
    assert "timed" not in result


def test_the_entity_all_is_every_entity_until_one_has_that_name(tmp_path):
    dume = Cli(tmp_path)

    def found(entity):
        hits = dume.json("query", "walrus", "--entity", entity)["results"]
        return {hit["entity_id"] for hit in hits}

    for name in ("red", "blue"):
        dume.ok("set", "PET=walrus", "--entity", name)
    assert found("all") == found("ALL") == {"red", "blue"}
    dume.ok("set", "PET=walrus", "--entity", "all")
    assert found("all") == {"all"}


def test_all_reaches_no_further_than_its_caller(gateway, entity):
    entity.set(PET="narwhalrus")
    asked = {"query": "narwhalrus", "entity_id": "all"}
    with over_http(gateway) as agent, over_http(gateway, "/e/all/mcp") as bound:
        assert agent.call("dume_query", **asked)["results"][0]["entity_id"] == entity.name
        assert bound.call("dume_query", **asked)["count"] == 0
    assert gateway.http.post("/api/query", json=asked).json()["count"] == 0


def test_its_urls_and_requests(gateway, entity, tmp_path):
    headers = {"Authorization": "Bearer dume-local"}
    assert gateway.http.get("/inspector/index.html").status_code == 200
    entity.post(chat.PATH, json=chat.body("!set STATUS=green"), headers=headers).raise_for_status()
    assert entity.state() == {"STATUS": "green"}
    (tmp_path / "notes.md").write_text("Refunds are queued.")
    body = {"directory_path": str(tmp_path), "recursive": True}
    assert "dume allow" in entity.post("/dume/ingest/directory", json=body).text
    Cli(gateway.home).ok("allow", tmp_path)
    assert entity.post("/dume/ingest/directory", json=body).json()["files_ingested"] == 1


@pytest.mark.parametrize("home", [".dume", "elsewhere"])
def test_doctor_points_at_its_data_with_a_command_that_imports_it(tmp_path, upstream, home):
    user = tmp_path / "Zoë M"
    dume = Cli(user / home, DUME_UPSTREAM_BASE_URL=upstream.url)
    dume.ok("set", "OS=linux")
    assert "DUMEdb" not in dume.ok("doctor")
    write_dumedb(user / ".dume", [(PROXY, 2001, 1, MARCH)])
    [command] = re.findall(r"`dume (import .*)`", dume.ok("doctor"))
    dume.ok(*shlex.split(command))
    assert dume.ok("get", "DB") == "postgres\n"
    assert "DUMEdb" not in dume.ok("doctor")
    dume.ok("undo")
    assert "DUMEdb" in dume.ok("doctor")
