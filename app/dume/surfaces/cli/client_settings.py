"""Which servers on this machine the user's clients are set to use. Nothing is written."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import yaml

from dume.core.decoding import decode, unix_lines
from dume.surfaces import client_files

_VARIABLES = {
    "ANTHROPIC_BASE_URL": "claude-code",
    "OPENAI_BASE_URL": "openai",
    "OPENAI_API_BASE": "openai",
    "AIDER_OPENAI_API_BASE": "aider",
}
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*+[\]}])")


class Target(NamedTuple):
    """Without the URL's path and query, which may hold a key."""

    client: str
    source: str  # a file or a variable
    host: str
    port: int


class Unreadable(NamedTuple):
    client: str
    source: str


def local_targets() -> Iterator[Target | Unreadable]:
    for name, client in _VARIABLES.items():
        yield from _if_local(client, name, os.environ.get(name))
    for client, (paths, find_urls) in _settings_files().items():
        for path in dict.fromkeys(map(os.path.abspath, filter(os.path.isfile, paths))):
            try:
                urls = find_urls(_parse(Path(path)))
            except (OSError, ValueError, RecursionError, yaml.YAMLError):
                yield Unreadable(client, path)
                continue
            targets = (each for url in urls for each in _if_local(client, path, url))
            yield from dict.fromkeys(targets)


def _settings_files() -> dict[str, tuple[list[Path], Callable[[Any], list[Any]]]]:
    of_project = [Path(".claude/settings.json"), Path(".claude/settings.local.json")]
    return {
        "claude-code": (
            [client_files.claude_folder(os.environ) / "settings.json", *of_project],
            lambda file: _at(file, "env", "ANTHROPIC_BASE_URL"),
        ),
        "codex": ([client_files.codex_folder(os.environ) / "config.toml"], _of_codex),
        "cline": ([client_files.cline_providers(os.environ)], _of_cline),
        "continue": (
            [client_files.continue_folder(os.environ) / "config.yaml"],
            lambda file: _at(file, "models", ..., "apiBase"),
        ),
        "opencode": (
            _opencode_files(),
            lambda file: _at(file, "provider", ..., "options", "baseURL"),
        ),
        "aider": (
            [Path.home() / ".aider.conf.yml", Path(".aider.conf.yml")],
            lambda file: _at(file, "openai-api-base"),
        ),
    }


def _opencode_files() -> list[Path]:
    folders = [client_files.opencode_folder(os.environ), Path(), Path(".opencode")]
    if added := os.environ.get("OPENCODE_CONFIG_DIR"):
        folders.append(Path(added))
    files = [folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")]
    if added := os.environ.get("OPENCODE_CONFIG"):
        files.append(Path(added))
    return files


def _of_codex(file: object) -> list[Any]:
    chosen = _at(file, "model_provider")
    urls = [url for name in chosen for url in _at(file, "model_providers", str(name), "base_url")]
    return urls or _at(file, "openai_base_url")


def _of_cline(file: object) -> list[Any]:
    chosen = _at(file, "lastUsedProvider")
    name = str(chosen[0]) if chosen else ...
    return _at(file, "providers", name, "settings", "baseUrl")


def _at(tree: object, *path: object) -> list[Any]:
    """The values at a path, in which ... is any member. A tree of another shape has none."""
    if not path:
        return [tree]
    step, *rest = path
    members = []
    if step is ... and isinstance(tree, list):
        members = tree
    elif isinstance(tree, dict):
        members = [value for key, value in tree.items() if step in (..., key)]
    return [found for member in members for found in _at(member, *rest)]


def _parse(path: Path) -> object:
    text = unix_lines(decode(path.read_bytes()).text)
    if path.suffix == ".toml":
        return tomllib.loads(text)
    if path.suffix in (".yaml", ".yml"):
        return yaml.safe_load(text)
    for allowed_by_editors in (_COMMENT, _LAST_COMMA):
        text = allowed_by_editors.sub(r"\1", text)
    return json.loads(text.strip() or "null")


def _if_local(client: str, source: str, url: object) -> list[Target]:
    with suppress(ValueError):
        parts = urlsplit(str(url).strip())
        host = parts.hostname or ""
        if host in ("localhost", "0.0.0.0") or ip_address(host).is_loopback:
            usual_port = 443 if parts.scheme == "https" else 80
            return [Target(client, source, host, parts.port or usual_port)]
    return []
