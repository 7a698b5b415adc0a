"""How much of the model's context a conversation fills, and when to suggest a handoff."""

from typing import NamedTuple

from dume.core.tags import BYTES_PER_TOKEN, tokens
from dume.gateway.sequel import Sequel
from dume.gateway.turn.read import Turn
from dume.store.conversation_cache import ConversationCache
from dume.telemetry.records import HANDOFF_SHARE
from dume.wire.prompt import Prompt
from dume.wire.reply import Reply

HANDOFF_NOTICE = (
    f"This conversation fills over {HANDOFF_SHARE:.0%} of the context. Suggest a handoff to the "
    "user: save what should last, then go on in a new conversation."
)

_DUE, _TOLD = b"due", b"told"


class Usage(NamedTuple):
    """In tokens: the upstream's own counts, or else estimates."""

    taken_in: int
    given_out: int

    @property
    def total(self) -> int:
        return self.taken_in + self.given_out


class Fullness:
    def __init__(
        self, cache: ConversationCache, turn: Turn, sequel: Sequel, context_tokens: int | None
    ) -> None:
        self._cache = cache
        self._turn = turn
        self._sequel = sequel
        self._mark = HANDOFF_SHARE * (context_tokens or 0)
        self._handoff: bytes | None = None

    def notices(self, body_bytes: int, *, is_windowed: bool) -> tuple[str, ...]:
        """One in a conversation, once a reply's usage or this request's size is past the mark."""
        prompt = self._turn.prompt
        if not self._mark:
            return ()
        self._handoff = self._cache.get(self._key(self._sequel.conversation()))
        if self._handoff == _TOLD or prompt.wants_json or self._turn.is_side:
            return ()
        room = (self._mark - self._sequel.chained_tokens) * BYTES_PER_TOKEN
        is_past = not is_windowed and body_bytes > room and prompt.text_bytes() > room
        if not (is_past or self._handoff == _DUE):
            return ()
        self._handoff = _TOLD
        return (HANDOFF_NOTICE,)

    def usage(self, reply: Reply, sent: Prompt, body_bytes: int, added_bytes: int) -> Usage:
        taken_in = reply.tokens_in or self._estimated_input(sent, body_bytes, added_bytes)
        return Usage(taken_in, reply.tokens_out or tokens(reply.text))

    def entries(self, conversation: str, usage: Usage) -> dict[bytes, bytes]:
        is_past = self._turn.has_memory and 0 < self._mark < usage.total
        if self._handoff or is_past:
            return {self._key(conversation): self._handoff or _DUE}
        return {}

    def _estimated_input(self, sent: Prompt, body_bytes: int, added_bytes: int) -> int:
        """The body's size will do, unless it holds encoded data or counts towards a handoff."""
        size = body_bytes
        if 0 < self._mark < size / BYTES_PER_TOKEN or sent.body.has_base64:
            size = sent.text_bytes() + added_bytes
        return self._sequel.chained_tokens + -(-size // BYTES_PER_TOKEN)

    def _key(self, conversation: str) -> bytes:
        return self._turn.scope + b"handoff " + conversation.encode()
