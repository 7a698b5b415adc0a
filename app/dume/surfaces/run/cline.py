"""Cline. It gets a copy of its providers' file, and what it saves there is passed back."""

import copy
import json
from datetime import UTC, datetime
from pathlib import Path

from dume.access.keys import PLACEHOLDER_KEY
from dume.portable.replacing import replacing
from dume.surfaces.client_files import cline_providers
from dume.surfaces.run.providers import BASE_URLS
from dume.surfaces.run.reading import Table, option, read_json, table_at, take_option
from dume.surfaces.run.run import Launch, Run, is_routable, not_carried

_FILE = "CLINE_PROVIDER_SETTINGS_PATH"
_CHOSEN = "lastUsedProvider"
_COMPATIBLE = "openai-compatible"
_BASE_URLS = {
    **BASE_URLS,
    _COMPATIBLE: BASE_URLS["openai"],
    "openai-native": BASE_URLS["openai"],
    "openai-codex": "https://chatgpt.com/backend-api/codex",
    "deepseek": "https://api.deepseek.com/v1",
    "litellm": "http://localhost:4000/v1",
    "requesty": "https://router.requesty.ai/v1",
    "vercel-ai-gateway": "https://ai-gateway.vercel.sh/v1",
}
_OTHER_APIS = ("bedrock", "claude-code", "gemini", "oca", "openai-codex-cli", "sapaicore", "vertex")
_OWN_ACCOUNT = (
    "Cline would renew its own login at Dume's address. Run `cline auth` to choose another "
    "provider, or keep this one and add the MCP settings that `dume connect cline` prints."
)
_ADVICE = {
    "cline": _OWN_ACCOUNT,
    "cline-pass": _OWN_ACCOUNT,
    "ollama": f"Run `cline auth -p {_COMPATIBLE} -k none -b {BASE_URLS['ollama']} -m MODEL`.",
}


def prepare(run: Run) -> Launch:
    if "auth" in run.arguments[:1]:
        return Launch(run.arguments)  # what it sets up belongs in the user's own file
    if run.environment.get("CLINE_SANDBOX", "").strip() == "1":
        raise not_carried("in its sandbox mode", "Unset CLINE_SANDBOX, and give --data-dir.")
    path = _providers_file(run)
    before = read_json(path)
    file = {"version": 1, **copy.deepcopy(before)}
    providers = file["providers"] = table_at(file, "providers")
    chosen = option(run.arguments, "-P", "--provider") or before.get(_CHOSEN)
    model = option(run.arguments, "-m", "--model")
    if chosen or providers:
        chosen = str(chosen or "cline")
        providers.setdefault(chosen, _entry({"provider": chosen}))
        _route_all(run, providers, chosen)
    elif run.upstreams and (model := model or run.first_model()):
        file |= _with_upstream(run, model)
    else:
        return run.without_model()
    written = run.belongings.write("providers.json", json.dumps(file))
    # Its hub is a process of its own, which would go on reading the user's file.
    variables = {_FILE: str(written), "CLINE_SESSION_BACKEND_MODE": "local"}
    # The option would make it read that folder's file again.
    folders, arguments = take_option(run.arguments, "--data-dir")
    if folders:
        variables["CLINE_DATA_DIR"] = str(Path(folders[-1]).absolute())
    logins = _Logins(path, written)
    choices = _Choices(run, path, written)

    def share() -> None:
        logins.share()
        choices.keep()

    return Launch(arguments, variables, share)


def _providers_file(run: Run) -> Path:
    variables = dict(run.environment)
    for flag, variable in (("--config", "CLINE_DIR"), ("--data-dir", "CLINE_DATA_DIR")):
        if folder := option(run.arguments, flag):
            variables[variable] = folder
    return cline_providers(variables)


def _route_all(run: Run, providers: Table, chosen: str) -> None:
    direct = []
    for name in providers:
        settings = table_at(providers, name, "settings")
        url = str(settings.get("baseUrl") or _BASE_URLS.get(name, ""))
        if is_routable(url) and name not in (*_OTHER_APIS, *_ADVICE):
            settings["baseUrl"] = run.route(url)
        elif name == chosen:
            raise not_carried(name, _ADVICE.get(name, ""))
        else:
            direct.append(name)
    run.note_direct(direct)


