"""Measures one chat request for telemetry, and says when its conversation is due a handoff."""

import time
from collections.abc import Sequence
from hashlib import blake2b

from dume.core.errors import DumeError
from dume.core.tags import BYTES_PER_TOKEN, tokens
from dume.gateway.outcomes import Outcome
from dume.gateway.prompt.plan import Found, Plan
from dume.gateway.routes import Route
from dume.gateway.turn.read import Turn
from dume.records.lateness import last_forgetting
from dume.runtime import Runtime
from dume.store.contract import Tenant
from dume.telemetry.conversations import opening_id, short_id
from dume.telemetry.records import HANDOFF_SHARE, HUNG_UP, TurnRecord, Words, words_entry
from dume.wire.prompt import Prompt
from dume.wire.reply import Reply

HANDOFF_NOTICE = (
    f"This conversation fills over {HANDOFF_SHARE:.0%} of the context. Suggest a handoff to the "
    "user: save what should last, then go on in a new conversation."
)

_DUE, _TOLD = b"due", b"told"
_MODEL_CHARACTERS = 100


def count_refusal(runtime: Runtime, route: Route | None, status: int, began: float) -> None:
    """For a request that ended before its entity was known."""
    if route and route.converses:
        now, elapsed = time.time_ns() // 1000, (time.perf_counter() - began) * 1000
        runtime.telemetry.add(TurnRecord(b"", now, route.dialect.name, status, elapsed))


