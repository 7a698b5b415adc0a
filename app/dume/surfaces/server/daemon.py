"""Finds and stops a home's HTTP server, through files in that home.

The server holds `server.lock` for as long as it lives, and `server.json` is believed only while
that lock is held, so what a crash leaves behind is harmless. No process is ever signalled by its
id, which may have been reused or belong to a container: the server stops itself when it sees
`server.stop`. Every look and change happens behind `server.gate`, so none is seen half done.
"""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from dume.core.errors import ConflictError, SettingsError
from dume.settings import Settings
from dume.store.write_lock import try_lock

_WATCH_SECONDS = 0.2
_RETRY_SECONDS = 0.02
_GATE_SECONDS = 10
_CLOSING_SECONDS = 10  # for a server to close its files, after its last replies


class Running(msgspec.Struct, frozen=True):
    pid: int
    started: float
    url: str | None = None  # until it listens
    shutdown_seconds: int = 30
    upstreams: dict[str, str] | None = None  # from `upstreams_set_in`, once it listens
    is_service: bool = False  # the service manager started it
    is_for_runs: bool = False  # `dume run` started it, and so may start it anew


class Seat:
    """The place of a home's one findable server."""

    def __init__(self, home: Path, *, is_service: bool = False, is_for_runs: bool = False) -> None:
        self._home = home
        self._held: BinaryIO | None = None
        self._running = Running(
            os.getpid(), time.time(), is_service=is_service, is_for_runs=is_for_runs
        )

    def take(self) -> bool:
        """False if another server has it. Once taken, it is held until the process ends."""
        with _gate(self._home):
            if self._held is None:
                self._held = locked(self._home / "server.lock")
                if self._held is None:
                    return False
                # It was for the last server. A later one is for this, even before it listens.
                (self._home / "server.stop").unlink(missing_ok=True)
            self._describe()
        return True

    def attend(self, url: str, settings: Settings) -> None:
        """Be found at this URL, now or when the seat comes free, and stop when asked."""
        self._running = replace(
            self._running,
            url=url,
            shutdown_seconds=settings.shutdown_seconds,
            upstreams=upstreams_set_in(settings),
        )
        threading.Thread(target=self._watch, args=(self.take(),), daemon=True).start()

    def _describe(self) -> None:
        """In place, so that a server starts on a full disk too."""
        flags = os.O_CREAT | os.O_WRONLY
        with os.fdopen(os.open(self._home / "server.json", flags, 0o600), "wb") as file:
            file.write(msgspec.json.encode(self._running))
            file.truncate()

    def _watch(self, seated: bool) -> None:
        while not (seated and was_stopped(self._home)):
            time.sleep(_WATCH_SECONDS)
            with suppress(ConflictError, SettingsError):
                seated = seated or self.take()
        signal.raise_signal(signal.SIGTERM)


def local_url(host: str, port: int) -> str:
    """Where this machine reaches a server that is bound to `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def upstreams_set_in(settings: Settings) -> dict[str, str]:
    """Each by its name, with no query, which may hold a key."""
    found = {}
    for name, table in settings.upstreams.items():
        url = (table.base_url or "").partition("?")[0]
        facts = (url, table.preset, table.models, table.credentials, table.private)
        found[f"upstreams.{name}"] = " ".join(map(str, facts))
    if "upstream_base_url" in settings.model_fields_set:
        found["default"] = settings.upstream_base_url.partition("?")[0]
    return found


def find_server(home: Path) -> Running | None:
    if not (home / "server.lock").exists():
        return None
    with _gate(home):
        return _running(home)


def stop_server(home: Path) -> Running | None:
    """Returns the server that stopped, if one was running."""
    if find_server(home) is None:
        return None
    with _gate(home):
        running = _running(home)
        (home / "server.stop").touch()
    asked = time.monotonic()
    while running and (found := find_server(home)) and found.started == running.started:
        if time.monotonic() - asked > running.shutdown_seconds + _CLOSING_SECONDS:
            raise ConflictError(f"The server (process {running.pid}) has not stopped yet.")
        time.sleep(_RETRY_SECONDS)
    return running


def was_stopped(home: Path) -> bool:
    """Whether the last server was asked to end."""
    return (home / "server.stop").exists()


def _running(home: Path) -> Running | None:
    if free := locked(home / "server.lock"):
        free.close()
        return None
    try:
        return msgspec.json.decode((home / "server.json").read_bytes(), type=Running)
    except (OSError, msgspec.DecodeError) as error:
        raise ConflictError(f"A server runs, but its server.json is unreadable: {error}") from None


@contextmanager
def _gate(home: Path) -> Iterator[None]:
    deadline = time.monotonic() + _GATE_SECONDS
    try:
        while (gate := locked(home / "server.gate")) is None:
            if time.monotonic() > deadline:
                raise ConflictError(f"Another process keeps {home / 'server.gate'} locked.")
            time.sleep(_RETRY_SECONDS)
        with gate:
            yield
    except OSError as error:
        raise SettingsError(f"Cannot use the home (DUME_HOME): {error}") from None


def locked(path: Path) -> BinaryIO | None:
    """The file, locked until it is closed; None if it is locked already."""
    file = path.open("ab")
    if try_lock(file):
        return file
    file.close()
    return None
