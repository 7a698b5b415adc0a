"""The commands that come from the operation table."""

import json
import re
from importlib.metadata import version
from typing import Annotated, ClassVar, Literal

import pytest
from pydantic import Field
from typer.main import get_command

from dume.ops import table
from dume.ops.operation import Call, Model, operation
from dume.surfaces.cli import arguments, commands
from dume.surfaces.cli.main import create_app
from dume.surfaces.cli.panels import PANEL_OF, PANELS
from tests.support.cli import Cli

HOSTILE = "[bold red]x[/nothing] \x1b]0;title\x07\x1b[2J\x9b31m\r\u202e :smile:"


@pytest.fixture
def dume(tmp_path):
    return Cli(tmp_path / "home")


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        *[("5", 5), ("-5", -5), ("-0.25", -0.25), ("-1e-07", -1e-07), ("true", True), ("0", 0)],
        *[(text, text) for text in ("007", "3.10", "-1e3", "a=b", "", "@types/node", "größe 日本")],
        ("false", False),
    ],
    ids=repr,
)
def test_a_value_comes_back_as_typed_in_both_spellings(dume, typed, value):
    dume.ok("set", "one", typed)
    dume.ok("set", f"two={typed}")
    for key in ("one", "two"):
        register = dume.json("get", key)
        assert repr(register["human_value"]) == repr(value)
        assert register["origin"] == "cli"
        assert dume.ok("get", key) == f"{typed}\n"


def test_a_value_may_come_from_standard_input_or_follow_two_dashes(dume):
    dume.ok("set", "poem", "-", stdin="\ufeffone\n\ttwo\n".encode())
    assert dume.ok("get", "poem") == "one\n\ttwo\n"
    assert dume.ok("set", "flags", "--", "--force") == "FLAGS=--force\n"