def _with_upstream(run: Run, model: str) -> Table:
    url = run.route(None)
    settings = {"provider": _COMPATIBLE, "baseUrl": url, "apiKey": PLACEHOLDER_KEY, "model": model}
    return {_CHOSEN: _COMPATIBLE, "providers": {_COMPATIBLE: _entry(settings)}}


def _entry(settings: Table) -> Table:
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z"
    return {"settings": settings, "updatedAt": now, "tokenSource": "manual"}


class _Logins:
    """Renewing a login spends the old one, so the user's file and the copy both need the new."""

    def __init__(self, own: Path, copied: Path) -> None:
        self._own = own
        self._copied = copied
        self._agreed = _logins_in(copied)

    def share(self) -> None:
        """A login or logout in the user's file outranks what happened in the copy."""
        own = _logins_in(self._own)
        for name, in_copy in _logins_in(self._copied).items():
            in_own = own.get(name, {})
            agreed = self._agreed.get(name, {})
            if in_own and in_own != agreed:
                _save_login(self._copied, name, in_own)
                self._agreed[name] = in_own
            elif in_copy and in_copy != agreed and in_own == agreed:
                _save_login(self._own, name, in_copy)
                self._agreed[name] = in_copy


class _Choices:
    """Passes on what the user changes within Cline, such as a model, a key or the provider."""

    def __init__(self, run: Run, own: Path, copied: Path) -> None:
        self._run = run
        self._own = own
        self._copied = copied
        self._seen = read_json(copied)

    def keep(self) -> None:
        now = read_json(self._copied)
        if now == self._seen:
            return
        before = read_json(self._own)
        file = copy.deepcopy(before)
        for name in table_at(now, "providers"):
            if changes := self._changes(now, name):
                self._change_provider(file, name, changes, table_at(now, "providers", name))
        chosen = now.get(_CHOSEN)
        if chosen != self._seen.get(_CHOSEN) and chosen in table_at(file, "providers"):
            file[_CHOSEN] = chosen
        if file != before:
            _save(self._own, file)
        self._seen = now

    def _changes(self, now: Table, name: str) -> Table:
        """None stands for a field that has gone. Logins are shared by rules of their own."""
        old = table_at(self._seen, "providers", name, "settings")
        new = table_at(now, "providers", name, "settings")
        is_routed = self._run.is_dume(str(new.get("baseUrl") or ""))
        if is_routed and None in self._run.providers and not self._is_the_users(name):
            return {}  # it was made up for this run
        fields = (old.keys() | new.keys()) - {"auth"}
        if is_routed:
            fields.remove("baseUrl")
        return {field: new.get(field) for field in fields if old.get(field) != new.get(field)}

    def _is_the_users(self, name: str) -> bool:
        return name in table_at(read_json(self._own), "providers")

    def _change_provider(self, file: Table, name: str, changes: Table, entry: Table) -> None:
        providers = file["providers"] = table_at(file, "providers")
        own = table_at(providers, name) or entry | {"settings": {"provider": name}}
        settings = table_at(own, "settings") | changes
        kept = {field: value for field, value in settings.items() if value is not None}
        providers[name] = own | {"settings": kept}


def _logins_in(path: Path) -> dict[str, Table]:
    providers = table_at(read_json(path), "providers")
    return {name: table_at(providers, name, "settings", "auth") for name in providers}


def _save_login(path: Path, name: str, login: Table) -> None:
    file = read_json(path)
    providers = file["providers"] = table_at(file, "providers")
    entry = table_at(providers, name) or _entry({"provider": name}) | {"tokenSource": "oauth"}
    providers[name] = entry | {"settings": table_at(entry, "settings") | {"auth": login}}
    _save(path, file)


def _save(path: Path, file: Table) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path.resolve()) as target:
        target.write(json.dumps({"version": 1, **file}, indent=2).encode())