class Meter:
    """Enter it for the length of the request. A route that only counts tokens is not a turn."""

    def __init__(
        self, runtime: Runtime, route: Route, turn: Turn, context_tokens: int | None, began: float
    ) -> None:
        self._status = HUNG_UP
        self.assistant_outcomes: list[Outcome] = []
        self._runtime, self._route, self._turn = runtime, route, turn
        self._recorder, self._context_tokens = runtime.telemetry, context_tokens or 0
        self._began, self._sent_at, self._answered_at = began, 0.0, 0.0
        self._words = Words([], 0, (), ())
        self._words_name: str | None = None
        self._rendering = "" if turn.memory else "off"
        self._prompt, self._body = turn.prompt, b""
        self._added = self._saved = self._tokens_in = self._tokens_out = 0
        self._reply: Reply | None = None
        self._handoff: bytes | None = None
        self._conversation, self._chained_tokens = self._follow_chain()
        self._open = route.converses
        self.outdated = False  # something that the prompt may have shown has been forgotten since
        self._watching = False

    def __enter__(self) -> None:
        self._recorder.streams += self._open and self._turn.prompt.stream

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            self._status = error.status if isinstance(error, DumeError) else 500
        self.finish()

    def handoff_notices(self, size: int, *, windowed: bool) -> list[str]:
        """One in a conversation, once a reply's usage or this request's size is past the mark."""
        prompt = self._turn.prompt
        if not (self._context_tokens and self._open):
            return []
        self._handoff = self._runtime.cache.get(self._handoff_key())
        if self._handoff == _TOLD or prompt.wants_json:
            return []
        room = (HANDOFF_SHARE * self._context_tokens - self._chained_tokens) * BYTES_PER_TOKEN
        if self._handoff == _DUE or (not windowed and size > room and prompt.text_bytes() > room):
            self._handoff = _TOLD
            return [HANDOFF_NOTICE]
        return []

    def watch_forgetting(self) -> None:
        """Call it before the prompt is made. What is forgotten from then on leaves no text here."""
        self._watching = True
        self._words.forgot = self._last_forgetting()

    def planned(self, plan: Plan, found: Found | None, saved: int) -> None:
        self._rendering, self._saved = plan.rendering, saved
        self._words.insertions = plan.pin.insertions
        if found and plan.rendering == "pinned":
            self._words.carried = len(found.pin.insertions)
        for each in plan.pin.insertions:
            self._added += tokens(each.text)

    def sending(self, prompt: Prompt, body: bytes) -> None:
        self._prompt, self._body, self._sent_at = prompt, body, time.perf_counter()

    def answered(self, status: int) -> None:
        self._status, self._answered_at = status, time.perf_counter()

    def entries(self, reply: Reply) -> dict[bytes, bytes]:
        """What to put in the cache, along with the pins, now that the reply is known."""
        prompt, self._reply = self._turn.prompt, reply
        self._conversation = self._conversation or opening_id(prompt, reply)
        self._tokens_in = reply.tokens_in or self._estimated_input()
        self._tokens_out = reply.tokens_out or tokens(reply.text)
        used, entries = self._tokens_in + self._tokens_out, self._word_entries()
        past_the_mark = 0 < HANDOFF_SHARE * self._context_tokens < used
        if self._handoff or (past_the_mark and self._turn.memory):
            entries[self._handoff_key()] = self._handoff or _DUE
        if reply.chain and (prompt.chainable or prompt.chain):
            link = f"{self._conversation} {used}".encode()
            entries[self._chain_key(reply.chain)] = link
            if prompt.chain and prompt.body.get("conversation"):
                entries[self._chain_key(prompt.chain)] = link
        return entries

    def finish(self) -> None:
        """Only the first call counts. Call it before the client has the end of a reply."""
        if not self._open:
            return
        self._open = False
        self._recorder.streams -= self._turn.prompt.stream
        if (self._words_name is None or self.assistant_outcomes) and (put := self._word_entries()):
            self._runtime.cache.put(put)
        if self._words_name and self._last_forgetting() != self._words.forgot:
            # It was forgotten as the text was being put, so forgetting may have swept too early.
            self._runtime.cache.drop(self._turn.scope)
        self._recorder.add(self._record())

    def _record(self) -> TurnRecord:
        turn, reply, now = self._turn, self._reply, time.perf_counter()
        sent_at = self._sent_at or now
        return TurnRecord(
            turn.scope,
            time.time_ns() // 1000,
            self._route.dialect.name,
            self._status,
            (now - self._began) * 1000,
            self._conversation or opening_id(turn.prompt),
            turn.prompt.model[:_MODEL_CHARACTERS],
            int(turn.prompt.stream),
            int(reply.finished or reply.closed) if reply else 0,
            (sent_at - self._began) * 1000,
            ((self._answered_at or now) - sent_at) * 1000,
            self._rendering,
            self._tokens_in,
            self._tokens_out,
            reply.tokens_cached if reply else 0,
            self._added if reply else 0,
            self._saved if reply else 0,
            int(not (reply.tokens_in and reply.tokens_out)) if reply else 0,
            self._context_tokens,
            *_tally(turn.outcomes),
            *_tally(self.assistant_outcomes),
            self._words_name or "",
        )

    def _word_entries(self) -> dict[bytes, bytes]:
        words = self._words
        words.human, words.assistant = self._turn.outcomes, self.assistant_outcomes
        if not (words.insertions or words.human or words.assistant or self.outdated):
            return {}
        forgot = self._last_forgetting()
        self.outdated |= self._watching and forgot != words.forgot
        words.forgot = forgot
        if self.outdated:
            words.insertions = None
            words.human = [each._replace(remark="") for each in self._turn.outcomes]
        self._words_name, entries = words_entry(self._turn.scope, words)
        return entries

    def _last_forgetting(self) -> int:
        with self._runtime.store.read(Tenant(self._turn.scope[:8])) as snapshot:
            return last_forgetting(snapshot, self._turn.entity).anything

    def _estimated_input(self) -> int:
        """The body's size will do, unless it holds encoded data or counts towards a handoff."""
        size = len(self._body)
        near_the_mark = 0 < HANDOFF_SHARE * self._context_tokens < size / BYTES_PER_TOKEN
        if near_the_mark or b"base64" in self._body:
            size = self._prompt.text_bytes() + self._added * BYTES_PER_TOKEN
        return self._chained_tokens + -(-size // BYTES_PER_TOKEN)

    def _follow_chain(self) -> tuple[str, int]:
        """A chain's conversation, and the tokens that the upstream holds of it."""
        if not (chain := self._turn.prompt.chain):
            return "", 0
        if link := self._runtime.cache.get(self._chain_key(chain)):
            conversation, used = link.decode().split()
            return conversation, int(used)
        return short_id(chain), 0

    def _chain_key(self, chain: str) -> bytes:
        return self._turn.scope + b"chain " + blake2b(chain.encode(), digest_size=16).digest()

    def _handoff_key(self) -> bytes:
        conversation = self._conversation or opening_id(self._turn.prompt)
        return self._turn.scope + b"handoff " + conversation.encode()


def _tally(outcomes: Sequence[Outcome]) -> tuple[int, int]:
    """How many committed, and how many were rejected. One that is held is neither yet."""
    if not outcomes:
        return 0, 0
    return sum(each.committed for each in outcomes), sum(each.rejected for each in outcomes)
