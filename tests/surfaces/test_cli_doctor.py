import json
import socket
from pathlib import Path

import pytest

from tests.support.cli import Cli


@pytest.fixture
def dume(tmp_path, upstream):
    return Cli(tmp_path / "home", DUME_UPSTREAM_BASE_URL=upstream.url)


def broken(dume):
    """The one broken finding."""
    result = dume("doctor", "--json")
    report = json.loads(result.out)
    [finding] = (each for each in report["findings"] if each["status"] == "broken")
    assert (result.status, report["healthy"]) == (1, False)
    assert finding["fix"]
    return finding


def test_a_running_install_is_healthy(gateway, upstream):
    report = Cli(gateway.home, DUME_UPSTREAM_BASE_URL=upstream.url).json("doctor")
    checks = ["settings", "home", "store", "keys", "secrets", "server", "upstream"]
    assert [(each["check"], each["status"]) for each in report["findings"]] == [
        (check, "ok") for check in checks
    ]
    assert gateway.url in report["findings"][5]["message"]


def test_a_server_that_was_left_running_through_an_upgrade(new_gateway, upstream):
    gateway = new_gateway(upstream.url).start()
    described = gateway.home / "server.json"
    now = json.loads(described.read_text())
    described.write_text(json.dumps({name: now[name] for name in ("pid", "started", "url")}))
    finding = broken(Cli(gateway.home, DUME_UPSTREAM_BASE_URL=upstream.url))
    assert "earlier version" in finding["message"] and "dume stop" in finding["fix"]


def test_before_first_use_it_says_how_to_serve_and_makes_nothing(dume):
    assert "dume serve" in dume.ok("doctor")
    assert not dume.home.exists()


def test_a_home_that_others_can_read(dume):
    dume.home.mkdir()
    dume.home.chmod(0o755)
    assert "chmod 700" in dume.ok("doctor")


def test_a_home_that_is_a_file(dume):
    dume.home.touch()
    assert broken(dume)["check"] == "home"


def test_a_bad_setting(dume):
    dume.env["DUME_STATE_BUDGET"] = "plenty"
    assert "state_budget" in broken(dume)["message"]


def test_a_damaged_store(dume):
    dume.ok("set", "db=postgres")
    (dume.home / "store" / "data.mdb").write_bytes(b"garbage!" * 4096)
    assert broken(dume)["check"] == "store"


def test_keys_that_are_missing_or_all_revoked(dume):
    dume.env["DUME_HOST"] = "0.0.0.0"
    assert "dume keys create" in broken(dume)["fix"]
    key = dume.json("keys", "create")
    assert key["key"] not in dume.ok("doctor")
    dume.ok("keys", "revoke", key["id"])
    assert "revoked" in broken(dume)["message"]


def test_each_upstream_is_probed(dume, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        (config := tmp_path / "dume.toml").write_text(
            f'[upstreams.spare]\nbase_url = "{url}"\nmodels = ["x"]'
        )
        dume.env["DUME_CONFIG"] = str(config)
        finding = broken(dume)
    assert url in finding["message"]
    assert "upstreams.spare.base_url" in finding["fix"]


EXAMPLES = Path(__file__).parents[2] / "config" / "clients"
PLACES = {
    "claude-code.json": ".claude/settings.json",
    "codex.toml": ".codex/config.toml",
    "cline.json": ".cline/data/settings/providers.json",
    "continue.yaml": ".continue/config.yaml",
    "opencode.json": ".config/opencode/opencode.json",
    "aider.yml": ".aider.conf.yml",
}


@pytest.fixture
def deaf_port():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield deaf.getsockname()[1]


def save(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding, newline="\r\n")


def of_clients(dume):
    findings = json.loads(dume("doctor", "--json").out)["findings"]
    return [each for each in findings if each["check"] == "client"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("example", PLACES)
def test_a_client_whose_server_is_down(dume, tmp_path, deaf_port, example, encoding):
    dume.env["DUME_PORT"] = str(deaf_port)
    text = (EXAMPLES / example).read_text("utf-8").replace("8095", str(deaf_port))
    save(tmp_path / PLACES[example], text, encoding)
    finding = broken(dume)
    assert finding["message"].startswith(f"{Path(example).stem}: {tmp_path / PLACES[example]} ")
    assert "dume service install" in finding["fix"]


@pytest.mark.parametrize(
    ("example", "variable", "value", "place"),
    [
        ("claude-code.json", "CLAUDE_CONFIG_DIR", "own", "own/settings.json"),
        ("codex.toml", "CODEX_HOME", "own", "own/config.toml"),
        ("cline.json", "CLINE_DIR", "own", "own/data/settings/providers.json"),
        ("cline.json", "CLINE_DATA_DIR", "own", "own/settings/providers.json"),
        ("cline.json", "CLINE_PROVIDER_SETTINGS_PATH", "own.json", "own.json"),
        ("continue.yaml", "CONTINUE_GLOBAL_DIR", "own", "own/config.yaml"),
        ("opencode.json", "XDG_CONFIG_HOME", "own", "own/opencode/opencode.json"),
        ("opencode.json", "OPENCODE_CONFIG_DIR", "own", "own/opencode.json"),
        ("opencode.json", "OPENCODE_CONFIG", "own.json", "own.json"),
    ],
)
def test_settings_that_a_variable_moves(dume, tmp_path, deaf_port, example, variable, value, place):
    dume.env |= {"DUME_PORT": str(deaf_port), variable: str(tmp_path / value)}
    save(tmp_path / place, (EXAMPLES / example).read_text("utf-8").replace("8095", str(deaf_port)))
    assert str(tmp_path / place) in broken(dume)["message"]
    if not variable.startswith("OPENCODE"):  # which add a file to the usual one
        advised = dume.json("connect", Path(example).stem)["settings"][0]["where"]
        assert Path(advised).expanduser() == tmp_path / place


def test_a_projects_settings_count_and_may_have_comments(dume, tmp_path, deaf_port, monkeypatch):
    dume.env["DUME_PORT"] = str(deaf_port)
    url = f"http://127.0.0.1:{deaf_port}/v1?key=hush"
    text = '// mine\n{"provider": {"a": {"options": {"baseURL": "URL", /* " */},},},}'
    save(tmp_path / "shop/opencode.jsonc", text.replace('URL",', f'{url}",'))
    monkeypatch.chdir(tmp_path / "shop")
    assert "opencode.jsonc" in broken(dume)["message"]
    assert "hush" not in dume("doctor").out


def test_a_client_is_told_where_the_server_runs(gateway, upstream, deaf_port):
    dume = Cli(gateway.home, DUME_UPSTREAM_BASE_URL=upstream.url, ANTHROPIC_BASE_URL=gateway.url)
    dume.env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{deaf_port}/v1"
    up, down = of_clients(dume)
    assert (up["status"], down["status"]) == ("ok", "warning")
    assert gateway.url in down["fix"]


def test_settings_that_are_unused_odd_or_unreadable_break_nothing(dume, tmp_path, deaf_port):
    unused = f'[model_providers.dume]\nbase_url = "http://127.0.0.1:{deaf_port}/v1"'
    save(tmp_path / PLACES["codex.toml"], unused)
    save(tmp_path / PLACES["cline.json"], '{"providers": [1], "lastUsedProvider": {}}')
    save(tmp_path / PLACES["aider.yml"], "openai-api-base: https://dume.example/v1")
    save(tmp_path / PLACES["continue.yaml"], "models: [hush")
    [finding] = of_clients(dume)
    assert finding["status"] == "warning" and "config.yaml cannot be read" in finding["message"]
    assert "hush" not in dume.ok("doctor")
