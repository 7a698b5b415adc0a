"""A server's timed jobs, in one thread.

A job runs under a lease in the store, so in one process at a time. The lease is taken only when
there is work, and lapses if its holder dies. It saves effort and guards nothing: jobs check in each
write what they rely on.
"""

import logging
import math
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from msgspec import msgpack

from dume.core.errors import StoreError
from dume.core.names import name_hash
from dume.runtime import Runtime
from dume.store.contract import SYSTEM_TENANT, Draft, Snapshot, Store
from dume.store.spaces import Space
from dume.store.system import write_system
from dume.surfaces.jobs.runner import Runner

log = logging.getLogger(__name__)

_LEASE_SECONDS = 300.0  # renewed at a tenth of that, which leaves time for a model's slowest answer
_REST_AFTER_ERROR = 60.0


class Job(Protocol):
    """It calls `tick` often, and always after waiting for anything. `tick` raises to stop it."""

    @property
    def name(self) -> str: ...

    def is_due(self, tick: Callable[[], None]) -> bool:
        """Only reads."""

    def run(self, tick: Callable[[], None]) -> None: ...


class _StoppedError(Exception):
    """The server is stopping, or another process has the lease."""


def standard_jobs(runtime: Runtime) -> Iterator[Job]:
    from dume.learning.dream_job import DreamJob
    from dume.learning.judging.job import ReviewJob
    from dume.surfaces.jobs.retention import RetentionJob

    if judge := runtime.judge:
        yield ReviewJob(runtime.records, judge, runtime.recall.rivals)
    if hours := runtime.settings.dream_hours:
        yield DreamJob(runtime.records, judge, hours * 3600)
    yield RetentionJob(runtime.records)


class JobLease:
    def __init__(self, store: Store, job: str, seconds: float = _LEASE_SECONDS) -> None:
        self._store, self._seconds = store, seconds
        self._key, self._holder = name_hash(f"lease {job}"), secrets.token_bytes(16)
        self._renewal = math.inf

    def take(self) -> bool:
        def decide(draft: Draft) -> bool:
            if is_free := self._is_free(draft, draft.now):
                held = (self._holder, draft.now + self._seconds)
                draft.put(Space.JOB, self._key, msgpack.encode(held))
            return is_free

        with self._store.read(SYSTEM_TENANT) as snapshot:
            looks_free = self._is_free(snapshot, time.time())
        self._renewal = time.time() + self._seconds / 10
        return looks_free and self._write(decide)

    def keep(self) -> bool:
        return time.time() < self._renewal or self.take()

    def release(self) -> None:
        def decide(draft: Draft) -> None:
            if self._is_free(draft, draft.now):
                draft.delete(Space.JOB, self._key)

        self._write(decide)

    def _is_free(self, snapshot: Snapshot, now: float) -> bool:
        if (raw := snapshot.get(Space.JOB, self._key)) is None:
            return True
        holder, until = msgpack.decode(raw, type=tuple[bytes, float])
        return holder == self._holder or until <= now

    def _write(self, decide: Callable[[Draft], bool | None]) -> bool:
        return bool(write_system(self._store, decide))


class Background(Runner):
    """`jobs` is called in the thread, after the first pause, so that it costs start-up nothing."""

    def __init__(self, store: Store, jobs: Callable[[], Iterator[Job]], pause: float = 1.0) -> None:
        self._store, self._jobs, self._pause = store, jobs, pause
        self._lease: JobLease | None = None
        self._resting: dict[str, float] = {}
        super().__init__("dume-background")

    def __exit__(self, *_: object) -> None:
        """A job that is waiting for a model is left behind: its next tick ends it."""
        super().__exit__()
        self._release()

    def _work(self) -> None:
        jobs: Sequence[Job] | None = None
        was_busy = False
        while not self._stopping.wait(0 if was_busy else self._pause):
            jobs = list(self._jobs()) if jobs is None else jobs
            was_busy = sum(map(self._attempt, jobs)) > 0

    def _attempt(self, job: Job) -> bool:
        if time.monotonic() < self._resting.get(job.name, 0):
            return False
        try:
            return self._run_if_due(job)
        except _StoppedError:
            return False
        except Exception:
            if not self._stopping.is_set():
                log.exception("The job %s failed, and will be tried again.", job.name)
            self._resting[job.name] = time.monotonic() + _REST_AFTER_ERROR
            return False
        finally:
            self._release()

    def _run_if_due(self, job: Job) -> bool:
        if not job.is_due(self._tick) or not (lease := JobLease(self._store, job.name)).take():
            return False
        self._lease = lease
        job.run(self._tick)
        return True

    def _tick(self) -> None:
        lease = self._lease
        if self._stopping.is_set() or (lease and not lease.keep()):
            raise _StoppedError

    def _release(self) -> None:
        lease, self._lease = self._lease, None
        if lease:
            with suppress(StoreError):  # it lapses by itself
                lease.release()
