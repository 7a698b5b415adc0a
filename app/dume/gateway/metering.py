"""Measures one chat request for telemetry. It is told what happens, and decides nothing."""

import time
from collections.abc import Sequence
from http import HTTPStatus
from operator import attrgetter
from typing import Self

from dume.core.errors import DumeError
from dume.core.redaction import redact
from dume.core.tags import BYTES_PER_TOKEN, tokens
from dume.gateway.fullness import Usage
from dume.gateway.outcomes import DirectiveOutcome
from dume.gateway.preparing import Prepared
from dume.gateway.routes import Route
from dume.gateway.turn.read import Turn
from dume.runtime import Runtime
from dume.store.contract import Tenant
from dume.telemetry.conversations import opening_id
from dume.telemetry.records import HUNG_UP, TurnRecord, Words, words_entry
from dume.wire.reply import Reply

_MODEL_CHARACTERS = 100
_NO_REPLY = Reply()
_is_committed = attrgetter("committed")
_is_rejected = attrgetter("rejected")
_LEFT = "The client left before the reply ended."
_CUT_SHORT = "The model was stopped, as by a token limit or a filter, or its reply was unreadable."


def count_refusal(runtime: Runtime, route: Route | None, status: int, began: float) -> None:
    """For a request that ended before its entity was known."""
    if route and route.converses:
        now, elapsed = time.time_ns() // 1000, (time.perf_counter() - began) * 1000
        runtime.telemetry.add(TurnRecord(b"", now, route.dialect.name, status, elapsed))


class Meter:
    """Enter it for the length of the request. A route that only counts tokens is not a turn."""

    def __init__(self, runtime: Runtime, route: Route, turn: Turn, began: float) -> None:
        self._runtime = runtime
        self._turn = turn
        self._is_open = route.converses
        self._began = began
        self._sent_at = 0.0
        self._answered_at = 0.0
        self._words_name: str | None = None
        self._error = ""

        # The exchange sets these as it learns them.
        self.status = HUNG_UP
        self.conversation = ""
        self.context_tokens: int | None = None
        self.prepared: Prepared | None = None
        self.human: Sequence[DirectiveOutcome] = ()
        self.assistant: Sequence[DirectiveOutcome] = ()
        self.reply: Reply | None = None
        self.usage = Usage(0, 0)

    def __enter__(self) -> Self:
        self._runtime.telemetry.streams += self._is_open and self._turn.prompt.stream
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            self.status = error.status if isinstance(error, DumeError) else 500
            self._error = error.message if isinstance(error, DumeError) else "Dume itself failed."
        self.finish()

    def sending(self) -> None:
        self._sent_at = time.perf_counter()

    def answered(self, status: int) -> None:
        self.status = status
        self._answered_at = time.perf_counter()

    def entries(self, forgot_at: int) -> dict[bytes, bytes]:
        """The turn's text, for the cache. None is kept that may have been forgotten since."""
        words = Words([], 0, self.human, self.assistant, forgot_at, cause=self._cause())
        if personal := self._turn.layers.personal:
            words.personal = personal.id
        if self.prepared and self.prepared.saved.forgot_at == forgot_at:
            words.insertions = list(self.prepared.composed.edits.insertions)
            words.carried = self.prepared.composed.carried
            if self.prepared.composed.edits.quotes_turns:
                words.owner = self._turn.person.owner
        elif self.prepared:
            words.insertions = None
            words.human = [each._replace(remark="") for each in self.human]
        self._words_name = ""
        if words.insertions == [] and not (words.human or words.assistant or words.cause):
            return {}
        self._words_name, entries = words_entry(self._turn.scope, words)
        return entries

    def finish(self) -> None:
        """Only the first call counts. Call it before the client has the end of a reply."""
        if not self._is_open:
            return
        self._is_open = False
        self._runtime.telemetry.streams -= self._turn.prompt.stream
        if self._words_name is None:  # no reply came
            self._runtime.cache.put(self.entries(forgot_at(self._runtime, self._turn)))
        self._runtime.telemetry.add(self._record())

    def _cause(self) -> str:
        """Never the upstream's own words, which may quote a prompt or a key."""
        reply = self.reply
        if reply is None:
            if self._error:
                return redact(self._error).text
            return f"The upstream answered {self.status}." if self._is_refused_upstream() else ""
        if reply.failure:
            return reply.failure
        if not (reply.finished or reply.closed):
            return _LEFT
        return _CUT_SHORT if reply.flawed and not reply.overlong else ""

    def _is_refused_upstream(self) -> bool:
        return bool(self._answered_at) and self.status >= HTTPStatus.MULTIPLE_CHOICES

    def _record(self) -> TurnRecord:
        turn, reply, now = self._turn, self.reply or _NO_REPLY, time.perf_counter()
        composed = self.prepared.composed if self.prepared else None
        sent_at = self._sent_at or now
        added = saved = 0
        if composed and self.reply:
            added = sum(tokens(each.text) for each in composed.edits.insertions)
            saved = composed.window.dropped_bytes(turn.prompt) if composed.window else 0
        return TurnRecord(
            scope=turn.scope,
            at=time.time_ns() // 1000,
            api=turn.dialect.name,
            status=self.status,
            duration_ms=(now - self._began) * 1000,
            conversation=self.conversation or opening_id(turn.prompt),
            model=turn.prompt.model[:_MODEL_CHARACTERS],
            streamed=int(turn.prompt.stream),
            complete=int((reply.finished or reply.closed) and not reply.failure),
            prepare_ms=(sent_at - self._began) * 1000,
            upstream_ms=((self._answered_at or now) - sent_at) * 1000,
            rendering=composed.rendering if composed else "" if turn.has_memory else "off",
            tokens_in=self.usage.taken_in,
            tokens_out=self.usage.given_out,
            tokens_cached=reply.tokens_cached,
            tokens_added=added,
            tokens_saved=saved // BYTES_PER_TOKEN,
            estimated=int(bool(self.reply) and not (reply.tokens_in and reply.tokens_out)),
            context_tokens=self.context_tokens or 0,
            human_committed=sum(map(_is_committed, self.human)),
            human_rejected=sum(map(_is_rejected, self.human)),
            assistant_committed=sum(map(_is_committed, self.assistant)),
            assistant_rejected=sum(map(_is_rejected, self.assistant)),
            words=self._words_name or "",
        )


def forgot_at(runtime: Runtime, turn: Turn) -> int:
    """The revision at which the turn's entities last forgot anything."""
    with runtime.store.read(Tenant(turn.scope[:8])) as snapshot:
        return turn.layers.forgot_at(snapshot)
