import ast
import asyncio
import json
import shlex
import sys
import tomllib
from pathlib import Path
from unittest.mock import Mock

import httpx
import pytest
import yaml
from mcp import Client, StdioServerParameters

from dume.surfaces.cli.clients import CLIENTS
from dume.surfaces.server.daemon import find_server, stop_server
from tests.support import chat
from tests.support.cli import Cli
from tests.support.gateway import free_port, wait_until

RUN_FOR_REAL = Path(__file__).parents[2] / "config" / "clients"
GATEWAY_ONLY = ["aider", "langchain", "openai"]


def arguments_of_call(program):
    call = ast.parse(program).body[-1].value
    return {each.arg: ast.literal_eval(each.value) for each in call.keywords}


def exported(script):
    return dict(word.split("=", 1) for word in shlex.split(script) if word != "export")


PARSERS = {"json": json.loads, "yaml": yaml.safe_load, "toml": tomllib.loads}
PARSERS |= {"python": arguments_of_call, "sh": exported}
AWKWARD = "a \"b\" 'c' \\d: #e = {f}"


@pytest.fixture
def dume(tmp_path):
    return Cli(tmp_path / "höme 😀")


def parsed(dume, *words):
    snippets = dume.json("connect", *words)["settings"]
    return [PARSERS[each["format"]](each["text"]) for each in snippets]


def leaves(tree, path=()):
    if isinstance(tree, list):
        tree = dict(enumerate(tree))
    if not isinstance(tree, dict):
        return {path: tree}
    return {k: v for key, each in tree.items() for k, v in leaves(each, (*path, key)).items()}


@pytest.mark.parametrize("client", sorted({*CLIENTS} - {"open-webui", *GATEWAY_ONLY}))
@pytest.mark.capped
def test_the_stdio_server_is_this_install_however_it_is_spelt(dume, client, monkeypatch):
    monkeypatch.setattr(sys, "executable", "C:\\Users\\Zoë M\\new\\python.exe")
    found = leaves(parsed(dume, client, "--entity", AWKWARD, "--model", AWKWARD))
    by_name = {path[-1]: value for path, value in found.items()}
    assert {sys.executable, "-P", "-m", "dume.mcp_server", "--serve"} <= set(found.values())
    assert by_name["DUME_HOME"] == str(dume.home)
    assert f"--default-entity={AWKWARD}" in found.values()
    assert by_name.get("X-Entity-ID", AWKWARD) == AWKWARD


@pytest.mark.parametrize(
    "file",
    ["cline.json", "continue.yaml", "codex.toml", "opencode.json", "claude-code.json", "aider.yml"],
)
def test_it_agrees_with_the_settings_that_were_run(dume, file):
    client, format = file.replace(".yml", ".yaml").split(".")
    words = ["--only", "gateway", "--model", "smollm3-3b"]
    if client == "aider":
        words += ["--entity", "my-project"]
    printed = leaves(PARSERS[format](dume.ok("connect", client, *words)))
    run = leaves(PARSERS[format]((RUN_FOR_REAL / file).read_text(encoding="utf-8")))
    may_differ = {  # a clock, a label, and preferences that are the user's
        ("providers", "openai-compatible", "updatedAt"),
        ("provider", "dume", "models", "smollm3-3b", "name"),
        ("check_for_update_on_startup",),
        ("analytics", "enabled"),
        ("show-model-warnings",),
    }
    assert {path for path in {*printed, *run} if printed.get(path) != run.get(path)} <= may_differ


@pytest.mark.parametrize("name", ["a/b c?", "größe/日本"])
@pytest.mark.parametrize(
    "client", ["cline", "continue", "codex", "opencode", "open-webui", "roo", *GATEWAY_ONLY]
)
def test_the_printed_url_and_headers_reach_the_entity(gateway, client, name):
    found = leaves(parsed(Cli(gateway.home), client, "--entity", name, "--only", "gateway"))
    [url] = (value for value in found.values() if str(value).startswith(gateway.url))
    headers = {path[-1]: value for path, value in found.items() if path[-1] == "X-Entity-ID"}
    body = chat.body(f"dume: set client={client}")
    gateway.http.post(f"{url}/chat/completions", json=body, headers=headers).raise_for_status()
    assert gateway.entity(name).state() == {"CLIENT": client}


@pytest.mark.parametrize("client", CLIENTS)
def test_no_entity_is_pinned_unless_one_is_named(dume, client):
    printed = dume.ok("connect", client)
    assert not any(each in printed for each in ("ENTITY_ID", "Entity-ID", "-entity", "/e/"))


@pytest.mark.parametrize("client", sorted({*CLIENTS} - {"claude-desktop", *GATEWAY_ONLY}))
def test_a_shared_server_is_reached_by_its_url_with_a_key(dume, client):
    url = "https://dume.example/team"
    values = set(
        map(str, leaves(parsed(dume, client, "--url", f"{url}/v1/", "--entity", "shop")).values())
    )
    assert f"{url}/e/shop/mcp" in values
    assert any(each.endswith("YOUR_DUME_KEY") for each in values)
    assert not any(own in each for each in values for own in (sys.executable, "127.0.0.1", "höme"))


@pytest.mark.parametrize("url", ["dume.example", "https://key@dume.example", "http://a:port"])
def test_a_url_that_cannot_serve_is_refused(dume, url):
    assert "--url takes" in dume.error("connect", "codex", "--url", url)["message"]


