"""The process's one writer thread. Whatever queued up during a commit shares the next one."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from threading import Condition, Thread
from typing import Any, NamedTuple, TypeVar

from dume.core.errors import StoreError, StoreFullError, StoreLockedError
from dume.store.contract import Actor, Draft, Once, Receipt

T = TypeVar("T")

MAX_BATCH = 256  # bounds how long other processes wait for the write lock
_LONGEST_LINGER = 0.005
_LOCKED_PAUSE = 0.05  # before patient writes try again


class Write(NamedTuple):
    decide: Callable[[Draft], Any]
    actor: Actor
    once: Once | None
    future: Future[Receipt[Any]]


WriteResult = Receipt[Any] | BaseException


class BatchingWriter:
    def __init__(self, commit: Callable[[Sequence[Write]], Sequence[WriteResult]]) -> None:
        """`commit` returns one outcome for each write, once the whole batch is durable."""
        self._commit = commit
        self._queue: deque[Write] = deque()
        self._changed = Condition()
        self._thread: Thread | None = None
        self._closed = False

    def submit(
        self, decide: Callable[[Draft], T], actor: Actor, once: Once | None
    ) -> Future[Receipt[T]]:
        future: Future[Receipt[T]] = Future()
        future.set_running_or_notify_cancel()  # a running future cannot be cancelled
        with self._changed:
            if self._closed:
                raise StoreError("The store is closed.")
            if self._thread is None:
                thread = Thread(target=self._run, name="dume-writer", daemon=True)
                thread.start()
                self._thread = thread
            self._queue.append(Write(decide, actor, once, future))
            self._changed.notify()
        return future

    def close(self) -> None:
        """Refuse new writes and wait for the queued ones."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        if self._thread is not None:
            self._thread.join()

    def _run(self) -> None:
        while batch := self._next_batch():
            began = time.monotonic()
            try:
                outcomes = self._outcomes(batch)
            except StoreLockedError as error:
                self._turn_away(batch, error)
                self._linger(MAX_BATCH + len(self._queue), _LOCKED_PAUSE)
                continue
            expected = min(len(self._queue) + len(batch), MAX_BATCH) if len(batch) > 1 else 0
            _announce(batch, outcomes)
            del batch[:], outcomes  # or an idle thread would keep the last writes' data alive
            self._linger(expected, min((time.monotonic() - began) / 4, _LONGEST_LINGER))

    def _next_batch(self) -> list[Write]:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed)
            return [self._queue.popleft() for _ in range(min(len(self._queue), MAX_BATCH))]

    def _turn_away(self, batch: list[Write], error: StoreLockedError) -> None:
        """The queue too, or its writes would wait behind the patient ones."""
        with self._changed:
            waiting = [*batch, *self._queue]
            self._queue.clear()
            refused = []
            for write in waiting:
                if write.actor.is_patient and not self._closed:
                    self._queue.append(write)
                else:
                    refused.append(write)
        for write in refused:
            write.future.set_exception(StoreLockedError(error.message))

    def _linger(self, expected: int, seconds: float) -> None:
        """Writers that were just answered often write again. Two half batches cost two syncs."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._queue) >= expected or self._closed, seconds)

    def _outcomes(self, batch: Sequence[Write]) -> Sequence[WriteResult]:
        try:
            return self._commit(batch)
        except StoreLockedError:
            raise
        except Exception as error:  # noqa: BLE001 - the thread must outlive any one batch
            if isinstance(error, StoreFullError) and len(batch) > 1:
                # A small write may still fit where a large one did not.
                return [self._outcome_alone(write) for write in batch]
            return [error] * len(batch)

    def _outcome_alone(self, write: Write) -> WriteResult:
        try:
            return self._commit([write])[0]
        except Exception as error:  # noqa: BLE001 - its own future carries it
            return error


def _announce(batch: Sequence[Write], outcomes: Sequence[WriteResult]) -> None:
    for write, outcome in zip(batch, outcomes, strict=True):
        if isinstance(outcome, BaseException):
            write.future.set_exception(outcome)
        else:
            write.future.set_result(outcome)
