"""The server that a service manager starts.

Its variables, keys among them, are in one private file of the home. The manager's own files, which
other users may read, hold only that file's path.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

import msgspec

from dume.core.errors import SettingsError
from dume.settings import load_settings
from dume.surfaces.server.daemon import Seat
from dume.surfaces.server.inherited import is_setting

RECORD_NAME = "service.json"


class Record(msgspec.Struct, frozen=True):
    python: str
    environment: dict[str, str]

    def encoded(self) -> bytes:
        return json.dumps(msgspec.structs.asdict(self), indent=2).encode()


def read_record(home: Path) -> Record | None:
    path = home / RECORD_NAME
    if not os.path.lexists(path):
        return None
    try:
        return msgspec.convert(json.loads(path.read_bytes()), Record)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise SettingsError(f"Cannot read {path}: {error}. Run `dume service install`.") from None


def adopt(record: Record) -> None:
    """Settings are replaced, not mixed, or one upstream's key might go to another's URL."""
    for name in list(filter(is_setting, os.environ)):
        del os.environ[name]
    os.environ.update(record.environment)
    if sys.platform != "win32":
        time.tzset()


def serve_at_login(home: Path) -> None:
    """Managers restart what fails, so `dume stop` and a server that runs already are no failure."""
    record = read_record(home)
    if record is None:
        raise SettingsError(f"{home} has no {RECORD_NAME}. Run `dume service install`.")
    _log_to(home / "server.log")
    adopt(record)
    os.chdir(home)  # managers start in / or ~, which no relative ingest root may come to mean
    settings = load_settings()
    seat = Seat(settings.home, is_service=True)
    if not seat.take():
        print("A server runs for this home already, so the service starts none.")
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises it again as it ends

    from dume.surfaces.server.main import serve

    serve(settings, seat)


def _log_to(path: Path) -> None:
    """Under pythonw there are no standard streams to redirect, so new ones are made."""
    path.touch(0o600)
    log = path.open("a", encoding="utf-8", errors="backslashreplace", buffering=1)
    for descriptor in (1, 2):
        os.dup2(log.fileno(), descriptor)
    sys.stdout = log
    sys.stderr = log
