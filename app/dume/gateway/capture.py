"""Stores each turn beside the chat, which never waits for it and never fails by it.

Turns are redacted and queued in order: a short one on the event loop, and others in one thread. The
next request of an entity waits a moment for that entity's last, so it finds what was just said.
"""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import zip_longest
from typing import NamedTuple, Self

from msgspec.structs import replace

from dume.core.errors import DumeError
from dume.gateway.hearing import Hearing
from dume.gateway.kept_out import is_kept_out
from dume.gateway.turn.read import Turn
from dume.kinds.conversations.cells import read_turn
from dume.kinds.conversations.changes import Heard, Seal, Sealed, StoreTurns
from dume.kinds.conversations.marks import find_place
from dume.kinds.conversations.screening import screened_message
from dume.kinds.conversations.standing import standing_statements
from dume.recall.cues.matching import asks_to_forget
from dume.records.commit import Ask, Commit
from dume.records.lateness import LateError
from dume.records.policy import Author
from dume.runtime import Runtime
from dume.store.contract import Receipt
from dume.wire.reply import Reply

log = logging.getLogger(__name__)

ORIGIN = "capture"

_WAITING_BYTES = 64 << 20  # of the requests whose turns are not durable yet
_LEAST_BYTES = 16 << 10  # that one counts for
_SLOW_SECONDS = 0.02  # the words do not wait longer for their reply, lest a crash lose them
_SHARED_SECONDS = 0.05
_ENTITIES_COMPARED = 4096
# So little costs less than waking the thread does.
_QUICK_TEXT_BYTES, _QUICK_STEP_BYTES = 4 << 10, 32 << 10


class _Write(NamedTuple):
    mark: bytes  # of its turn
    digest: int  # of what it stores
    done: Future[None]


class Capturer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._thread = ThreadPoolExecutor(1, "capture")
        self._last_job = self._thread.submit(_compile_patterns)
        self._waiting: dict[Future[None], int] = {}
        self._queued_bytes = 0  # only the event loop adds to this, and only it takes from it
        self._is_shared = runtime.settings.workers > 1 or bool(runtime.settings.database_url)
        self._last_writes: dict[bytes, _Write] = {}  # of each entity

    def store(
        self, hearing: Hearing, hear: Callable[[], Heard], decided_at: int, reply_size: int
    ) -> None:
        size = max(len(hearing.request.body), _LEAST_BYTES)
        self._forget_finished()
        if self._waiting and self._queued_bytes + size > _WAITING_BYTES:
            log.warning("A turn was not stored: too many are waiting for the store.")
            return
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()  # so that a reader who gives up cannot cancel it
        self._waiting[done] = size
        self._queued_bytes += size
        self._runtime.records.pending.add(hearing.turn.scope, done)
        if self._last_job.done() and self._is_quick(hearing, reply_size):
            self._submit(hearing, hear, decided_at, done)
        else:
            self._last_job = self._thread.submit(self._submit, hearing, hear, decided_at, done)

    async def shared(self, turn: Turn) -> None:
        """Another process cannot wait for this one's write, so the reply's end does, briefly."""
        if self._is_shared:
            await self._runtime.records.pending.settled(turn.scope, _SHARED_SECONDS)

    async def drain(self) -> None:
        """Closing the store then commits what this has queued."""
        await asyncio.to_thread(self._thread.shutdown)

    def _is_quick(self, hearing: Hearing, reply_size: int) -> bool:
        """A short request is, and so is a short step of a loop whose earlier steps were read."""
        request, turn = hearing.request, hearing.turn
        if len(request.body) + reply_size <= _QUICK_TEXT_BYTES:
            return True
        last = self._last_writes.get(turn.scope)
        if last is None or len(request.body) - request.known_bytes > _QUICK_STEP_BYTES:
            return False
        words = sum(len(turn.speakers.voice_at(slot).written) for slot in turn.marks.slots)
        return words + reply_size <= _QUICK_TEXT_BYTES and last.mark == turn.marks.newest

    def _forget_finished(self) -> None:
        while self._waiting and (oldest := next(iter(self._waiting))).done():
            self._queued_bytes -= self._waiting.pop(oldest)

    def _submit(
        self, hearing: Hearing, hear: Callable[[], Heard], decided_at: int, done: Future[None]
    ) -> None:
        scope = hearing.turn.scope
        try:
            thread, heard = hearing.thread, hear()
            digest = hash((thread, heard))
            last = self._last_writes.get(scope)
            # Most steps of a tool loop edit no file, and so show the turn just as the last did.
            if last and last.digest == digest and heard.is_repeat and not self._is_shared:
                return last.done.add_done_callback(lambda _: done.set_result(None))
            if len(self._last_writes) >= _ENTITIES_COMPARED:
                self._last_writes.clear()
            self._last_writes[scope] = _Write(heard.mark, digest, done)
            heard = heard.knowing(hearing.repeats(heard.turn))
            written = self._runtime.records.submit(
                Author.through(ORIGIN, hearing.request.grant),
                hearing.turn.entity,
                [Ask(StoreTurns(thread, [self._with_known_statements(hearing, heard)]))],
                decided_at=decided_at,
                strict=True,
                is_patient=True,
            )
        except Exception as error:  # noqa: BLE001 - `_finish` logs it
            written = Future()
            written.set_exception(error)
        return written.add_done_callback(partial(self._finish, scope, done))

    def _with_known_statements(self, hearing: Hearing, heard: Heard) -> Heard:
        """Finding them is the dearest part of a capture, so words that are stored are spared it."""
        if not (heard.turn and heard.typed and (heard.is_repeat or heard.was_early)):
            return heard
        entity = hearing.turn.entity
        with self._runtime.store.read(hearing.request.grant.tenant) as snapshot:
            place = find_place(snapshot, entity, [heard.mark])
            stored = read_turn(snapshot, entity, place.key) if place else None
        if stored is None or stored.words != heard.turn.words:
            return heard
        return replace(heard, turn=replace(heard.turn, statements=stored.statements), typed="")

    def _finish(self, scope: bytes, done: Future[None], written: Future[Receipt[Commit]]) -> None:
        error = written.exception()
        if error:
            self._last_writes.pop(scope, None)
        if isinstance(error, DumeError) and not isinstance(error, LateError):
            log.warning("A turn was not stored: %s", error.message)
        elif error and not isinstance(error, DumeError):
            log.error("A turn was not stored.", exc_info=error)
        done.set_result(None)


