"""A newcomer's mistakes are answered with what to do."""

import socket
from urllib.parse import urlsplit

import pytest

from dume.surfaces.cli.output import _draw
from tests.support.cli import Cli


@pytest.fixture
def dume(tmp_path, upstream):
    return Cli(tmp_path / "home", DUME_UPSTREAM_BASE_URL=upstream.url)


@pytest.mark.parametrize("command", [("state",), ("get", "db"), ("wake",), ("search", "db")])
def test_an_unknown_entity_is_named_once_there_are_others(dume, command):
    assert "--entity" not in dume(*command).err
    dume.ok("remember", "The db is big", "--entity", "shop")
    assert "'shpo' holds nothing" in dume(*command, "--entity", "shpo").err
    assert "holds nothing" not in dume(*command, "--entity", "shop").err


def test_a_search_that_finds_nothing_says_so(dume):
    assert "results: none" in dume.ok("search", "walrus")


def test_words_without_quotes(dume):
    assert "quotes" in dume.error("search", "two", "words")["message"]
    assert "dume forget --query" in dume.error("forget", "db")["message"]


def test_an_id_stays_on_one_line_of_a_narrow_terminal(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    _draw(["kind", "id", "key", "content"], [["document", "doc_" + "a" * 40, "", "word " * 40]])
    assert "doc_" + "a" * 40 in capsys.readouterr().out


def test_serving_twice(gateway, upstream):
    dume = Cli(gateway.home, DUME_UPSTREAM_BASE_URL=upstream.url)
    assert "`dume stop`" in dume("serve", "--port", str(urlsplit(gateway.url).port)).err


def test_the_doctor_says_that_a_server_may_have_another_upstream(gateway):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        assert "--upstream" in Cli(gateway.home, DUME_UPSTREAM_BASE_URL=url)("doctor").out


def test_the_doctor_does_not_blame_the_store_for_a_missing_extra(dume, monkeypatch):
    dume.ok("set", "db=postgres")
    dume.env["DUME_DATABASE_URL"] = "postgresql://127.0.0.1:1/dume"
    monkeypatch.setattr("dume.store.opening.find_spec", lambda _: None)
    report = dume("doctor").out
    assert '-m pip install "dume-gateway[postgres]"' in report
    assert "backup" not in report
