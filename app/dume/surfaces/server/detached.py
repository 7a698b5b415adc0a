"""The HTTP server that `--serve` or `dume run` leaves running. Of several, one gets the seat."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from dume.core.errors import DumeError
from dume.settings import load_settings
from dume.surfaces.server.daemon import Running, Seat, find_server

_START_SECONDS = 60
_RETRY_SECONDS = 0.02
_FOR_RUNS = "--for-runs"


def ensure_server(home: Path, config: Path | None) -> None:
    """Returns at once. A failure is reported on stderr, and MCP carries on without."""
    try:
        if find_server(home) is None:
            process = _detach(home / "server.log", config, as_orphan=True)
            threading.Thread(target=_report, args=(process, home), daemon=True).start()
    except (DumeError, OSError) as error:
        print(f"dume: The HTTP server did not start: {error}", file=sys.stderr)


def started_server(
    home: Path, config: Path | None, *, is_for_runs: bool = False, port: int | None = None
) -> Running:
    """Returns once it listens."""
    log = home / "server.log"
    process = None
    if find_server(home) is None:
        process = _detach(log, config, is_for_runs=is_for_runs, port=port)
    deadline = time.monotonic() + _START_SECONDS
    while not ((found := find_server(home)) and found.url):
        if process and process.poll():
            last_line = log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
            raise DumeError(f"The server did not start: {last_line.removeprefix('dume: ')}")
        if time.monotonic() > deadline:
            raise DumeError(f"The server did not start; see {log}.")
        time.sleep(_RETRY_SECONDS)
    return found


def _detach(
    log_path: Path,
    config: Path | None,
    *,
    as_orphan: bool = False,
    is_for_runs: bool = False,
    port: int | None = None,
) -> subprocess.Popen[bytes]:
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    # -P keeps modules in the client's working directory from shadowing ours.
    command = [sys.executable, "-P", "-m", __name__, *([str(config)] if config else [])]
    if is_for_runs:
        command.append(_FOR_RUNS)
    if as_orphan:  # OpenCode, when it exits, ends every descendant of its MCP servers
        launch = "import subprocess, sys; subprocess.Popen(sys.argv[1:], stdout=1, stderr=2)"
        command = [sys.executable, "-P", "-S", "-c", launch, *command]
    environment = dict(os.environ)
    if port:
        environment["DUME_PORT"] = str(port)
    log_path.touch(0o600)
    with log_path.open("ab") as log:
        return subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            creationflags=flags,
        )


def _report(process: subprocess.Popen[bytes], home: Path) -> None:
    process.wait()
    time.sleep(10)  # by when a server that cannot start has given up
    if find_server(home) is None:
        print(f"dume: The HTTP server is not running; see {home / 'server.log'}.", file=sys.stderr)


def _serve(config: Path | None, *, is_for_runs: bool) -> None:
    from dume.surfaces.server.at_login import adopt, read_record

    settings = load_settings(config)
    installed = read_record(settings.home)
    if installed:  # a client that starts before the service must not leave the server without keys
        adopt(installed)
        settings = load_settings()
    seat = Seat(settings.home, is_for_runs=is_for_runs)
    if seat.take():
        from dume.surfaces.server.main import serve

        serve(settings, seat)


if __name__ == "__main__":
    if sys.platform != "win32":  # the thread that started this process may have blocked them
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
    paths = [Path(word) for word in sys.argv[1:] if word != _FOR_RUNS]
    try:
        _serve(paths[0] if paths else None, is_for_runs=_FOR_RUNS in sys.argv)
    except DumeError as failure:
        sys.exit(f"dume: {failure.message}")