def _compile_patterns() -> None:
    """Or the first turn would, and on a busy machine the next request would not wait for it."""
    asks_to_forget("Hello.")
    standing_statements(screened_message("Hello. My password is sesame42."))


def store_history(runtime: Runtime, hearing: Hearing) -> None:
    """Returns once the turns that a window may drop are durable."""
    grant, entity = hearing.request.grant, hearing.turn.entity
    history = list(hearing.history())
    with runtime.store.read(grant.tenant) as snapshot:
        known = [find_place(snapshot, entity, [each.mark]) for each in history]
    unstored = []
    repeats = hearing.repeats()
    for heard, place, following in zip_longest(history, known, known[1:]):
        # The next turn vouches for one whose predecessor the client has cut or changed.
        if place or (following and following.number > 0):
            continue
        if is_kept_out(runtime.cache, hearing.turn, heard.mark):
            unstored.append(replace(heard, turn=None, typed=""))
        else:
            unstored.append(heard.knowing(repeats))
    if unstored:
        change = StoreTurns(hearing.thread, unstored, for_window=True)
        runtime.records.commit(Author.through(ORIGIN, grant), entity, change)


def seal(runtime: Runtime, hearing: Hearing) -> Sealed:
    """Carries out `dume: private`."""
    change = Seal(hearing.thread, hearing.newest(None, ""))
    author = Author.through(ORIGIN, hearing.request.grant)
    return runtime.records.commit(author, hearing.turn.entity, change).result


class Recording:
    """One request's turn. Enter it for as long as the upstream answers."""

    def __init__(self, capturer: Capturer, hearing: Hearing | None, revision: int) -> None:
        """Without a `hearing` it stores nothing. `revision` is that of the prompt's state."""
        self._capturer = capturer
        self._hearing = hearing
        self._revision = revision
        self._timer: asyncio.TimerHandle | None = None
        self._has_begun = False
        self.status = 0  # the upstream's

    def __enter__(self) -> Self:
        if self._hearing:
            early = partial(self._store, None, "", is_early=True)
            self._timer = asyncio.get_running_loop().call_later(_SLOW_SECONDS, early)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        status = error.status if isinstance(error, DumeError) else self.status
        self._end(None, f"the request failed with HTTP {status}" if status >= 400 else "")

    async def replied(self, reply: Reply | None) -> None:
        """None for a reply that is Dume's own."""
        if hearing := self._hearing:
            self._end(reply, "the reply was cut short" if reply and not reply.clean else "")
            await self._capturer.shared(hearing.turn)

    def _end(self, reply: Reply | None, failure: str) -> None:
        if self._timer:
            self._timer.cancel()
        self._store(reply, failure)
        self._hearing = None

    def _store(self, reply: Reply | None, failure: str, *, is_early: bool = False) -> None:
        if self._hearing is None:
            return
        hear = partial(_heard, self._hearing, reply, failure, is_early, self._has_begun)
        self._capturer.store(self._hearing, hear, self._revision, reply.size if reply else 0)
        self._has_begun = True


def _heard(
    hearing: Hearing, reply: Reply | None, failure: str, is_early: bool, was_early: bool
) -> Heard:
    heard = hearing.newest(reply, failure)
    if heard.is_repeat:  # it is stored alike, whenever it is heard
        return heard
    return replace(heard, is_early=is_early, was_early=was_early)
