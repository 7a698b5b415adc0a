"""Runs one function in a process of its own, where it cannot hold this one's interpreter lock."""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import TypeVar, cast

from dume.core.errors import BusyError, DumeError

T = TypeVar("T")

log = logging.getLogger(__name__)

AT_ONCE = 4
UNDER_WAY = 32  # each keeps a thread while it waits, and other requests need some
_running = threading.Semaphore(AT_ONCE)
_admitted = threading.Semaphore(UNDER_WAY)


def in_child(work: Callable[[], T]) -> T:
    """`work` and its result are pickled. A `DumeError` is raised again here."""
    if not _admitted.acquire(blocking=False):
        raise BusyError(f"{UNDER_WAY} ingests are under way. Try again when one has ended.")
    try:
        with _running:
            return _run(work)
    finally:
        _admitted.release()


def _run(work: Callable[[], T]) -> T:
    command = [sys.executable, "-P", "-m", __name__]  # -P: never import from the working folder
    # At normal priority: it takes the write lock, and other writers wait while it holds that.
    done = subprocess.run(command, input=pickle.dumps(work), capture_output=True, check=False)
    if said := done.stderr.decode(errors="replace").strip():
        log.warning("The ingest's process said: %s", said)
    if done.returncode:
        raise DumeError(
            f"The ingest's process ended with status {done.returncode}. Ingesting again is safe.",
            code="ingest_failed",
        )
    outcome = pickle.loads(done.stdout)
    if isinstance(outcome, DumeError):
        raise outcome
    return cast(T, outcome)


def _main() -> None:
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # whatever a library prints must not pass for the answer
        try:
            outcome = pickle.load(sys.stdin.buffer)()
        except DumeError as error:
            outcome = error
        pickle.dump(outcome, answer)


if __name__ == "__main__":
    _main()
