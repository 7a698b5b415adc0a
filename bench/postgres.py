"""A private PostgreSQL server on loopback, for the cluster's benchmark and tests."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psycopg

from bench.common import free_port


def find_programs() -> Path | None:
    """Debian keeps the server's programs off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(each).resolve().parent for each in found if each), None)


class Postgres:
    def __init__(self, programs: Path, *options: str) -> None:
        self.programs, self._options = programs, options
        self._folder = Path(tempfile.mkdtemp(prefix="dume-postgres-"))
        self._user = "nobody" if os.getuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port = free_port()
        self.url = f"postgresql://dume@127.0.0.1:{self.port}/postgres"
        initdb = ["-D", "data", "-U", "dume", "--auth=trust", "--no-sync", "--no-locale"]
        if self._spawn("initdb", *initdb).wait():
            raise RuntimeError(self.log)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self._folder)

    @property
    def log(self) -> str:
        return (self._folder / "log").read_text(errors="replace")

    def start(self) -> None:
        options = (f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=")
        flags = [f"--{each}" for each in (*options, *self._options)]
        self.process = self._spawn("postgres", "-D", "data", *flags)
        while self.process.poll() is None:
            with suppress(psycopg.OperationalError):
                self.run("SELECT 1")
                return
            time.sleep(0.02)
        raise RuntimeError(self.log)

    def crash(self) -> None:
        """Every process ends at once, with no checkpoint, so the next start replays the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Connections stay open and get no answer, as behind a broken network."""
        others = self.run("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()")
        pids = [self.process.pid, *(pid for (pid,) in others)]
        try:
            _signal(pids, signal.SIGSTOP)
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    def new_schema(self) -> str:
        """The URL of an empty place for Dume's tables."""
        name = f"dume_{secrets.token_hex(6)}"
        self.run(f"CREATE SCHEMA {name}")
        return f"{self.url}?options=-csearch_path%3D{name}"

    def run(self, statement: str, url: str | None = None) -> list[Any]:
        with psycopg.connect(url or self.url, autocommit=True) as connection:
            cursor = connection.execute(statement.encode())
            return cursor.fetchall() if cursor.description else []

    def _spawn(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        with (self._folder / "log").open("ab") as log:
            command = [str(self.programs / program), *arguments]
            return subprocess.Popen(
                command, cwd=self._folder, user=self._user, stdout=log, stderr=log
            )


def _signal(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