def test_claude_code_adds_v1_itself(dume):
    [settings] = parsed(dume, "Claude Code", "--only", "gateway", "--port", 9000, "--entity", "red")
    assert settings["env"] == {
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:9000",
        "ENABLE_TOOL_SEARCH": "true",
        "ANTHROPIC_CUSTOM_HEADERS": "X-Entity-ID: red",
    }


def test_a_settings_file_is_passed_on_by_its_whole_path(dume, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.toml").write_text('port = 9001\ndefault_entity_id = "red"')
    [file] = parsed(dume, "codex", "--config", "my.toml")
    assert file["model_providers"]["dume"]["base_url"] == "http://127.0.0.1:9001/v1"
    assert file["mcp_servers"]["dume"]["env"]["DUME_CONFIG"] == str(tmp_path / "my.toml")


def test_a_home_that_the_usual_file_names_keeps_that_files_settings(dume, tmp_path):
    (tmp_path / ".dume").mkdir()
    (tmp_path / ".dume/dume.toml").write_text('home = "elsewhere"\nport = 9001')
    dume.env = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    [file] = parsed(dume, "cursor")
    started = Cli(tmp_path, **file["mcpServers"]["dume"]["env"])
    assert started.json("connect", "openai")["settings"][0]["text"].count(":9001/v1") == 1


def test_no_key_of_the_shell_is_printed_and_each_is_named(dume):
    dume.env |= {
        "UPSTREAM_API_KEY": "hush-1",
        "DUME_JUDGE_BASE_URL": "https://judge.example/v1?key=hush-2",
        "DUME_UPSTREAMS": '{"groq": {"models": ["x"]}}',
        "GROQ_API_KEY": "hush-3",
        "HTTPS_PROXY": "http://ana:hush-4@proxy.example",
    }
    result = dume("connect", "cursor")
    assert result.status == 0 and "hush" not in result.out + result.err
    assert "UPSTREAM_API_KEY" in result.err and "GROQ_API_KEY" in result.err


def test_claude_desktops_packaged_app_has_a_folder_of_its_own(dume, tmp_path, monkeypatch):
    dume.env["LOCALAPPDATA"] = str(tmp_path)
    monkeypatch.setattr("dume.surfaces.cli.clients.sys", Mock(platform="win32", executable="py"))
    assert "%APPDATA%\\Claude\\claude_desktop" in dume("connect", "claude-desktop").err
    (packaged := tmp_path / "Packages/Claude_abc/LocalCache/Roaming/Claude").mkdir(parents=True)
    assert f"{packaged}\\claude_desktop" in dume("connect", "claude-desktop").err


def test_stdout_is_the_file_and_stderr_says_where_it_goes(dume):
    result = dume("connect", "cursor")
    assert list(json.loads(result.out)["mcpServers"]) == ["dume"]
    assert "~/.cursor/mcp.json" in result.err


def test_what_it_has_no_settings_for_is_named(dume):
    assert "claude-desktop" in dume.error("connect", "emacs")["message"]
    assert "MCP" in dume.error("connect", "cursor", "--only", "gateway")["message"]
    assert "only gateway" in dume.error("connect", "aider", "--only", "mcp")["message"]
    assert dume.json("connect", "OpenAI compatible")["client"] == "openai"


def commit_through(server):
    async def commit():
        async with Client(server) as client:
            return await client.call_tool("dume_commit_state", {"opcode_name": "db", "value": "pg"})

    assert not asyncio.run(commit()).is_error


def test_the_printed_command_serves_this_home_and_runs_no_file_of_its_folder(
    dume, upstream, tmp_path
):
    for module in ("secrets", "types", "dume"):
        (tmp_path / f"{module}.py").write_text("open('ran', 'w').close()")
    dume.env["DUME_UPSTREAM_BASE_URL"] = upstream.url
    port = free_port()
    [file] = parsed(dume, "claude-desktop", "--entity", AWKWARD, "--port", port)
    try:
        commit_through(StdioServerParameters(**file["mcpServers"]["dume"], cwd=tmp_path))
        wait_until(lambda: getattr(find_server(dume.home), "url", None), timeout=60)
        url = f"http://127.0.0.1:{port}{chat.PATH}"
        body = chat.body("dume: set OS=linux")
        httpx.post(url, json=body, trust_env=False, timeout=60).raise_for_status()
    finally:
        stop_server(dume.home)
    assert dume.ok("get", "db", "--entity", AWKWARD) == "pg\n"
    assert dume.ok("get", "os", "--entity", "default") == "linux\n"  # not that client's entity
    assert not (tmp_path / "ran").exists()


def test_the_printed_mcp_url_reaches_the_entity(gateway, entity):
    [form] = parsed(Cli(gateway.home), "open-webui", "--only", "mcp", "--entity", entity.name)
    assert form["URL"].startswith(gateway.url)
    commit_through(form["URL"])
    assert entity.state() == {"DB": "pg"}


def test_open_webui_is_told_to_name_its_users(tmp_path):
    _, environment = parsed(Cli(tmp_path), "open-webui", "--only", "gateway")
    assert environment == {"ENABLE_FORWARD_USER_INFO_HEADERS": "true"}
