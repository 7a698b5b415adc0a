"""What `dume doctor` looks at. It creates no home and repairs nothing."""

import asyncio
import math
import os
import shlex
import socket
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

import httpx
from msgspec import DecodeError

from dume.access.grant import OPEN_GRANT
from dume.access.keys import ApiKey, list_keys
from dume.core.errors import DumeError
from dume.core.names import Entity
from dume.gateway.upstream.config import Upstream, Upstreams
from dume.importing.dumedb.folder import DumedbData, find_dumedb_data
from dume.importing.dumedb.moving import import_dumedb
from dume.importing.job import Job
from dume.ops.operation import Call
from dume.runtime import Runtime
from dume.runtime.health import Health, Trouble
from dume.settings import DEFAULT_HOME, Settings, load_settings
from dume.store.contract import SYSTEM_TENANT
from dume.surfaces.cli.client_settings import Target, local_targets
from dume.surfaces.cli.stored_secrets import Holder, Search
from dume.surfaces.http.guard import needs_keys
from dume.surfaces.server.daemon import find_server, local_url
from dume.surfaces.server.installing import standing
from dume.surfaces.server.main import probe

_READY_SECONDS = 5
_CONNECT_SECONDS = 3
_OPEN_TO_OTHERS = 0o077
_DATABASE_FIX = "Check DUME_DATABASE_URL, and that PostgreSQL runs."
_OWN_SETTINGS = "If the server was given --upstream, put that URL in the home's dume.toml too."
_SECRETS_LISTED = 20
_NONE_SO_FAR = (
    "None in the part that was read. `dume doctor --all` reads the whole of a large home."
)
_AFTER_FORGETTING = (
    "Change each secret where it is used. After forgetting them, stop the server and run "
    "`dume purge`, so that no file of the home has their bytes."
)
_STORE_FIXES = {
    "database_unavailable": _DATABASE_FIX,
    "home_is_replica": "Set DUME_DATABASE_URL.",
    "home_not_migrated": "Run `dume migrate`.",
    "missing_extra": "Run that command.",
    "store_format_too_new": "Upgrade Dume.",
    "store_locked": "Resume or end that process.",
    "store_full": "Free some space on that disk.",
}


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "warning", "broken"]
    message: str
    fix: str | None = None


def examine(config: Path | None, *, thorough: bool = False) -> Iterator[Finding]:
    try:
        settings = load_settings(config)
        upstreams = Upstreams(settings)
    except DumeError as error:
        fix = "Correct that setting; the other checks depend on it."
        yield Finding("settings", "broken", error.message, fix)
        return
    yield Finding("settings", "ok", "They are valid.")
    yield _home(settings.home)
    yield from _dumedb(settings)
    yield from _store_and_keys(settings, thorough)
    yield (server := _server(settings.home))
    yield from _service(settings.home)
    yield from _clients(settings)
    for finding in asyncio.run(_upstreams(upstreams)):
        differs = finding.fix and server.status == "ok"
        yield finding._replace(fix=f"{finding.fix} {_OWN_SETTINGS}") if differs else finding


def _home(home: Path) -> Finding:
    nearest = next(path for path in (home, *home.parents) if os.access(path, os.F_OK))
    if not nearest.is_dir() or not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        fix = "Make it one, or point DUME_HOME elsewhere."
        return Finding("home", "broken", f"{nearest} is not a folder that you can write to.", fix)
    if nearest != home:
        return Finding("home", "ok", f"{home} will be made on first use.")
    if os.name == "posix" and home.stat().st_mode & _OPEN_TO_OTHERS:
        fix = f"chmod 700 {shlex.quote(str(home))}"
        return Finding("home", "warning", f"Other users can look into {home}.", fix)
    return Finding("home", "ok", f"{home} is private and writable.")


def _dumedb(settings: Settings) -> Iterator[Finding]:
    """It uses ~/.dume too, so its users may think that Dume has their memory already."""
    folders = [DEFAULT_HOME.expanduser(), settings.home]
    if application_data := os.environ.get("LOCALAPPDATA"):
        folders.append(Path(application_data, "DUMEdb"))
    for folder in dict.fromkeys(folders):
        with suppress(OSError):  # a home that cannot be read is reported already
            data = find_dumedb_data(folder)
            if data and not _is_imported(data, settings):
                message = f"{folder} holds DUMEdb's data, which Dume uses only once it is imported."
                fix = f"Unless you have, run `dume import {shlex.quote(str(folder))}`."
                yield Finding("dumedb", "warning", message, fix)


