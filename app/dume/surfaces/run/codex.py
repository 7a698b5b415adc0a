"""Codex. `-c` outranks its files, and it takes no provider from a project's own.

Its provider keeps its id where it can, since Codex offers to resume only that provider's sessions.
"""

import json
import secrets
import tomllib
from pathlib import Path

from dume.access.runs import PROOF_HEADER
from dume.surfaces.client_files import codex_folder
from dume.surfaces.run.providers import BASE_URLS
from dume.surfaces.run.reading import Table, merged, option, read_toml, table_at, take_option
from dume.surfaces.run.run import Launch, Run, not_carried

# Any user of the machine can read a command line, so the address alone must not open a home.
_PROOF_VARIABLE = "DUME_RUN_PROOF"
_OWN_PROVIDER = "dume-run"
_LOCAL_PORTS = {"ollama": 11434, "lmstudio": 1234}
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT"}


def prepare(run: Run) -> Launch:
    home = codex_folder(run.environment)
    config = _config(run, home)
    name = _provider_name(run, config)
    proof = secrets.token_hex(16)
    variables = {_PROOF_VARIABLE: proof}
    declared = table_at(config, "model_providers", name)

    if name == "openai":
        url = run.route(str(config.get("openai_base_url") or BASE_URLS["openai"]), proof=proof)
        overrides = _for_openai(run, url, _has_login(run, home, config))
    elif name in _LOCAL_PORTS:
        overrides = _as_own_provider(run.route(_local_url(run, name), proof=proof), name)
    elif declared and "aws" not in declared and "." not in name:
        url = run.route(str(declared.get("base_url") or BASE_URLS["openai"]), proof=proof)
        overrides = _for_provider(name, {"base_url": url, "supports_websockets": False})
    else:
        raise not_carried(name)

    arguments = run.arguments
    if "--oss" in arguments:  # which would choose the provider again
        _, arguments = take_option(arguments, "--local-provider")
        arguments.remove("--oss")
        if name in _LOCAL_PORTS and not option(arguments, "-m", "--model"):
            overrides["model"] = "gpt-oss:20b" if name == "ollama" else "openai/gpt-oss-20b"
    return Launch(_with_overrides(arguments, overrides), variables)


def _config(run: Run, home: Path) -> Table:
    paths = [Path("/etc/codex/config.toml")]
    if "--ignore-user-config" not in run.arguments:
        paths.append(home / "config.toml")
    if profile := option(run.arguments, "-p", "--profile"):
        paths.append(home / f"{profile}.config.toml")
    config: Table = {}
    for path in paths:
        config = merged(config, read_toml(path))
    for override in take_option(run.arguments, "-c", "--config")[0]:
        config = merged(config, _as_table(override))
    # Codex now refuses such a table, and earlier versions let it outrank `-c`.
    selected = str(profile or config.get("profile"))
    if "model_provider" in table_at(config, "profiles", selected):
        advice = f"Update Codex, and move that table's settings to {selected}.config.toml."
        raise not_carried(f"in [profiles.{selected}]", advice)
    return config


def _as_table(override: str) -> Table:
    path, _, text = override.partition("=")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text.strip().strip("\"'")
    for key in reversed(path.strip().split(".")):
        value = {key: value}
    return table_at(value)


def _provider_name(run: Run, config: Table) -> str:
    if "--oss" not in run.arguments:
        return str(config.get("model_provider") or "openai")
    if name := option(run.arguments, "--local-provider") or config.get("oss_provider"):
        return str(name)
    raise not_carried("--oss", "Name it with --local-provider ollama, or lmstudio.")


def _local_url(run: Run, name: str) -> str:
    port = run.environment.get("CODEX_OSS_PORT") or _LOCAL_PORTS[name]
    return run.environment.get("CODEX_OSS_BASE_URL") or f"http://localhost:{port}/v1"


def _has_login(run: Run, home: Path, config: Table) -> bool:
    is_in_keyring = config.get("cli_auth_credentials_store") in ("keyring", "auto")
    has_key = bool(run.environment.get("CODEX_API_KEY"))
    return has_key or is_in_keyring or (home / "auth.json").exists()


def _for_openai(run: Run, url: str, has_login: bool) -> Table:
    if not has_login and (run.upstreams or None in run.providers):
        return _as_own_provider(url, "Dume")  # or it asks for a login
    if not run.has_keys:
        return {"openai_base_url": url}
    # The built-in provider takes no header, so this one copies it.
    fields: Table = {"requires_openai_auth": True}
    fields |= {f"env_http_headers.{header}": name for header, name in _OPENAI_ACCOUNT.items()}
    return _as_own_provider(url, "OpenAI") | _for_provider(_OWN_PROVIDER, fields)


def _as_own_provider(url: str, title: str) -> Table:
    fields = {"name": title, "base_url": url}
    return {"model_provider": _OWN_PROVIDER} | _for_provider(_OWN_PROVIDER, fields)


def _for_provider(name: str, fields: Table) -> Table:
    with_proof = fields | {f"env_http_headers.{PROOF_HEADER}": _PROOF_VARIABLE}
    return {f"model_providers.{name}.{key}": value for key, value in with_proof.items()}


def _with_overrides(arguments: list[str], overrides: Table) -> list[str]:
    """The last one wins, so the user's own go first."""
    given, others = take_option(arguments, "-c", "--config")
    given += [f"{key}={json.dumps(value)}" for key, value in overrides.items()]
    return [*(word for each in given for word in ("-c", each)), *others]
