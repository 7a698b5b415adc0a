"""Claude Code. The `env` of its settings outranks its environment, and `--settings` does both."""

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from dume.access.keys import PLACEHOLDER_KEY
from dume.core.errors import InvalidError
from dume.surfaces.client_files import claude_folder
from dume.surfaces.run.providers import BASE_URLS
from dume.surfaces.run.reading import (
    Table,
    merged,
    option,
    parsed,
    read_json,
    repository_top,
    table_at,
    take_option,
)
from dume.surfaces.run.run import Launch, Run, not_carried

_BASE_URL = "ANTHROPIC_BASE_URL"
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_LOGINS = ("oauthAccount", "primaryApiKey")
_MODEL_VARIABLE = re.compile(r"ANTHROPIC_(\w+_)?MODEL")
_CLAUDE_MODELS = ("claude-", "default", "fable", "haiku", "opus", "sonnet")
_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
_MANAGED_FOLDERS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}


def prepare(run: Run) -> Launch:
    given, arguments = take_option(run.arguments, "--settings")
    own = _given_settings(given[-1]) if given else {}
    named_folder = run.environment.get("CLAUDE_CONFIG_DIR")
    folder = claude_folder(run.environment)
    state = read_json(Path(named_folder or Path.home(), ".claude.json"))

    settings: Table = {"env": table_at(state, "env")}
    for layer in (*_settings_files(run, folder, state), own, _managed_settings()):
        settings = merged(settings, layer)
    variables = {**run.environment, **table_at(settings, "env")}
    for cloud in _CLOUDS:
        if str(variables.get(f"CLAUDE_CODE_USE_{cloud}")).lower() in ("1", "true", "yes", "on"):
            name = cloud.replace("_", " ").title()
            raise not_carried(name, f"Unset CLAUDE_CODE_USE_{cloud} to use Anthropic's.")

    has_key = any(map(variables.get, _KEYS)) or settings.get("apiKeyHelper")
    has_login = any(map(state.get, _LOGINS)) or (folder / ".credentials.json").exists()
    provider = _provider(variables)
    behind_dume = None
    if run.is_dume(provider) and _is_for_claude(run, settings, variables, has_login):
        behind_dume = _provider(run.environment)
        if run.is_dume(behind_dume):
            behind_dume = BASE_URLS["anthropic"]

    added = {_BASE_URL: run.route(provider, behind_dume=behind_dume)}
    if BASE_URLS["anthropic"] in run.providers and not run.upstreams:
        # It is on for Anthropic's own address alone.
        added["ENABLE_TOOL_SEARCH"] = str(variables.get("ENABLE_TOOL_SEARCH", "true"))
    if (run.upstreams or None in run.providers) and not (has_key or has_login):
        added["ANTHROPIC_AUTH_TOKEN"] = PLACEHOLDER_KEY  # or it asks for a login

    # It repeats `--settings` in its advice on how to resume, by when that file is gone.
    if not (given or run.upstreams or added.keys() & table_at(settings, "env").keys()):
        return Launch(arguments, added)
    file = run.belongings.write("settings.json", json.dumps(merged(own, {"env": added})))
    return Launch(["--settings", str(file), *arguments], added)


def _provider(variables: Mapping[str, object]) -> str:
    if not variables.get(_BASE_URL):
        return BASE_URLS["anthropic"]
    return str(variables[_BASE_URL]).strip().rstrip("/") + "/v1"


def _is_for_claude(run: Run, settings: Table, variables: Table, has_login: bool) -> bool:
    """And so not for the local model that Dume has by default, whose chats must stay local."""
    models = [value for name, value in variables.items() if _MODEL_VARIABLE.fullmatch(name)]
    models += [settings.get("model"), option(run.arguments, "--model")]
    if not all(str(each).startswith(_CLAUDE_MODELS) for each in models if each):
        return False
    keys = [str(variables[name]) for name in _KEYS if variables.get(name)]
    if keys:
        return all(key.startswith("sk-ant-") for key in keys)
    return has_login


def _given_settings(given: str) -> Table:
    if given.lstrip().startswith("{"):
        return parsed(given, json.loads, "--settings")
    if not Path(given).exists():
        raise InvalidError(f"The file that --settings names, {given}, does not exist.")
    return read_json(Path(given))


def _settings_files(run: Run, folder: Path, state: Table) -> list[Table]:
    """The weakest first."""
    top = repository_top(run.folder)
    paths = {
        "user": [folder / "settings.json"],
        "project": [run.folder / ".claude/settings.json"],
        "local": [each / ".claude/settings.local.json" for each in (run.folder, top)],
    }
    sources = option(run.arguments, "--setting-sources")
    layers = []
    for source in paths:
        if sources is not None and source not in map(str.strip, sources.split(",")):
            continue
        for path in paths[source]:
            layers.append(read_json(path))
            if path.parent != folder and _BASE_URL in table_at(layers[-1], "env"):
                _check_trust(run, path, str(layers[-1]["env"][_BASE_URL]), state)
    return layers


def _check_trust(run: Run, path: Path, url: str, state: Table) -> None:
    """A cloned repository must not be sent the user's login before Claude Code has asked."""
    is_headless = "-p" in run.arguments or "--print" in run.arguments or not sys.stdout.isatty()
    folders = (run.folder, *run.folder.parents)
    projects = [table_at(state, "projects", each.as_posix()) for each in folders]
    is_trusted = any(each.get("hasTrustDialogAccepted") for each in projects)
    if not (is_headless or is_trusted or run.is_dume(url)):
        raise InvalidError(
            f"{path} names a provider, and Claude Code has not been told to trust this folder. "
            "Run `claude` here once."
        )


def _managed_settings() -> Table:
    folder = Path(_MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code"))
    paths = [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))]
    managed: Table = {}
    for path in paths:
        managed = merged(managed, read_json(path))
    if _BASE_URL in table_at(managed, "env"):
        raise not_carried(f"that {folder} sets", "Nothing outranks its managed settings.")
    return managed