def _is_imported(data: DumedbData, settings: Settings) -> bool:
    """By a dry run, so that the warning is back after an undo, or once DUMEdb has more."""
    if not (settings.home / "store").exists():
        return False
    with suppress(DumeError), Runtime(settings) as runtime:
        call = Call(runtime, OPEN_GRANT, Entity.named(settings.default_entity_id), "cli")
        job = Job(call, dry_run=True)
        import_dumedb(data, job)
        return not job.total.added
    return False


def _store_and_keys(settings: Settings, thorough: bool) -> list[Finding]:
    if not os.access(settings.home / "store", os.F_OK):
        if settings.database_url:
            message = "This node has no replica yet, so the database was not tried."
            return [Finding("store", "warning", message, "Run `dume serve`, or any command.")]
        return [Finding("store", "ok", "Nothing is stored yet."), _keys(settings, [])]
    try:
        with Runtime(settings) as runtime:
            with runtime.store.read(SYSTEM_TENANT) as snapshot:
                keys, revision = list(list_keys(snapshot)), snapshot.revision
            is_current = runtime.store.catch_up()
            secrets = _secrets(runtime, thorough) if is_current else []
            troubles = Health(runtime).now()
    except DumeError as error:
        usual = "Check that folder's permissions, or restore it from a backup."
        return [Finding("store", "broken", error.message, _STORE_FIXES.get(error.code, usual))]
    if not is_current and not any(each.stops_writes for each in troubles):
        message = f"The replica opens, at revision {revision}, but cannot follow the database."
        return [Finding("store", "broken", message, _DATABASE_FIX), _keys(settings, keys)]
    found = [_trouble(each) for each in troubles]
    if not any(each.stops_writes for each in troubles):
        found.insert(0, Finding("store", "ok", f"It opens, at revision {revision}."))
    return [*found, _keys(settings, keys), *secrets]


def _trouble(trouble: Trouble) -> Finding:
    # The message is one sentence, followed by its advice.
    message, _, fix = trouble.message.partition(". ")
    check = "store" if trouble.stops_writes else trouble.cause.removesuffix("-unusable")
    return Finding(check, "broken", f"{message}.", fix or "Check that folder and its disk.")


def _secrets(runtime: Runtime, thorough: bool) -> list[Finding]:
    search = Search(runtime, math.inf) if thorough else Search(runtime)
    try:
        holders = list(islice(search.holders(), None if thorough else _SECRETS_LISTED + 1))
    except DecodeError:
        return [Finding("secrets", "broken", "A record cannot be read.", "Run `dume check`.")]
    is_partial = search.was_cut_short or (not thorough and len(holders) > _SECRETS_LISTED)
    if not holders:
        message = _NONE_SO_FAR if is_partial else "No stored record holds one."
        return [Finding("secrets", "ok", message)]
    findings = [_holder(each) for each in (holders if thorough else holders[:_SECRETS_LISTED])]
    if is_partial:
        fix = "Run `dume doctor --all`."
        findings.append(Finding("secrets", "warning", "There may be more.", fix))
    message = "No model is shown these now, but one may have been. Backups and exports hold them."
    return [*findings, Finding("secrets", "warning", message, _AFTER_FORGETTING)]


def _holder(holder: Holder) -> Finding:
    where = "The past of " if holder.is_past else "The "
    fix = f"Run `{holder.command}`, which erases it with its history."
    if holder.tenant is None:
        fix += " NAME is the name that you gave to --tenant, of which the store has only a hash."
    if holder.summary.kind == "document":
        fix += " If its file is still there, ingest that again."
    else:
        fix += " Save again what you want to keep of it."
    return Finding("secrets", "warning", f"{where}{holder.place} holds a secret.", fix)