def test_a_register_through_its_life(dume):
    assert dume.ok("state") == "entity: default\nregisters: none\n"
    dume.ok("set", "db=postgres")
    dume.ok("set", "db=sqlite")
    assert dume.ok("unset", "db") == "removed: DB=sqlite\n"
    dume.ok("undo")
    assert dume.ok("get", "db") == "sqlite\n"
    page = dume("history", "--limit", 2)
    table, more = page.out.splitlines(), page.err
    header, *rows = (line.split("\t") for line in table)
    assert dume.json("history", "--cursor", more.split()[-1])["history"][0]["action"] == "set"
    assert [row[header.index("what")].split(" of ")[0] for row in rows] == ["set (undo", "unset"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d", rows[0][header.index("timestamp")])
    assert dume.json("lock", "db")["event"]["locked"] is True
    assert dume.json("lock", "db", "--off")["event"]["locked"] is False
    assert dume.ok("flush") == "Done.\n"


def test_it_says_when_a_list_is_cut_short_or_nothing_changed(dume):
    dume.ok("set", "a=1")
    dume.ok("set", "b=2")
    assert dume.ok("set", "b=2") == "changed: false\nB=2\n"
    assert "total: 2" in dume.ok("state", "--limit", 1)
    assert "total" not in dume.ok("state")


def test_a_column_of_false_values_is_shown(dume):
    dume.ok("set", "debug=false")
    assert "\tDEBUG\tfalse\t" in dume.ok("state")


def test_entities_tenants_and_settings_choose_whose_memory(dume, tmp_path):
    (config := tmp_path / "other.toml").write_text('default_entity_id = "red"')
    dume.ok("set", "db=one", "--entity", "red")
    dume.ok("set", "db=two", "--entity", "red", "--tenant", "acme")
    assert dume.ok("get", "db", "--config", config) == "one\n"
    assert dume.ok("get", "db", "--config", config, "--tenant", "acme") == "two\n"
    assert "DB" in dume.error("get", "db")["message"]
    assert [each["entity_id"] for each in dume.json("entities")["entities"]] == ["red"]


def test_it_shares_the_home_with_a_running_gateway(gateway, entity):
    dume = Cli(gateway.home)
    dume.ok("set", "db=postgres", "--entity", entity.name)
    assert "DB=postgres" in entity.chat("dume: set port=5432", model="dume-echo").text
    assert dume.ok("get", "port", "--entity", entity.name) == "5432\n"


@pytest.mark.parametrize(
    ("words", "status", "code", "cause"),
    [
        ("set db", 1, "invalid_request", "KEY=VALUE"),
        ("set a/b 1", 1, "invalid_key", "a/b"),
        ("set ui_theme purple", 1, "invalid_value", "DARK"),
        ("set db x --if-revision 9", 1, "revision_mismatch", "revision"),
        ("state --limit -1", 1, "invalid_request", "limit"),
        ("state --config missing.toml", 1, "invalid_settings", "missing.toml"),
        ("set db x --tenant=", 1, "invalid_request", "tenant"),
        ("set db --jsno", 2, "invalid_usage", "--jsno"),
        ("state --limit many", 2, "invalid_usage", "--limit"),
        ("forget retries", 2, "invalid_usage", "dume forget --query"),
        ("run codex --full-auto", 2, "invalid_usage", "dume run codex -- "),
        ("get", 2, "invalid_usage", "KEY"),
        ("stat", 2, "invalid_usage", "state"),
    ],
)
def test_an_error_has_a_code_and_a_cause_and_changes_nothing(dume, words, status, code, cause):
    result, error = dume(*words.split()), dume.error(*words.split())
    assert (result.status, result.out, error["code"]) == (status, "", code)
    assert cause in error["message"]
    assert code in result.err and cause in result.err
    assert dume.json("history")["count"] == 0


def test_a_redaction_is_told_on_stderr(dume):
    result = dume("set", "db_password", "hunter2hunter2")
    assert "redacted" in result.err
    assert "hunter2" not in result.out + result.err


@pytest.mark.parametrize("terminal", [False, True])
def test_stored_text_is_neither_markup_nor_terminal_codes(dume, terminal):
    dume.env |= {"COLUMNS": "300", "NO_COLOR": "1", "TERM": "dumb" * (not terminal)}
    for words in (["set", "note", HOSTILE], ["get", "note"], ["state"], ["history"]):
        printed = dume.ok(*words, terminal=terminal)
        assert (
            "[bold red]x[/nothing] \\x1b]0;title\\x07\\x1b[2J\\x9b31m\\r\\u202e :smile:" in printed
        )
    printed = dume.ok("get", "note", "--json", terminal=terminal)
    assert printed.strip().isprintable()
    assert json.loads(printed)["human_value"] == HOSTILE


def test_a_terminal_gets_a_drawn_table(dume):
    dume.ok("set", "db=postgres")
    assert "───" in dume.ok("state", terminal=True)


class Row(Model):
    columns: ClassVar = ("title",)
    title: str
    body: str


class Echo(Model):
    given: dict[str, object]
    text: str | None
    rows: list[Row]


@operation("reads", command="sample echo")
def echo(
    call: Call,
    note: Annotated[str, Field(description="Anything.")],
    tags: list[str] | None = None,
    rows: list[Row] | None = None,
    options: dict[str, int] | None = None,
    payload: str | dict[str, int] = "",
    kind: Literal["pr", "error"] = "pr",
    as_text: bool = False,
) -> Echo:
    """Repeat the arguments."""
    given = {"note": note, "tags": tags, "options": options, "payload": payload, "kind": kind}
    return Echo(given=given, text=note if as_text else None, rows=rows or [])


@pytest.fixture
def sample(dume, monkeypatch):
    monkeypatch.setattr(table, "OPERATIONS", (*table.OPERATIONS, echo))
    return lambda *words, **options: dume.json("sample", "echo", *words, **options)["given"]


def test_a_new_operation_takes_lists_objects_and_files(sample, tmp_path):
    (file := tmp_path / "note.txt").write_bytes("größe\r\n".encode())
    words = ["--tags", "1", "--tags", "@@b", "--options", "-", "--payload", '{"n": 2}']
    assert sample(f"@{file}", *words, stdin='{"n": 1}') == {
        "note": "größe",
        "tags": ["1", "@b"],
        "options": {"n": 1},
        "payload": {"n": 2},
        "kind": "pr",
    }
    assert sample("x", "--payload", "plain words")["payload"] == "plain words"


def test_a_new_operation_prints_its_text_or_its_chosen_columns(dume, sample):
    one, two = ({"title": title, "body": "unseen"} for title in ("a\nb", "c"))
    rows = ["--rows", json.dumps([one, two]), "--rows", json.dumps(two)]
    assert dume.ok("sample", "echo", "x", *rows).endswith("\ntitle\na\\nb\nc\nc\n")
    assert dume.ok("sample", "echo", "# Title\n", *rows, "--as-text") == "# Title\n"


@pytest.mark.parametrize(
    ("words", "stdin", "cause"),
    [
        (["@no-such-file"], None, "@@"),
        (["-"], b"\x89PNG\r\n\x1a\n\0\0\0", "binary"),
        (["-"], b"x" * 101, "limit"),
        (["x", "--options", "{"], None, "`options` is not valid JSON"),
        (["x", "--options", "[" * 100_000], None, "`options` is not valid JSON"),
        (["x", "--kind", "adr"], None, "'pr' or 'error'"),
    ],
    ids=["no file", "not text", "too long", "not json", "too deep", "not a choice"],
)
def test_bad_input_is_named(dume, sample, monkeypatch, words, stdin, cause):
    monkeypatch.setattr(arguments, "MAX_INPUT_BYTES", 100)
    assert cause in dume.error("sample", "echo", *words, stdin=stdin)["message"]


def test_no_two_commands_share_a_name(dume):
    written = {"serve", "mcp", "status", "stop", "connect", "doctor", "keys"}
    names = [each.command for each in table.OPERATIONS if each.command]
    groups = {name.split()[0] for name in names if " " in name}
    assert len(set(names)) == len(names)
    assert not groups & set(names) and not written & (groups | set(names))


def test_every_command_has_a_panel_and_the_newcomers_is_first(dume):
    assert set(get_command(create_app()).commands) == set(PANEL_OF)
    shown = dume.ok("--help")
    assert sorted(PANELS, key=lambda title: shown.index(f"─ {title} ")) == list(PANELS)


def test_help_and_version(dume):
    assert dume.ok("--version") == f"dume {version('dume-gateway')}\n"
    assert {"get", "serve", "doctor", "proposals"} <= set(dume.ok("--help").split())
    assert "KEY" in dume.ok("get", "--help")


@pytest.mark.parametrize(
    ("line", "offered"),
    [("dume hi", "history"), ("dume get --en", "--entity"), ("dume connect wi", "windsurf")],
)
def test_the_shell_completes(dume, line, offered):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert dume.process(_DUME_COMPLETE="complete_bash", **words).out.split() == [offered]


@pytest.mark.parametrize("words", [["keys", "list"], ["decisions"], ["backup", "a.zip"]])
def test_a_written_command_or_group_is_built_alone(words):
    app = create_app(words)
    assert len(app.registered_commands) + len(app.registered_groups) == 1


def test_get_builds_one_command_and_imports_nothing_heavy(dume, monkeypatch):
    dume.ok("set", "db=postgres")
    result = dume.process("get", "db", python=["-X", "importtime"])
    assert (result.status, result.out) == (0, "postgres\n")
    imported = {line.split("|")[-1].strip() for line in result.err.splitlines()}
    assert "typer" in imported
    assert not imported & {"rich", "fastapi", "starlette", "mcp", "httpx", "aiohttp", "numpy"}

    built, real = [], commands.parameters_of
    monkeypatch.setattr(commands, "parameters_of", lambda op: built.append(op.command) or real(op))
    dume.ok("get", "db")
    assert built == ["get"]
