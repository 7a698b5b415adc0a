"""From a client's name to its exit status."""

import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from dume.access.grant import OPEN_GRANT
from dume.access.keys import has_keys
from dume.core.errors import ConflictError, DumeError, InvalidError, NotFoundError, excerpt
from dume.projects.checkouts import look_at
from dume.projects.finding import find_project
from dume.projects.here import save_found
from dume.runtime import Runtime
from dume.settings import Settings
from dume.store.contract import SYSTEM_TENANT
from dume.surfaces.run import aider, claude_code, cline, codex, continue_cli, opencode
from dume.surfaces.run.belongings import Belongings
from dume.surfaces.run.process import Child, repeating
from dume.surfaces.run.reviving import Reviver
from dume.surfaces.run.run import Launch, Run
from dume.surfaces.server.at_login import RECORD_NAME
from dume.surfaces.server.daemon import Running, local_url, stop_server, upstreams_set_in
from dume.surfaces.server.detached import started_server

_SHARING_SECONDS = 0.5
_REVIVING_SECONDS = 0.5


class Client(NamedTuple):
    program: str
    install: str
    prepare: Callable[[Run], Launch]


CLIENTS: Mapping[str, Client] = {
    "claude-code": Client(
        "claude", "npm install -g @anthropic-ai/claude-code", claude_code.prepare
    ),
    "codex": Client("codex", "npm install -g @openai/codex", codex.prepare),
    "opencode": Client("opencode", "npm install -g opencode-ai", opencode.prepare),
    "cline": Client("cline", "npm install -g cline", cline.prepare),
    "continue": Client("cn", "npm install -g @continuedev/cli", continue_cli.prepare),
    "aider": Client("aider", "pipx install aider-chat", aider.prepare),
}


def run_client(
    name: str,
    arguments: list[str],
    settings: Settings,
    config: Path | None,
    tell: Callable[[str], None],
) -> int:
    client = _client(name)
    program = shutil.which(client.program)
    if program is None:
        raise NotFoundError(
            f"`{client.program}` is not on PATH. Install it with `{client.install}`.",
            code="client_not_installed",
        )
    try:
        folder = Path.cwd()
        project, is_keyed = _open_home(settings, folder)
        # Signals are given back last, so that one Ctrl-C too many cannot stop the clearing up.
        with ExitStack() as signals, Belongings(settings.home) as belongings:
            server = _server(settings, config, belongings, tell)
            run = Run(
                program,
                arguments,
                os.environ,
                folder,
                belongings,
                server_url=server.url or "",
                usual_url=local_url(settings.host, settings.port),
                upstreams=server.upstreams or {},
                has_keys=is_keyed,
            )
            launch = client.prepare(run)
            for line in (*_greeting(run, project), *run.notes):
                tell(line)
            child = Child()
            signals.enter_context(child.taking_signals())
            reviver = Reviver(settings, config, server)
            with repeating(reviver.check, _REVIVING_SECONDS):
                status = _launch(run, launch, child, tell)
            if reviver.note:
                tell(reviver.note)
            return status
    except OSError as error:
        raise InvalidError(f"Cannot run {client.program}: {error}") from None


def _client(name: str) -> Client:
    """By Dume's name for it, or by its program's."""
    wanted = "-".join(name.lower().replace("_", " ").split())
    for known, client in CLIENTS.items():
        if wanted in (known, client.program):
            return client
    raise NotFoundError(
        f"Dume cannot run {excerpt(name)}. Choose from: {', '.join(CLIENTS)}.",
        code="unknown_client",
    )


def _open_home(settings: Settings, folder: Path) -> tuple[str | None, bool]:
    """Binds the folder's project. Returns its name, and whether the home has keys."""
    with Runtime(settings) as runtime:
        with runtime.store.read(SYSTEM_TENANT) as snapshot:
            is_keyed = has_keys(snapshot)
        with runtime.store.read(OPEN_GRANT.tenant) as snapshot:
            found = find_project(snapshot, look_at(str(folder)))
        if found is None or not settings.entity_from_working_directory:
            return None, is_keyed
        save_found(runtime.records, OPEN_GRANT, found)
        return found.entity.name, is_keyed


def _server(
    settings: Settings, config: Path | None, belongings: Belongings, tell: Callable[[str], None]
) -> Running:
    """One that lacks an upstream would send to the client's provider what was meant for that."""
    home = settings.home
    wanted = upstreams_set_in(settings)
    has_service = (home / RECORD_NAME).exists()  # whose settings every new server takes
    server = started_server(home, config, is_for_runs=True)
    may_restart = server.is_for_runs and belongings.is_alone and not has_service
    if may_restart and server.upstreams != wanted:
        tell("The upstreams have changed, so the server starts again.")
        stop_server(home)
        server = started_server(home, config, is_for_runs=True)

    if server.upstreams is None:
        cause = "An earlier version of Dume is serving."
    elif wanted.items() - server.upstreams.items():
        cause = "The running server has other upstreams than are set now."
    else:
        return server
    if has_service:
        raise ConflictError(f"{cause} Run `dume stop` and `dume service install`, and try again.")
    if server.is_for_runs and not belongings.is_alone:
        raise ConflictError(f"{cause} End the other `dume run` that uses it, and try again.")
    raise ConflictError(f"{cause} Run `dume stop`, and try again.")


def _greeting(run: Run, project: str | None) -> list[str]:
    if not run.providers:
        return []
    memory = f"the project {project}" if project else "the personal entity"
    if "default" in run.upstreams:
        models = f"Models come from {run.upstreams['default']}"
    elif not any(run.providers):
        models = "Models come from Ollama on this machine, since the client is set to use Dume"
    else:
        models = "Models come from the client's own provider"
    tables = [name for name in run.upstreams if name != "default"]
    if tables:
        models += f", except for those of {', '.join(tables)}"
    return [f"Remembering in {memory}. {models}."]


def _launch(run: Run, launch: Launch, child: Child, tell: Callable[[str], None]) -> int:
    command = [run.program, *launch.arguments]
    environment = {**run.environment, **launch.variables, **_past_proxies(run)}
    share_settings = launch.share_settings
    if share_settings is None:
        return child.run(command, environment)

    def share_quietly() -> None:
        with suppress(DumeError, OSError):  # the client may be halfway through a file
            share_settings()

    # Not only at the end, which a killed process never reaches.
    with repeating(share_quietly, _SHARING_SECONDS):
        status = child.run(command, environment)
    try:
        share_settings()
    except (DumeError, OSError) as error:
        tell(f"If the client renewed its login, you will have to log in again. {error}")
    return status


def _past_proxies(run: Run) -> dict[str, str]:
    """A proxy would get the client's key over plain HTTP, and could not reach this machine."""
    listed = run.environment.get("no_proxy") or run.environment.get("NO_PROXY", "")
    if listed.strip() == "*":
        return {}
    hosts = ",".join(filter(None, [listed, urlsplit(run.server_url).hostname]))
    return {"NO_PROXY": hosts, "no_proxy": hosts}