def _keys(settings: Settings, keys: list[ApiKey]) -> Finding:
    if usable := sum(not key.revoked for key in keys):
        return Finding("keys", "ok", f"Requests need a key; {usable} of {len(keys)} can be used.")
    if keys:
        fix = "Run `dume keys create`, or `dume keys clear` to do without keys."
        return Finding("keys", "broken", "Every key is revoked, so no request gets in.", fix)
    if needs_keys(settings):
        message = f"There are none, and serving on {settings.host} needs one."
        return Finding("keys", "broken", message, "Run `dume keys create`.")
    return Finding("keys", "ok", "There are none: whoever can reach the port is let in.")


def _server(home: Path) -> Finding:
    try:
        running = find_server(home)
        if running is None:
            return Finding("server", "warning", "None runs for this home.", "Run `dume serve`.")
        if running.url is None:
            return Finding("server", "warning", "It is starting.", "Check again in a moment.")
        ready = httpx.get(f"{running.url}/ready", timeout=_READY_SECONDS, trust_env=False)
        causes = ready.json().get("degraded")
        if not causes:
            ready.raise_for_status()
    except (DumeError, OSError, ValueError, httpx.HTTPError) as error:
        fix = "Run `dume stop`, then `dume serve`."
        return Finding("server", "broken", f"It does not answer: {error}", fix)
    serves = f"Process {running.pid} serves at {running.url}"
    if running.upstreams is None:  # which 0.1.0 did not record
        message = f"{serves}, but it is an earlier version, which can save nothing here."
        return Finding("server", "broken", message, "Run `dume stop`, then `dume serve`.")
    if causes:
        message = f"{serves}, and chat goes on, but it reports: {', '.join(causes)}."
        return Finding("server", "warning", message, "Remove the cause; it needs no restart.")
    return Finding("server", "ok", f"{serves}.")


def _service(home: Path) -> Iterator[Finding]:
    service = standing(home)
    if service.fault:
        message = f"Dume will not start at login. {service.fault}"
        yield Finding("service", "broken", message, "Run `dume service install`.")
    elif service.is_installed:
        yield Finding("service", "ok", "Dume starts at login.")


def _clients(settings: Settings) -> Iterator[Finding]:
    own_url = None
    with suppress(DumeError):  # which the server's own check reports
        running = find_server(settings.home)
        own_url = running.url if running else None
    for found in local_targets():
        if isinstance(found, Target):
            yield from _client(found, settings, own_url)
        else:
            message = f"{found.client}: {found.source} cannot be read, so it was not checked."
            yield Finding("client", "warning", message, "Check its syntax and permissions.")


def _client(target: Target, settings: Settings, own_url: str | None) -> Iterator[Finding]:
    """Another port may be a model server's, so that is no more than a warning."""
    message = f"{target.client}: {target.source} points at {local_url(target.host, target.port)}"
    own_ports = (settings.port, Settings.model_fields["port"].default, urlsplit(own_url or "").port)
    is_ours = target.port in own_ports
    if _listens(target):
        if is_ours:
            yield Finding("client", "ok", f"{message}, which is up.")
        return
    if own_url or target.port != settings.port:
        where = own_url or local_url(settings.host, settings.port)
        fix = f"This home's address is {where}; `dume connect {target.client}` prints the settings."
        if not own_url:
            fix += f" To serve on the other, run `dume service install --port {target.port}`."
    else:
        fix = "Run `dume serve`, or `dume service install` to start it now and at each login."
    message += ", where nothing listens. The client will hang or fail."
    if is_ours:
        yield Finding("client", "broken", message, fix)
    else:
        yield Finding("client", "warning", message, f"Start that server, unless it is Dume. {fix}")


def _listens(target: Target) -> bool:
    try:
        socket.create_connection((target.host, target.port), _CONNECT_SECONDS).close()
    except OSError:
        return False
    return True


async def _upstreams(upstreams: Upstreams) -> list[Finding]:
    return await asyncio.gather(*map(_upstream, upstreams.all))


async def _upstream(upstream: Upstream) -> Finding:
    # A verdict is one sentence, followed by advice only if something is wrong.
    message, _, fix = (await probe(upstream)).partition(". ")
    if fix:
        return Finding("upstream", "broken", f"{upstream.name}: {message}.", fix)
    return Finding("upstream", "ok", f"{upstream.name}: {message}")
