"""Which provider each client would have used, and what it is given in its place."""

import json
import re
import sys
from pathlib import Path

import pytest
import yaml

from dume.access.runs import read_route
from dume.core.errors import DumeError
from dume.surfaces.run.belongings import Belongings
from dume.surfaces.run.run import Run
from dume.surfaces.run.starting import CLIENTS

DUME = "http://127.0.0.1:8095"
A, B = "https://a.example/v1", "https://b.example/v1"
CLINE_FILE = ".cline/data/settings/providers.json"


class User:
    def __init__(self, folder, belongings):
        self.home, self.project, self.belongings = folder / "user", folder / "shop", belongings
        self.project.mkdir()
        self.files = {}

    def write(self, name, content, encoding="utf-8", newline="\n"):
        path = self.project / name if name.startswith("./") else self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        path.write_text(text, encoding, newline=newline)
        self.files[path] = path.read_bytes()
        return path

    def prepare(self, client, *arguments, has_keys=False, **variables):
        program = str(self.home / "program")
        self.run = Run(
            program,
            list(arguments),
            variables,
            self.project,
            self.belongings,
            DUME,
            DUME,
            {},
            has_keys,
        )
        launch = CLIENTS[client].prepare(self.run)
        assert {path: path.read_bytes() for path in self.files} == self.files
        return launch

    def route(self, text):
        [name] = re.findall(rf"{DUME}/r/(\w+)", text)
        return read_route(self.belongings.home, name)

    def provider(self, text):
        return self.route(text).provider

    def refusal(self, *arguments, **variables):
        with pytest.raises(DumeError) as raised:
            self.prepare(*arguments, **variables)
        return raised.value.message


@pytest.fixture
def user(tmp_path, monkeypatch):
    with Belongings(tmp_path) as belongings:
        user = User(tmp_path, belongings)
        for name in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(name, str(user.home))
        monkeypatch.chdir(user.project)
        yield user


def claude_at(url):
    return {"env": {"ANTHROPIC_BASE_URL": url.removesuffix("/v1")}}


def cline_with(name, **settings):
    return {"lastUsedProvider": name, "providers": {name: {"settings": settings}}}


@pytest.mark.parametrize(
    ("files", "arguments", "variable", "provider"),
    [
        ({}, (), "", "https://api.anthropic.com/v1"),
        ({}, (), "https://a.example/", A),
        ({".claude/settings.json": B}, (), "https://a.example", B),
        ({".claude/settings.json": A, "./.claude/settings.json": B}, (), "", B),
        ({"./.claude/settings.json": A, "./.claude/settings.local.json": B}, (), "", B),
        (
            {".claude/settings.json": A, "./.claude/settings.json": B},
            ["--setting-sources=user"],
            "",
            A,
        ),
        ({".claude/settings.json": A}, ("--settings", json.dumps(claude_at(B))), "", B),
        ({".claude/settings.json": "http://localhost:8095"}, (), "https://a.example", None),
    ],
)
def test_claude_code(user, files, arguments, variable, provider):
    for name, url in files.items():
        user.write(name, claude_at(url))
    launch = user.prepare("claude-code", *arguments, ANTHROPIC_BASE_URL=variable)
    assert user.provider(launch.variables["ANTHROPIC_BASE_URL"]) == provider
    assert launch.arguments.count("--settings") == bool(files)
    if files:
        assert user.provider(Path(launch.arguments[1]).read_text()) == provider
    assert ("ANTHROPIC_AUTH_TOKEN" in launch.variables) == (provider is None)


@pytest.mark.parametrize(
    ("arguments", "variables", "provider"),
    [
        ((), {}, "https://api.anthropic.com/v1"),
        (("--model", "opus"), {"ANTHROPIC_BASE_URL": "https://a.example"}, A),
        (("--model", "qwen3"), {}, None),
        ((), {"ANTHROPIC_DEFAULT_SONNET_MODEL": "qwen3"}, None),
        ((), {"ANTHROPIC_AUTH_TOKEN": "dume-local"}, None),
    ],
)
def test_a_login_that_points_at_dume_reaches_claude_unless_it_uses_a_local_model(
    user, arguments, variables, provider
):
    user.write(".claude/settings.json", claude_at(f"{DUME}/e/mine"))
    user.write(".claude/.credentials.json", {})
    launch = user.prepare("claude-code", *arguments, **variables)
    route = user.route(launch.variables["ANTHROPIC_BASE_URL"])
    assert (route.provider, route.entity) == (provider, "mine")


