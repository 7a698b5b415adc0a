"""Keeps a conversation private after its client has replaced the history with a summary.

Where the client names no conversation, only the summary links the two. The model wrote it through
the gateway, which kept a hash of its longest line. The hashes stand outside the entity's prefix,
since a request for a summary may name no project.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from dume.core.misspellings import mentions_private
from dume.gateway.turn.read import Turn
from dume.store.contract import Tenant
from dume.store.conversation_cache import ConversationCache
from dume.wire.prompt import strings_in
from dume.wire.reply import Reply

_SEALED, _HAD_SPAN = b"sealed", b"span"
_ASKS_FOR_ONE = re.compile(r"(?i)summar|compact|condens")
_ENDING = 40  # characters of a line, since a client may put words of its own before it
_LINES_TRIED = 8
_FIRST_MESSAGES = 4
_LINES_READ = 5000


class PrivateSummaries:
    def __init__(self, turn: Turn, tenant: Tenant) -> None:
        self._turn = turn
        self._prefix = b"summary " + tenant + turn.person.owner  # itself a key, while there is any

    def entries(self, reply: Reply) -> dict[bytes, bytes]:
        """What to store of a reply that may sum up private words."""
        turn, items = self._turn, self._turn.prompt.items
        if not (turn.is_side or turn.is_sealed or turn.has_private_span):
            return {}
        asked = "\n".join(items[-1].texts) if items else ""
        if not (turn.is_side or _ASKS_FOR_ONE.search(asked)):
            return {}
        # A side request may show the conversation as a transcript, where no directive counts.
        is_sealed = turn.is_sealed or mentions_private(asked)
        if not (is_sealed or turn.has_private_span):
            return {}
        # A line that the model has copied, say from the instructions, stands in other chats too.
        shown = "\n".join(strings_in([item.message for item in items]))
        longest = sorted(reply.text.splitlines(), key=len, reverse=True)[:_LINES_TRIED]
        ending = next((each for each in _endings(longest) if each not in shown), None)
        if ending is None:
            return {}
        return dict.fromkeys((self._prefix, self._key(ending)), _SEALED if is_sealed else _HAD_SPAN)

    def applied(self, cache: ConversationCache) -> Turn:
        """The turn, as private as the summary that it opens with."""
        turn = self._turn
        if turn.is_sealed or turn.conversation or cache.get(self._prefix) is None:
            return turn
        texts = (text for item in turn.prompt.items[:_FIRST_MESSAGES] for text in item.texts)
        lines = (line for text in texts for line in text.splitlines())
        found = cache.first(map(self._key, islice(_endings(lines), _LINES_READ)))
        if found is None:
            return turn
        return replace(turn, is_sealed=found[1] == _SEALED, had_private_span=True)

    def _key(self, ending: str) -> bytes:
        return self._prefix + hashlib.sha256(ending.encode(errors="replace")).digest()[:16]


def _endings(lines: Iterable[str]) -> Iterator[str]:
    endings = (line.strip().removesuffix("</summary>")[-_ENDING:] for line in lines)
    return (ending for ending in endings if len(ending) == _ENDING)