def test_a_repository_that_is_not_trusted_yet_names_no_provider(user, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    user.write("./.claude/settings.json", claude_at(A))
    assert "trust this folder" in user.refusal("claude-code")
    trusted = {user.project.as_posix(): {"hasTrustDialogAccepted": True}}
    user.write(".claude.json", {"projects": trusted})
    assert user.provider(user.prepare("claude-code").variables["ANTHROPIC_BASE_URL"]) == A


@pytest.mark.parametrize("url", ["http://localhost:PORT", "http://[host]", "http://[::1"])
def test_a_malformed_base_url_is_refused_by_name(user, url):
    assert "base URL" in user.refusal("claude-code", ANTHROPIC_BASE_URL=url)


@pytest.mark.parametrize("before", ["", "models: []\n"])
def test_continue_has_its_model_routed_in_a_careless_file(user, before):
    user.write(".continue/config.yaml", f"{before}models:\n- apiBase: {A}\n  roles: 1\n")
    assert user.provider(Path(user.prepare("continue").arguments[1]).read_text()) == A


def test_a_run_within_a_run_has_the_same_provider(user):
    outer = user.prepare("aider", ANTHROPIC_BASE_URL=A).variables["ANTHROPIC_API_BASE"]
    inner = user.prepare("claude-code", ANTHROPIC_BASE_URL=outer).variables["ANTHROPIC_BASE_URL"]
    assert user.provider(inner) == A


@pytest.mark.parametrize(
    ("config", "arguments", "provider"),
    [
        ("", (), "https://api.openai.com/v1"),
        (f'openai_base_url = "{A}"', (), A),
        (f'openai_base_url = "{A}"', ("exec", "-c", f"openai_base_url={B}"), B),
        (f'openai_base_url = "{A}"', ("-p", "work"), B),
        (f'model_provider = "lab"\n[model_providers.lab]\nbase_url = "{A}"', (), A),
        ("", ("--oss", "--local-provider", "ollama"), "http://localhost:11434/v1"),
    ],
)
def test_codex(user, config, arguments, provider):
    user.write(".codex/config.toml", config)
    user.write(".codex/work.config.toml", f'openai_base_url = "{B}"')
    launch = user.prepare("codex", *arguments)
    last_url = [word for word in launch.arguments if "base_url=" in word][-1]
    assert user.provider(last_url) == provider


def test_what_codex_shows_on_its_command_line_opens_no_home(user):
    launch = user.prepare("codex", has_keys=True)
    route, [proof] = user.route(" ".join(launch.arguments)), launch.variables.values()
    assert proof not in " ".join(launch.arguments)
    assert route.admits({"x-dume-run-proof": proof}) and not route.admits({})


@pytest.mark.skipif(sys.platform == "win32", reason="it needs sh")
def test_opencode(user):
    def model(provider, name, package, url=""):
        fields = {"id": name, "providerID": provider, "api": {"url": url, "npm": package}}
        return f"{provider}/{name}\n{json.dumps(fields, indent=2)}\n"

    listing = model("anthropic", "claude", "@ai-sdk/anthropic")
    listing += model("lab", "qwen", "@ai-sdk/openai-compatible", "https://unused.example")
    listing += model("zen", "gpt", "@ai-sdk/openai", B) + model("zen", "g", "@ai-sdk/google", B)
    user.write("models", listing)
    user.write("debug", {"provider": {"lab": {"options": {"baseURL": A}}}})
    user.write("program", '#!/bin/sh\ncat "$HOME/$1"').chmod(0o755)

    launch = user.prepare("opencode", OPENCODE_CONFIG_CONTENT='{"theme": "dark"}')
    config = json.loads(launch.variables["OPENCODE_CONFIG_CONTENT"])
    assert config["theme"] == "dark"
    found = {name: user.provider(str(each)) for name, each in config["provider"].items()}
    assert found == {"anthropic": "https://api.anthropic.com/v1", "lab": A, "zen": B}
    assert list(config["provider"]["zen"]["models"]) == ["gpt"]
    assert "some models of zen" in user.run.notes[0]
    assert "zen/g" in user.refusal("opencode", "-m", "zen/g")


def test_a_login_that_cline_renews_is_kept_and_nothing_else(user):
    path = user.write(CLINE_FILE, cline_with("openai-codex", auth={"refreshToken": "old"}))
    launch = user.prepare("cline")
    copy = Path(launch.variables["CLINE_PROVIDER_SETTINGS_PATH"])
    assert user.provider(copy.read_text()) == "https://chatgpt.com/backend-api/codex"
    launch.share_settings()
    assert path.read_bytes() == user.files[path]

    copy.write_text(copy.read_text().replace('"old"', '"new"'))
    launch.share_settings()
    kept = json.loads(path.read_text())["providers"]
    assert kept == cline_with("openai-codex", auth={"refreshToken": "new"})["providers"]


def test_what_is_chosen_within_cline_is_kept_but_not_dumes_address(user):
    path = user.write(CLINE_FILE, cline_with("openai-compatible", baseUrl=A, model="a", old=1))
    launch = user.prepare("cline")
    copy = Path(launch.variables["CLINE_PROVIDER_SETTINGS_PATH"])
    routed = json.loads(copy.read_text())["providers"]["openai-compatible"]["settings"]["baseUrl"]
    added = cline_with("groq", provider="groq", apiKey="new")

    def with_both(url):
        changed = cline_with("openai-compatible", baseUrl=url, model="b")["providers"]
        return {"version": 1, **added, "providers": changed | added["providers"]}

    copy.write_text(json.dumps(with_both(routed)))
    launch.share_settings()
    assert json.loads(path.read_text()) == with_both(A)


@pytest.mark.parametrize("meanwhile", [{"auth": {"refreshToken": "of another account"}}, {}])
def test_a_login_or_logout_outside_the_run_is_not_overwritten(user, meanwhile):
    user.write(CLINE_FILE, cline_with("openai-codex", auth={"refreshToken": "old"}))
    launch = user.prepare("cline")
    copy = Path(launch.variables["CLINE_PROVIDER_SETTINGS_PATH"])
    copy.write_text(copy.read_text().replace('"old"', '"new"'))
    path = user.write(CLINE_FILE, cline_with("openai-codex", **meanwhile))

    launch.share_settings()
    launch.share_settings()

    assert path.read_bytes() == user.files[path]
    assert ("of another account" in copy.read_text()) == bool(meanwhile)
    assert user.provider(copy.read_text()) == "https://chatgpt.com/backend-api/codex"


def test_continue_names_a_model_from_its_hub(user):
    user.write(".continue/config.yaml", "models: [{provider: openai}]")
    user.prepare("continue", "--model", "owner/model")
    assert "owner/model" in user.run.notes[0]


def test_continue_gets_all_else_as_it_was_written(user):
    user.write(".continue/.env", f"LAB={B}")
    user.write(
        ".continue/config.yaml",
        """%YAML 1.1
---
name: no
shared: &shared {provider: openai, apiBase: "${{ secrets.LAB }}"}
models:
  - <<: *shared
    apiKey: ${{ secrets.KEY }}
  - {name: Local, provider: ollama, apiBase: "http://box:11434"}
  - {name: Gemini, provider: gemini}
rules:
  - uses: ./rules.yaml
""",
    )
    text = Path(user.prepare("continue").arguments[1]).read_text()
    assert text.startswith("%YAML 1.1") and "name: no\n" in text
    assert "apiKey: ${{ secrets.KEY }}\n" in text
    config = yaml.safe_load(text)
    first, second, third = config["models"]
    assert [user.provider(each["apiBase"]) for each in (first, second)] == [
        B,
        "http://box:11434/v1",
    ]
    assert "apiBase" not in third and "Gemini" in user.run.notes[0]
    assert Path(config["rules"][0]["uses"]) == user.home / ".continue/rules.yaml"


@pytest.mark.parametrize(
    ("files", "arguments", "provider"),
    [
        ({}, (), A),
        ({"./.env": f"export OPENAI_API_BASE='{B}'"}, (), B),
        ({".aider.conf.yml": f"openai-api-base: {B}"}, (), B),
        ({".aider.conf.yml": f"set-env:\n- OPENAI_BASE_URL={B}"}, (), B),
        ({}, ("--set-env", f"OPENAI_API_BASE={B}"), B),
    ],
)
def test_aider(user, files, arguments, provider):
    for name, text in files.items():
        user.write(name, text)
    launch = user.prepare("aider", *arguments, OPENAI_API_BASE=A)
    applied = dict(each.split("=", 1) for each in json.loads(launch.variables["AIDER_SET_ENV"]))
    route = user.route(applied["OPENAI_BASE_URL"])
    assert (route.provider, route.folder) == (provider, str(user.project))
    assert launch.arguments == []


@pytest.mark.parametrize(
    ("name", "model", "field", "written"),
    [
        ("openai/qwen", "openai/qwen", "api_base", B),
        ("claude-x", "claude-x", "base_url", "https://b.example"),
        ("aider/extra_params", "anthropic/x", "api_base", "https://b.example/v1/messages"),
    ],
)
def test_an_address_in_aiders_model_settings_gets_a_route(user, name, model, field, written):
    own = {"name": name, "edit_format": "diff", "extra_params": {field: written, "top_k": 3}}
    user.write(".aider.model.settings.yml", [own | {"extra_params": {field: A}}])
    named = user.write("mine.yml", [own, {"name": "other"}])

    launch = user.prepare("aider", "--model", model, "--model-settings-file", str(named))

    assert launch.arguments[::2] == ["--model-settings-file", "--model"]
    first, second = yaml.safe_load(Path(launch.arguments[1]).read_text())
    route = first["extra_params"][field]
    assert user.provider(route) == B
    assert first == own | {"extra_params": {field: route, "top_k": 3}}
    assert second == {"name": "other"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("client", "name", "text"),
    [
        ("claude-code", ".claude/settings.json", json.dumps(claude_at(A), indent=2)),
        ("codex", ".codex/config.toml", f'# Zoë\nopenai_base_url = "{A}/"\n'),
        ("cline", CLINE_FILE, json.dumps(cline_with("openai-compatible", baseUrl=A), indent=2)),
        ("continue", ".continue/config.yaml", f"models:\n- provider: openai\n  apiBase: {A}\n"),
        ("aider", ".env", f"OPENAI_API_BASE={A}\n"),
    ],
)
def test_settings_as_windows_saves_them(user, client, name, text, encoding):
    user.write(name, text, encoding, "\r\n")
    user.prepare(client)
    assert user.run.providers[0] == A


@pytest.mark.parametrize(
    ("client", "name", "content", "cause"),
    [
        ("claude-code", ".claude/settings.json", '{"env": "made-up-secret', "Cannot read"),
        (
            "claude-code",
            ".claude/settings.json",
            claude_at("https://a:made-up-secret@b"),
            "password",
        ),
        ("claude-code", ".claude/settings.json", claude_at("https://b?k=made-up-secret"), "query"),
        ("claude-code", ".claude/settings.json", {"env": {"CLAUDE_CODE_USE_VERTEX": 1}}, "Vertex"),
        ("codex", ".codex/config.toml", 'model_provider = "amazon-bedrock"', "amazon-bedrock"),
        ("claude-code", ".claude/settings.json", {"env": {"CLAUDE_CODE_USE_MANTLE": 1}}, "Mantle"),
        ("codex", ".codex/config.toml", 'profile="a"\nprofiles.a.model_provider="b"', "profiles.a"),
        ("cline", CLINE_FILE, cline_with("cline"), "`dume connect cline`"),
        ("aider", ".aider.conf.yml", "model: fast\nalias: [fast:ollama/qwen3]", "--model openai/"),
        ("aider", ".aider.model.settings.yml", "api_key: made-up-secret", "no list"),
        ("cline", CLINE_FILE, cline_with("ollama"), "openai-compatible"),
        ("continue", ".continue/config.yaml", "apiKey: [made-up-secret", "not valid YAML"),
        ("continue", ".continue/config.yaml", "models: [{uses: owner/model}]", "owner/model"),
        ("aider", ".aider.conf.yml", "model: ollama_chat/qwen3", "--model openai/"),
        ("aider", ".env", "GEMINI_API_KEY=made-up-secret", "gemini"),
    ],
)
def test_what_cannot_be_carried_is_refused_by_name(user, client, name, content, cause):
    user.write(name, content)
    message = user.refusal(client)
    assert cause in message and "made-up-secret" not in message
